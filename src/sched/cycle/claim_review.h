/* claim_review.h: checks existing claims, each of which is admitted, kept, replaced or ended. */
#pragma once

#include "sched/state/state.h"

/* Puts in force the claims that the caller gave, as after a restart, and finds their victims. */
void claims_restore(struct sched *sched);

/* Decides again for each workload whose claim is marked invalid. */
void claims_review_invalid(struct sched *sched);

/* Admits the claimants of 'tree' that now fit, and ends the claims that cannot be met any more. */
void claims_review(struct sched *sched, struct cohort_tree *tree);
