/* reason_cache.h: which queues' workloads would be parked for the same cause if they were tried
 * again.
 *
 * A workload that is short of quota is short of the same pairs for as long as no cell's room passes
 * an amount that it asks for.  Each cell keeps the range of room in which that holds for all that
 * is under it. */
#pragma once

#include "sched/state/state.h"

/* For a realm whose sweep has just parked everything, and decided nothing. */
void reason_cache_record(struct cohort_tree *tree);

/* Whether what was recorded still holds for all that is under 'member'. */
bool reason_cache_is_valid(const struct quota_node *node);

/* Appends the queues for which what was recorded no longer holds. */
void reason_cache_list_stale(const struct cohort_tree *tree, queue_vec *queues);
