/* schema.h: what the API server would say of a new object of one of Usher's kinds.
 *
 * The schemas are read from the very CRDs that are installed, which the Makefile builds in. */
#pragma once

#include "usher/model/validate_field.h"

extern const char schema_crds[]; /* YAML. */

struct schemas;

struct schemas *schemas_create(void);
void schemas_destroy(struct schemas *schemas);

bool schemas_have_kind(const struct schemas *schemas, const char *kind);

/* Checks all of the object 'root' but its status.  Returns false if its kind or its apiVersion is
 * unknown, so that nothing more can be said of it. */
bool schemas_check(struct schemas *schemas, const struct field *root);
