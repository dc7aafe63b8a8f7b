/* lingering.h: the pods that keep quota from being released.
 *
 * A *stuck* pod is deleted, and long past its grace period on a node that is ready.  A *leftover*
 * pod is not deleted, although its job has stopped or is over.  Both are named in the Workload's
 * State, in an event and in a metric.  Usher deletes leftover pods only if their job must stop. */
#pragma once

#include "control/workload/records.h"

/* A release that is quicker than this is not worth reporting. */
#define LINGERING_AFTER USEC_SECOND

struct lingering_counts {
    int32_t stuck, leftover;
};

struct lingering_counts lingering_count(const struct workload_record *record);

/* Whether the job is over or its Workload deleted, and the release is taking a while. */
bool lingering_is_ending(const struct workload_record *record);

/* For a job that is stopping or over: 'stops_by' of struct sched_workload. */
usec_t lingering_stops_by(const struct workload_record *record);

/* Appends why the quota is still held, unless the release is too recent to be worth a write. */
void lingering_describe(const struct workload_record *record, struct buf *message);

/* Sends the events, and deletes the leftover pods that must go.  Only the leader calls this. */
void lingering_reconcile(struct workload_record *record);
