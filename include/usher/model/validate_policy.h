/* validate_policy.h: what is wrong with an object of policy.usher, for the webhook and for `usher
 * check`.  No I/O. */
#pragma once

#include "usher/base/table.h"
#include "usher/model/policy.h"
#include "usher/model/validate_field.h"

/* The kind of 'object' if its group is policy.usher, and otherwise N_POLICY_KINDS. */
enum policy_kind policy_kind_of(const cJSON *object);

/* Finds all that would give the decoded policy a 'meta.error', as the functions of validate.h do.
 * Unknown fields and limits of size are left to the CRDs. */
void validate_policy(const cJSON *object, const cJSON *old, struct field_errors *errors);

/* The decoded objects that a policy may name, each table by namespace and name. */
struct policy_context {
    const struct table *cluster_queues, *cohorts, *local_queues, *flavors;
    const char *absence; /* How a sentence on a missing object starts, like "the cluster has no". */
    bool partial;        /* Objects that the tables lack may exist. */
    usec_t now;
};

/* Finds what keeps a valid policy from working as written: a name that leads nowhere, a resource
 * or an amount that its target lacks, or a time that has passed. */
void policy_find_warnings(const cJSON *object, const struct policy_context *context,
                          struct field_errors *warnings);
