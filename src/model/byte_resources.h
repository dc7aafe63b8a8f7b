/* byte_resources.h: the resources, besides Kubernetes' own, that amount_format() prints as bytes.
 */
#pragma once

#include "usher/model/meta.h"

/* Replaces the list by a copy of 'names'. */
void byte_resources_set(const atom_span *names);
bool byte_resources_contain(const char *name);
