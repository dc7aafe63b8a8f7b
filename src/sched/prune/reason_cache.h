/* reason_cache.h: tells which queues' workloads would only be parked again for the same reason.
 *
 * A workload stays short of the same pairs until the room in one of them crosses an amount that it
 * asks for.  Each flavor_quota keeps, in 'valid_room', the range of room that crosses no such
 * amount for any workload under its node. */
#pragma once

#include "sched/state/state.h"

/* Call this when a retry pass has just parked everything in 'tree', and decided nothing. */
void reason_cache_record(struct sched *sched, struct cohort_tree *tree);

/* Whether the recorded reasons still hold for all that waits under 'node'. */
bool reason_cache_is_valid(const struct quota_node *node);

/* Appends the queues whose recorded reasons no longer hold. */
void reason_cache_list_stale(const struct cohort_tree *tree, queue_vec *queues);
