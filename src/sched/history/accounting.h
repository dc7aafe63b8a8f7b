/* accounting.h: keeps usage history as the scheduler runs.  With history off, these do nothing.
 *
 * Changes to workloads carry no time, so they count from the next pass, which follows at once. */
#pragma once

#include "sched/state/state.h"

void history_create(struct sched *sched);
void history_destroy(struct sched *sched);

/* 'copy' must be newly created. */
void history_copy(struct sched *copy, const struct sched *sched);

/* Applies the effective weights again after trees_rebuild(), which reset them to the specs'. */
void history_relink(struct sched *sched);

/* Charges the time since the last pass, and updates the weights if that is due. */
void history_before_pass(struct sched *sched);

/* Reads what the pass admitted.  Call this before report_statuses() clears the changes. */
void history_after_pass(struct sched *sched);

usec_t history_deadline(const struct sched *sched);

/* Gives a LocalQueue the 'history_factor' of its account, which outlives a deleted LocalQueue. */
void history_set_factor(const struct sched *sched, struct local_queue_state *local_queue);
