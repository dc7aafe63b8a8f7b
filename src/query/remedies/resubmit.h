/* resubmit.h: changes to a pod set, for which the job must be submitted again. */
#pragma once

#include "remedy.h"

/* The pod sets as the remedy leaves them. */
const struct pod_sets *remedy_pod_sets(const struct remedy *remedy);

/* Drafts of the pod set with this index, and of its pods' spec. */
struct pod_set *remedy_draft_pod_set(struct remedy *remedy, size_t set);
struct pod_spec *remedy_draft_pod_spec(struct remedy *remedy, size_t set);

/* Starts the change "resubmit". */
cJSON *change_pod_set(const struct remedy *remedy, size_t set);

/* " in pod set NAME", or "" if there is only one. */
const char *pod_set_suffix(const struct remedy *remedy, size_t set);
