/* creation_failures.h: why a job's controller cannot create its pods.
 *
 * A pod that the API server refuses, as for a ResourceQuota, leaves no trace but an event on the
 * job.  Watching all events would cost too much.  So the leader lists those of one job at a time,
 * only once the job has lacked pods for some seconds, and ever more seldom. */
#pragma once

#include "control/workload/records.h"

/* Sets 'records->creation_failures'.  Every record must be forgotten before the destruction. */
void creation_failures_create(struct records *records);
void creation_failures_destroy(struct creation_failures *failures);

/* Notes whether the record's job lacks pods.  False forgets the record. */
void creation_failures_observe(struct workload_record *record, bool lacks_pods);

/* Whether the events have been read since the job began to lack pods.  If so, '*refusal' is what
 * they say, or NULL if they tell of no failure. */
bool creation_failures_find(const struct workload_record *record, const char **refusal);
