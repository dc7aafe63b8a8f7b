/* daily_usage.h: resource-hours by UTC day, user, queue, flavor and resource. */
#pragma once

#include "past_job.h"
#include "usher/base/table.h"
#include "usher/sched/history.h"

/* The midnight with which the day of 'time' begins. */
static inline usec_t
day_of(usec_t time)
{
    return usec_round_down(time, USEC_DAY);
}

enum usage_key {
    USAGE_USER,
    USAGE_NAMESPACE,
    USAGE_LOCAL_QUEUE,
    USAGE_CLUSTER_QUEUE,
    USAGE_FLAVOR,
    USAGE_RESOURCE,
    N_USAGE_KEYS,
};

struct daily_usage {
    usec_t day;                     /* Its midnight. */
    const char *keys[N_USAGE_KEYS]; /* Any may be NULL. */
    double hours;
};

typedef VEC(struct daily_usage) daily_usage_vec;

/* A day of one of the totals that usageHistory keeps.  Those have no user. */
struct daily_usage daily_usage_of_total(const struct history_total *total, usec_t day,
                                        double hours);

/* Orders rows by their keys alone. */
int daily_usage_compare_keys(const struct daily_usage *a, const struct daily_usage *b);

/* 'usage' is valid during the call. */
typedef void daily_usage_visit(void *aux, const struct daily_usage *usage);

/* Visits what the job held from 'from', or from its 'counted_until' if that is later, until 'to'.
 * One day and its keys may come several times. */
void past_job_usage(const struct past_job *job, usec_t from, usec_t to, daily_usage_visit *visit,
                    void *aux);

/* Adds up the rows that agree in day and keys.  A zeroed struct is empty. */
struct usage_sums {
    struct table rows; /* Of struct daily_usage, whose keys are atoms. */
};

/* Fits daily_usage_visit. */
void usage_sums_add(void *sums, const struct daily_usage *usage);
void usage_sums_destroy(struct usage_sums *sums);

/* The rows by keys and then by day.  The caller destroys the vector, before 'sums'. */
daily_usage_vec usage_sums_sorted(const struct usage_sums *sums);
