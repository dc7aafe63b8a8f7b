/* reservation_oracle.h: the rules of docs/reservations.md, worked out afresh for each question.  It
 * shares no code with the scheduler.  Sets of Reservations are made of RULE_OF(). */
#pragma once

#include "holdings.h"

/* Whether 'holding' fits on top of 'usage', in its queue's limits or in what is reserved for that
 * queue.  It is left open how much of a named queue's use counts against the limits of others: with
 * 'in_doubt', nothing beyond its nominal quota does. */
bool holding_fits(const struct holding *holding, const struct usage *usage, bool in_doubt);

/* Those that do not let a waiting job take 'holding' now.  Jobs that are being stopped count
 * only with 'in_doubt'. */
unsigned reservations_against(const struct holding *holding, bool in_doubt);

/* Whether the job then waits for a Reservation, and is not just short of quota. */
bool reservations_keep(const struct holding *holding);

/* Those to come that name the job's queue, and reserve some of 'holding'. */
unsigned reservations_awaited(const struct holding *holding);

/* Whether 'reservation' has begun, and running jobs leave too little for it.  With 'alone', other
 * Reservations are left out. */
bool reservation_is_short(const struct plain_reservation *reservation, bool alone);

/* Whether a waiting job's time limit reaches a Reservation that it did not reach at 'since'. */
bool reservation_came_in_reach(const struct sched_workload *workload, usec_t since);

/* Whether all of some pair in 'holding' is held out of a Reservation. */
bool is_held_out_of_reservation(const struct holding *holding);
