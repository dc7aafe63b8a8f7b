/* pending_reason.h: tells a waiting Workload why it waits. */
#pragma once

#include "control/workload/status_edit.h"

#define ON_HOLD_REASON "OnHold"
#define ON_HOLD_MESSAGE "Its StatefulSet is scaled to zero"

/* Finds what, other than the scheduler, keeps a Workload without quota from being admitted.
 * Appends the message and returns the reason for the QuotaReserved condition, or returns NULL. */
const char *pending_reason_obstacle(const struct workload_record *record, struct buf *message);

/* The reason is rewritten when its cause changes; for new amounts, only at the front of a queue. */
void pending_reason_update(struct status_edit *edit);

/* Enqueues the first few workloads of a ClusterQueue, to refresh the amounts in their reasons. */
void pending_reason_refresh_front(struct records *records, atom_t cluster_queue);
