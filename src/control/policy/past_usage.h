/* past_usage.h: adds up, in one reading of job history, what several Budgets' targets have held.
 * history_walk.h says how a reading goes. */
#pragma once

#include "control/workload/records.h"

/* What one Budget's target has held on the Budget's flavors since 'from'.  The daily sums cannot be
 * split, so a day of those counts only if it begins at 'from' or later. */
struct usage_tally {
    const struct budget *budget;
    usec_t from;
    double hours[]; /* One for each of the Budget's 'hours'. */
};

struct past_usage *past_usage_create(const struct records *records);
void past_usage_destroy(struct past_usage *reading);

/* Call this before the first step.  'queues' are the ClusterQueues of a target that is a Cohort.
 * The reading owns the result. */
const struct usage_tally *past_usage_add(struct past_usage *reading, const struct budget *budget,
                                         const atom_vec *queues, usec_t from);

/* Returns true once the tallies are complete until 'now'.  No record may be on the work queue. */
bool past_usage_step(struct past_usage *reading, usec_t now);
