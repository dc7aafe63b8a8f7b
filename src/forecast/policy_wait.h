/* policy_wait.h: the estimate for a workload that a policy or its own annotation keeps waiting
 * beyond the forecast. */
#pragma once

#include "sched/state/state.h"
#include "usher/forecast/forecast.h"

/* Both fill in 'estimate' and return true if a limit refuses the waiting 'entry' in a way that says
 * more than that other jobs are in the way.  'owner' owns the message.
 *
 * The first is for the real scheduler, and finds what only somebody's act can end.  The second is
 * for a copy that has been played as far as the forecast reaches. */
bool policy_wait_is_final(struct sched *sched, const struct sched_entry *entry, void *owner,
                          struct estimate *estimate);
bool policy_wait_at_end(struct sched *sched, const struct sched_entry *entry, void *owner,
                        struct estimate *estimate);

/* The reset or end before which a Budget or a Reservation lets 'entry' start nowhere, or 0.  Only
 * for an entry whose wait is not final. */
usec_t policy_wait_not_before(struct sched *sched, const struct sched_entry *entry);
