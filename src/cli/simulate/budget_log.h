/* budget_log.h: what each Budget has spent in each of its periods, during a simulation. */
#pragma once

#include "usher/sched/policy.h"

/* One resource of one Budget, in one period. */
struct period_spending {
    const struct budget *budget;
    struct time_span period;
    struct spending spending;
};

/* A zeroed log is empty.  Periods in which nothing was spent are left out. */
struct budget_log {
    VEC(struct period_spending) periods; /* In order of their ends. */
    usec_t next_end;                     /* Of any Budget's present period. */
};

/* Logs the periods that end by 'now'.  Call this before each move of the clock of 'sched', which
 * has 'policies' in force and is at 'before'. */
void budget_log_advance(struct budget_log *log, struct sched *sched, const policy_vec *policies,
                        usec_t before, usec_t now);

/* Logs the periods that are under way. */
void budget_log_finish(struct budget_log *log, struct sched *sched, const policy_vec *policies,
                       usec_t now);
