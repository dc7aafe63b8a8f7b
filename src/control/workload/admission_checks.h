/* admission_checks.h: the admission checks in a Workload's status.
 *
 * Each check's controller sets its state.  Usher adds and removes entries, and resets them after an
 * eviction.  It writes other entries back unchanged, and only to the version that it read. */
#pragma once

#include "status_edit.h"

/* Lists the checks that the ClusterQueue requires, all Pending if 'reset'.  True if all are
 * Ready. */
bool admission_checks_follow(struct status_edit *edit, bool reset);

/* For a controller inside Usher: gives a check a state and a message, which may be NULL.  Returns
 * the check's entry, which the caller may edit until admission_checks_follow(). */
cJSON *admission_checks_answer(struct status_edit *edit, const struct check_state *state,
                               enum check_verdict verdict, const char *message);

/* Whether any check must pass before a job with 'admission' may start. */
bool admission_checks_apply(const struct workload_record *record,
                            const struct admission *admission);

/* Whether every check that the stored admission needs is stored as Ready. */
bool admission_checks_have_passed(const struct workload_record *record);

/* Whether any check is in the state Retry or Rejected. */
bool admission_checks_have_failed(const struct workload *workload);

/* Appends what the checks in this state say, and returns whether there are any. */
bool admission_checks_describe(const struct workload *workload, enum check_verdict verdict,
                               struct buf *message);

/* The latest time that a retrying check asks for, or 0. */
usec_t admission_checks_retry_time(const struct workload *workload);
