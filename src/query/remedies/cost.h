/* cost.h: who pays for a remedy.
 *
 * A job pays if the remedy evicts it, takes it out of its queue, or changes the order so that it is
 * passed.  A job that its queue's policy lets others pass anyway does not pay. */
#pragma once

#include "remedy.h"

/* These note who is evicted already, and who is ahead of the workload.  Later trials are compared
 * with that. */
void cost_note_evicted(struct remedy *base);
void cost_note_order(struct remedy *base);

/* The waiting workloads that the remedy lets its workload pass.  Call this once the remedy is
 * applied, and before the scheduler runs. */
record_vec cost_find_passed(const struct remedy *remedy);

/* Returns {preempts, overtakes, cost} for a trial that has started the workload, without the
 * members that do not apply.  'stopped' are the victims that the trial has stopped. */
cJSON *cost_describe(const struct remedy *remedy, const record_vec *stopped,
                     const record_vec *passed);

/* Sorts the answer's remedies: first those for which nobody pays, and last those that evict. */
void cost_sort_remedies(cJSON *answer);
