/* claim.h: keeps what victims free for the workload that preempted them.
 *
 * A claim is charged to PLANNED in place of its victims.  What it needs beyond the quota of its
 * victims that still run is its gap, which HELD counts as used.  So nobody can take the gap, and a
 * victim that never stops holds up only the workloads that need its quota.
 *
 * A claim ends when its workload is admitted.  It is inherited by a workload that preempts the
 * claimant, and it lapses when it has expired or can no longer be met. */
#pragma once

#include "sched/state/state.h"

/* For a waiting workload that came with a claim.  The claim counts after claims_restore(). */
void claimant_create(struct sched *sched, struct sched_entry *entry);

/* Does nothing if the waiting workload has no claimant.  The claim's victims stay evicted. */
void claimant_destroy(struct sched *sched, struct sched_entry *entry);

/* Call this before 'entry' is freed, or a later entry at its address would pass for a preemptor. */
void claims_forget_preemptor(struct sched *sched, const struct sched_entry *entry);

/* The steps of claims_restore(). */
void claim_add_victim(struct claimant *claimant, struct allocation *allocation);
void claim_mark_invalid(struct sched *sched, struct claimant *claimant);
void claim_put_in_force(struct sched *sched, struct claimant *claimant);

/* Lists each claimant in its tree again, after trees_rebuild(). */
void claims_relink(struct sched *sched);

/* Takes 'allocation' off its claim's victims, if it is one.  'spared' means that it has not ended
 * but is no longer evicted, which makes the claim invalid. */
void claim_drop_victim(struct sched *sched, struct allocation *allocation, bool spared);

/* Evicts the nomination's victims, keeps 'admission' for its workload, and tells the listener. */
void claim_issue(struct sched *sched, const struct nomination *nomination,
                 const struct admission *admission);

/* Ends a workload's claim, and tells the listener. */
void claim_lapse(struct sched *sched, struct sched_entry *entry);

/* Brings every 'claim_gap' in 'tree' up to date. */
void claims_measure_gaps(struct cohort_tree *tree);
void claims_clear_gaps(struct cohort_tree *tree);

/* Adds ('sign' 1) or takes away (-1) one claim's gap. */
void claim_count_gap(const struct claimant *claimant, int sign);

/* Takes the claims' victims off their nodes, or puts them back. */
void claims_vacate_nodes(struct sched *sched, struct cohort_tree *tree, bool vacate);

/* Returns until when a waiting workload must give way to recent victims, or 0.  That is so that:
 *
 * Victims that stop a moment apart return to the nodes in their queue's order, and after their
 * preemptor.  Otherwise the first to return could be evicted again by a more important one.
 *
 * A victim that is about to return to the head of a StrictFIFO queue is not passed.
 *
 * The pause is short, because it holds up workloads that need nothing of the victims. */
usec_t claims_pause(const struct sched *sched, const struct sched_entry *entry);

/* Returns a victim that is still stopping and will return ahead of 'entry' in a queue that blocks,
 * or NULL.  'entry' leads only in that victim's absence, so it may not preempt.  Otherwise it could
 * take over the very claim that evicted the victim, which would then have stopped for nothing.
 *
 * This lasts until the victim's 'awaited_until', even if the claim is met sooner. */
const struct allocation *claims_victim_ahead(const struct sched *sched,
                                             const struct sched_entry *entry);
