/* budget_counter.h: tells the scheduler what each Budget has spent before the scheduler had it.
 *
 * The scheduler counts from then on.  A count takes the greater of two figures:
 *
 *   - The one carried over: the scheduler's own, or after a start or a takeover the checkpoint in
 *     the Budget's status, plus what the target has held since.
 *   - What the target's present members have held in the whole period.  This is read only if the
 *     carried figure may lack some of it, as when a Budget is new or a queue has joined its Cohort.
 *
 * So a ClusterQueue that leaves a Cohort takes nothing back, and a restart changes no figure. */
#pragma once

#include "checkpoint.h"
#include "policy_watches.h"

struct budget_counter *budget_counter_create(const struct policy_watches *watches);
void budget_counter_destroy(struct budget_counter *counter);

/* Has every Budget counted again from its checkpoint.  Call this on becoming the leader. */
void budget_counter_take_over(struct budget_counter *counter);

/* Takes one short step of the counts that are due, and asks for another turn if any is left.
 * Returns false while some Budget's spending is unknown, so that no pass may run.  No record may be
 * on the work queue. */
bool budget_counter_run(struct budget_counter *counter, usec_t now);

/* Makes all counts that are due, however long that takes.  For a dry run, after it has put objects
 * into the stores. */
void budget_counter_finish(struct budget_counter *counter, usec_t now);

/* What the scheduler's figure for this Budget counts; or NULL while a count is due. */
const struct count_key *budget_counter_key(const struct budget_counter *counter, atom_t name);
