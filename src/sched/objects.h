/* objects.h: the objects that the scheduler is given, and whether each ClusterQueue can admit. */
#pragma once

#include "sched/state/state.h"

/* Brings all derived state up to date.  Decides nothing, and calls no listener. */
void sched_refresh(struct sched *sched);

typedef VEC(struct sched_entry *) entry_vec;

/* Appends every workload: the waiting ones, then the admitted ones. */
void sched_list_entries(const struct sched *sched, entry_vec *entries);

/* Call this once no workload is left. */
void objects_destroy(struct sched *sched);

/* Appends what is wrong with 'cohort', which is some node's 'broken'. */
void describe_broken_cohort(const struct sched *sched, const struct quota_node *cohort,
                            struct buf *text);
