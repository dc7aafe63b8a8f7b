/* objects.h: the objects that describe quota, and whether each ClusterQueue can admit. */
#pragma once

#include "sched/state/state.h"

/* Derives each ClusterQueue's state and each plan, once the trees have been rebuilt. */
void objects_update(struct sched *sched);

/* Once no workload is left. */
void objects_destroy(struct sched *sched);

/* Appends what is wrong with a member's 'broken' cohort. */
void describe_broken_cohort(const struct sched *sched, const struct quota_node *cohort,
                            struct buf *text);
