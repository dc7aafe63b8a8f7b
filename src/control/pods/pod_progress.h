/* pod_progress.h: whether the pods of an admitted job run, and if they do not, why.
 *
 * This only informs people.  Evictions follow readiness.h instead.
 *
 * The pods that count are those that the job needs now, so not those that have succeeded, nor those
 * that partial admission cut.  Some kinds create their pod sets in stages.  So a pod set with no
 * pod at all does not keep a job from running, unless its pods are known to be refused. */
#pragma once

#include "control/workload/record_queries.h"

/* The reason of the condition State while a job's pods are in trouble is this and a cause. */
#define STATE_STARTING_PREFIX "Starting:"

/* Both are cheap: they look at no single pod. */
bool pod_progress_is_running(const struct workload_record *record);
bool pod_progress_lacks_pods(const struct workload_record *record);

/* Appends a sentence like "3 of 4 pods run; 1 cannot be scheduled: ...", and returns the worst
 * cause in a word.  Returns NULL if all pods run and are ready. */
const char *pod_progress_describe(const struct workload_record *record, struct buf *message);

/* Like pod_progress_describe(), but only for what no healthy job goes through, and without
 * counts. */
const char *pod_progress_trouble(const struct workload_record *record, struct buf *message);

/* When that trouble began.  Returns 0 if there is none, and is cheap. */
usec_t pod_progress_troubled_since(const struct workload_record *record);
