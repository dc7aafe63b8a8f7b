/* node_terms.h: the terms of a NodeSelector, as in a pod's required affinity or a ResourceSlice. */
#pragma once

#include "usher/model/pod_spec.h"

/* Stores the terms of 'array', which is a list or NULL, and their number.  Returns NULL, or
 * "[<index>].<field>: <cause>". */
atom_t node_terms_decode(void *owner, const cJSON *array, const struct node_term **terms,
                         size_t *n_terms);

/* Whether any of the terms accepts a node. */
bool node_terms_match(const struct node_term *terms, size_t n_terms, const char *node_name,
                      const label_span *node_labels);
