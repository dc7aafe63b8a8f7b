/* in_the_way.h: finds the running workloads that leave a Reservation too little, and evicts them.
 */
#pragma once

#include "sched/reservations/calendar.h"

typedef VEC(struct allocation *) allocation_vec;

/* Fills an empty 'found', in the order of eviction.  No workload in it could be spared. */
void in_the_way_find(struct calendar *calendar, const struct reservation *reservation,
                     allocation_vec *found);

/* Evicts for each Reservation with 'evict' that has begun, and tells the listener. */
void in_the_way_evict(struct sched *sched);
