/* holding.h: the quota and nodes of admissions and claims, and the order in which they fall. */
#pragma once

#include "state.h"

/* Appends what 'admission' is charged, for no more pods than 'demand' counts. */
void charges_of_admission(struct sched *sched, const struct admission *admission,
                          const struct demand *demand, charge_vec *charges);

/* Appends all that a holding should be charged: its admission or claim, and any excess. */
void charges_of_holding(struct sched *sched, const struct holding *holding, charge_vec *charges);

/* Charges the entry's admission, or its claim if it has none. */
struct holding *holding_create(struct sched *sched, struct sched_entry *entry);

/* The holding must be no claim's victim any more. */
void holding_destroy(struct sched *sched, struct holding *holding);

/* Follows a change in its workload's priority, times, eviction or readiness. */
void holding_update(struct sched *sched, struct holding *holding);

/* Follows a change in its workload's admission, demand or LocalQueue. */
void holding_recharge(struct sched *sched, struct holding *holding);

/* The order of preemption: evicted first, then the heavier user's, lower priority, and newer. */
int holdings_compare(const struct holding *a, const struct holding *b);
void holdings_sort(struct queue *queue);

/* Take a holding out of PLANNED and off its nodes, and put it back, for asking "what if". */
void holding_lift(struct sched *sched, struct holding *holding);
void holding_restore(struct sched *sched, struct holding *holding);

/* The lowest priority among the holdings under a member, or INT32_MAX. */
int32_t member_lowest_priority(struct member *member);

/* Brings the 'least' of a member's cells up to date. */
void member_measure_least(struct member *member);
