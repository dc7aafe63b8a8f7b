/* schema.h: checks an object of one of Usher's kinds against its CRD, as the API server would.
 *
 * The schemas come from the CRDs in deploy/, which the Makefile compiles in. */
#pragma once

#include "usher/model/validate_field.h"

extern const char schema_crds[]; /* YAML. */

struct schemas;

struct schemas *schemas_create(void);
void schemas_destroy(struct schemas *schemas);

bool schemas_have_kind(const struct schemas *schemas, const char *kind);

/* Checks the object 'root', apart from its status.  Returns false if its kind or apiVersion is
 * unknown, in which case no further check applies. */
bool schemas_check(struct schemas *schemas, const struct field *root);
