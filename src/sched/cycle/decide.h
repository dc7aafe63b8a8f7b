/* decide.h: turning a proposal into a decision. */
#pragma once

#include "sched/state/state.h"

/* Returns a new reference to the proposal's admission if it may start at once, or else NULL. */
const struct admission *admission_if_fits(struct sched *sched, const struct nomination *nomination);

/* Charges and announces 'admission', whose reference it takes. */
void admit(struct sched *sched, struct sched_entry *entry, const struct admission *admission);

/* Each returns false, and changes nothing, if the proposal does not fit as things now are. */
bool decide_admission(struct sched *sched, const struct nomination *nomination);
bool decide_preemption(struct sched *sched, const struct nomination *nomination);
