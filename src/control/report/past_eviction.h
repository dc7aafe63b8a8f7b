/* past_eviction.h: the last time that a workload's quota was taken from it.
 *
 * Kueue's conditions lose an eviction's time and reason at the next reservation, and never say how
 * much work was lost.  So the write that evicts also stores the condition LastEviction.  Its time
 * and reason are the eviction's, and its message is this JSON, of which any part may be absent:
 *
 *   {"v": 1, "cause": …, "message": …, "pods": …, "clusterQueue": …,
 *    "ranSeconds": …, "lost": {RESOURCE: resource-hours}, "preemptor": REFERENCE}
 *
 * "cause" is the reason of the condition Preempted, and a preemption has no "message".  "pods" says
 * why the pods did not run.  REFERENCE is as in record_summary.h. */
#pragma once

#include "control/workload/status_edit.h"

/* Stores LastEviction, in an edit that has just set Evicted and still has its admission.  'pods'
 * may be NULL. */
void past_eviction_store(struct status_edit *edit, const struct eviction *eviction,
                         const char *pods);

/* Stores LastEviction for an eviction that only Kueue's conditions tell of, in an edit that is
 * about to overwrite those. */
void past_eviction_preserve(struct status_edit *edit);

/* These return the JSON above with "time" and "reason" in place of "v", which the caller frees.
 * The first returns NULL if the workload was never evicted.  The second is for an eviction that is
 * not stored yet, and returns NULL if none is assumed. */
cJSON *past_eviction_read(const struct workload_record *record);
cJSON *past_eviction_assumed(const struct workload_record *record, usec_t now);

/* The same, from the condition LastEviction alone. */
cJSON *past_eviction_decode(const struct condition *last_eviction);
