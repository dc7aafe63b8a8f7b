/* history_gap.h: charges usage history for the time in which no leader recorded it.
 *
 * What a queue borrowed depends on everything that ran beside each job.  So all jobs are taken off
 * the ledger, and are then started and ended again in the order in which that happened. */
#pragma once

#include "sched/state/state.h"

/* Charges the time from the end of the stored records to now, if that is yet to be done. */
void history_close_gap(struct sched *sched);
