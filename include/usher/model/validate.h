/* validate.h: the rules for Usher's own kinds that their CRDs do not express.  No I/O.
 *
 * Each function takes any JSON as 'object', and as 'old' the stored object for an update or NULL.
 * It fills 'errors', which is empty.  An update is not refused for errors that 'old' had too. */
#pragma once

#include "usher/model/resources.h"
#include "usher/model/validate_field.h"

void validate_cluster_queue(const cJSON *object, const cJSON *old, struct field_errors *errors);
void validate_cohort(const cJSON *object, const cJSON *old, struct field_errors *errors);
void validate_flavor(const cJSON *object, const cJSON *old, struct field_errors *errors);
void validate_provisioning_config(const cJSON *object, const cJSON *old,
                                  struct field_errors *errors);
void validate_workload(const cJSON *object, const cJSON *old, struct field_errors *errors);

/* Checks that several kinds share. */

/* Returns whether 'field' is there and is a quantity that is not negative, and records an error if
 * it is anything else. */
bool validate_quantity(const struct field *field, quantity_t *quantity);

/* Records that 'field' is none of 'names', and which of them may have been meant. */
void validate_fail_choice(const struct field *field, const char *const *names, size_t n_names);

/* These check the annotation admission-gated-by, and a change to it, on a job or a Workload. */
void validate_gated_by(const struct field *root);
void validate_gated_by_update(const struct field *root, const cJSON *old);

/* Checks usher/after, usher/sweep and usher/sweep-limit, on a job or a Workload. */
void validate_job_rules(const struct field *root);
