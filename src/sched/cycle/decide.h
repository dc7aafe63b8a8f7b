/* decide.h: turns a nomination into an admission or a claim. */
#pragma once

#include "sched/state/state.h"

/* Returns a new reference to the nomination's admission if it may start at once, or else NULL. */
const struct admission *admission_if_fits(struct sched *sched, const struct nomination *nomination);

/* Charges 'admission' and tells the listener.  Takes the caller's reference. */
void admit(struct sched *sched, struct sched_entry *entry, const struct admission *admission);

/* Each returns false, and changes nothing, if the nomination no longer fits. */
bool decide_admission(struct sched *sched, const struct nomination *nomination);
bool decide_preemption(struct sched *sched, const struct nomination *nomination);
