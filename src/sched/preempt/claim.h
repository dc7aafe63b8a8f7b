/* claim.h: keeping what victims free for the workload that preempted them.
 *
 * A claim is charged to PLANNED in place of its victims.  What it still needs beyond the victims
 * that have not yet stopped is its gap, which HELD counts as used.  So nobody can take the gap, and
 * a victim that never stops holds up only those who need its quota.
 *
 * A claim ends when its workload is admitted, is inherited by a workload that preempts it, and
 * lapses when it has expired or can no longer be met. */
#pragma once

#include "sched/state/state.h"

/* For a waiting workload that was given with a claim.  It counts once claims_take_in() has run. */
void claimant_create(struct sched *sched, struct sched_entry *entry);

/* Does nothing if the waiting workload has no claimant.  Its victims stay evicted. */
void claimant_destroy(struct sched *sched, struct sched_entry *entry);

/* For an entry that is about to be freed, so that the next at its address is not taken for it. */
void claims_forget_preemptor(struct sched *sched, const struct sched_entry *entry);

/* The steps of claims_restore(). */
void claim_add_victim(struct claimant *claimant, struct allocation *allocation);
void claim_mark_invalid(struct sched *sched, struct claimant *claimant);
void claim_put_in_force(struct sched *sched, struct claimant *claimant);

/* Lists each claimant in its realm, after the realms were rebuilt. */
void claims_relink(struct sched *sched);

/* For a holding that ends, or turns out not to be evicted.  It need not be a victim. */
void claim_drop_victim(struct sched *sched, struct allocation *allocation, bool spared);

/* Evicts the victims of 'proposal', announces that, and keeps 'admission' for its workload. */
void claim_issue(struct sched *sched, const struct nomination *nomination,
                 const struct admission *admission);

/* Ends a workload's claim and announces that. */
void claim_lapse(struct sched *sched, struct sched_entry *entry);

/* Brings the 'kept' of a realm's cells up to date. */
void claims_measure_gaps(struct cohort_tree *tree);
void claims_clear_gaps(struct cohort_tree *tree);

/* Adds ('sign' 1) or takes away (-1) one claim's gap. */
void claim_count_gap(const struct claimant *claimant, int sign);

/* Takes the claims' victims off their nodes, or puts them back. */
void claims_vacate_nodes(struct sched *sched, struct cohort_tree *tree, bool vacate);

/* Victims that stop a moment apart should return to the nodes in their queue's order, and after
 * their preemptor: the first back could otherwise take what a more important one evicts it for
 * again.  Likewise a victim that is about to return to the head of a StrictFIFO queue should not be
 * passed.  Returns until when a waiting workload gives way for either reason, or 0. */
usec_t claims_pause(const struct sched *sched, const struct sched_entry *entry);
