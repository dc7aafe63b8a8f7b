/* accounting.h: how the scheduler keeps its usage history.  With history off, nothing here does
 * anything.
 *
 * Changes to workloads carry no time, so they count from the next pass, which follows at once. */
#pragma once

#include "sched/state/state.h"

void history_create(struct sched *sched);
void history_destroy(struct sched *sched);

/* For a scheduler that has only just been created. */
void history_copy(struct sched *copy, const struct sched *sched);

/* After the trees were rebuilt, which gave their members the weights of their specs. */
void history_relink(struct sched *sched);

/* Before a pass decides: charges the time since the last, and updates weights if that is due. */
void history_before_pass(struct sched *sched);

/* After it, while the queues that changed are still listed. */
void history_after_pass(struct sched *sched);

usec_t history_deadline(const struct sched *sched);

/* Gives a LocalQueue the 'history_factor' of its account, which outlives a deleted LocalQueue. */
void history_set_factor(const struct sched *sched, struct local_queue_state *local_queue);
