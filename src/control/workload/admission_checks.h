/* admission_checks.h: a Workload's admission checks.
 *
 * Their own controllers set their states.  Usher adds and removes entries, and resets them after an
 * eviction; it writes the rest back as it found them, and only to the version that it read. */
#pragma once

#include "status_edit.h"

/* Brings the list in step with the ClusterQueue.  Returns whether all on it are Ready. */
bool admission_checks_follow(struct status_edit *edit, bool reset);

/* Whether any check stands between 'admission' and the start of the job. */
bool admission_checks_apply(const struct workload_record *record,
                            const struct admission *admission);

/* Whether any says Retry or Rejected. */
bool admission_checks_have_failed(const struct workload *workload);

/* Appends what the checks in this state say, and returns whether there are any. */
bool admission_checks_describe(const struct workload *workload, enum check_verdict verdict,
                               struct buf *message);

/* The latest time that a retrying check asks for, or 0. */
usec_t admission_checks_retry_time(const struct workload *workload);
