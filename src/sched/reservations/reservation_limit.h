/* reservation_limit.h: the row of the limits that passes over the workloads which a Reservation
 * keeps waiting.
 *
 * It refuses a pair only if the workload could not have it even alone, or if quota is free.  A
 * workload that is short of quota is an ordinary one, and room.h keeps it within the bounds. */
#pragma once

#include "room.h"

/* Adds to 'reason', which may be NULL, the clauses on an overrun.  Does nothing without one. */
void overrun_describe(const struct sched *sched, const struct sched_entry *entry,
                      struct overrun overrun, struct wait_reason *reason);

/* Whether a shape that is short of quota stays so, and for the same reason, for as long as the
 * ledgers' room in its pairs crosses no amount that it asks for. */
bool reservations_keep_reason(const struct sched *sched, const struct shape *shape);

/* The Reservation that 'reason' gives as what keeps a workload waiting, or NULL. */
atom_t reason_reservation(const struct wait_reason *reason);
