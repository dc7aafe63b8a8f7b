/* summary_usage.c: how much of the quota was used, and by which queues over time. */
#include <math.h>

#include "summary.h"

#define USUAL_PERIODS 30
#define MAX_POINTS 2000000

/* The usage of one resource in one flavor. */
struct flavor_usage {
    atom_t flavor, resource;
    double quota;      /* Of all queues and cohorts. */
    double used, lost; /* Amounts times seconds.  'lost' is the part of evicted runs. */
};

/* One queue's use of the chosen resource, by period.  Only a run's start and end are recorded, so a
 * long run costs no more than a short one. */
struct usage_series {
    double *parts; /* Corrections for partial periods, in amounts times seconds. */
    double *steps; /* The net change of the amount held, in each period. */
    double total;
};

struct usage_summary {
    const struct replay *replay;
    struct table pairs;  /* By (flavor, resource). */
    struct table series; /* By (NULL, the queue's model object). */
    const char *resource;
    double quota;
    usec_t interval;
    size_t n_periods;
};

static double
in_units(const char *resource, double amount)
{
    return str_equal(resource, "cpu") ? amount / 1000 : amount;
}

/* To four decimals, but 0 or 1 only if the difference is a mere error of summing. */
static double
ratio(double part, double whole)
{
    double exact = whole > 0 ? part / whole : 0, steps = MAX(round(1e4 * exact), 0.0);
    steps += steps == 0 && exact > 1e-9;
    steps -= steps == 1e4 && exact < 1 - 1e-9;
    return steps / 1e4;
}

static struct flavor_usage *
pair_get(struct usage_summary *usage, atom_t flavor, atom_t resource)
{
    struct flavor_usage *pair = table_find(&usage->pairs, flavor, resource);
    if (!pair) {
        pair = xmalloc(sizeof *pair);
        *pair = (struct flavor_usage){.flavor = flavor, .resource = resource};
        table_put(&usage->pairs, flavor, resource, pair);
    }
    return pair;
}

static void
count_quota(struct usage_summary *usage, const struct tree_member *member)
{
    VEC_FOR_EACH (group, &member->groups) {
        VEC_FOR_EACH (flavor, &group->flavors) {
            for (size_t i = 0; i < group->resources.n; i++) {
                pair_get(usage, flavor->flavor, group->resources.items[i])->quota +=
                    (double) flavor->quotas[i].nominal;
            }
        }
    }
}

static void
count_pairs(struct usage_summary *usage)
{
    const struct simulated_cluster *cluster = usage->replay->cluster;
    TABLE_FOR_EACH (const struct cluster_queue, queue, &cluster->cluster_queues) {
        count_quota(usage, &queue->member);
    }
    TABLE_FOR_EACH (const struct cohort, cohort, &cluster->cohorts) {
        count_quota(usage, &cohort->member);
    }
    TABLE_FOR_EACH (struct flavor_usage, pair, &usage->pairs) {
        int64_t in_force =
            simulated_cluster_quota_from_nodes(cluster, pair->flavor, pair->resource);
        if (pair->quota > 0 && in_force >= 0) {
            pair->quota = (double) in_force;
        }
    }
    VEC_FOR_EACH (run, &usage->replay->runs) {
        VEC_FOR_EACH (assignment, &run->admission->assignments) {
            VEC_FOR_EACH (grant, &assignment->grants) {
                struct flavor_usage *pair = pair_get(usage, grant->flavor, grant->resource);
                double used = (double) grant->amount * to_seconds(run->end - run->start);
                pair->used += used;
                pair->lost += run->evicted ? used : 0;
            }
        }
    }
}

static void
add_pairs(const struct usage_summary *usage, cJSON *array)
{
    double duration = to_seconds(usage->replay->end - usage->replay->begin);
    TABLE_FOR_EACH (const struct flavor_usage, pair, &usage->pairs) {
        cJSON *entry = json_add_object(array, NULL);
        json_add_string(entry, "flavor", pair->flavor);
        json_add_string(entry, "resource", pair->resource);
        json_add_double(entry, "quota", in_units(pair->resource, pair->quota));
        json_add_double(entry, "hours", ratio(in_units(pair->resource, pair->used), 3600));
        json_add_double(entry, "utilisation", ratio(pair->used, pair->quota * duration));
        json_add_double(entry, "lostToEvictions", ratio(pair->lost, pair->quota * duration));
    }
}

/* If 'choice' is NULL, takes the resource with the highest utilisation in any flavor. */
static bool
choose_resource(struct usage_summary *usage, const char *choice)
{
    double busiest = -1;
    TABLE_FOR_EACH (const struct flavor_usage, pair, &usage->pairs) {
        double load = pair->quota > 0 ? pair->used / pair->quota : 0;
        if (choice ? str_equal(choice, pair->resource) : load > busiest) {
            usage->resource = pair->resource;
            busiest = load;
        }
    }
    TABLE_FOR_EACH (const struct flavor_usage, pair, &usage->pairs) {
        usage->quota += pair->resource == usage->resource ? pair->quota : 0;
    }
    return usage->resource || !choice;
}

static usec_t
choose_interval(usec_t duration)
{
    static const int minutes[] = {1, 5, 15, 60, 3 * 60, 6 * 60, 24 * 60, 7 * 24 * 60, 28 * 24 * 60};
    usec_t interval = USEC_SECOND;
    for (size_t i = 0; duration / USUAL_PERIODS > interval; i++) {
        interval = i < ARRAY_SIZE(minutes) ? minutes[i] * USEC_MINUTE : 13 * interval;
    }
    return interval;
}

static struct usage_series *
series_get(struct usage_summary *usage, const void *queue)
{
    struct usage_series *series = table_find(&usage->series, NULL, queue);
    if (!series) {
        series = xcalloc(1, sizeof *series);
        series->parts = xcalloc(usage->n_periods + 1, sizeof *series->parts);
        series->steps = xcalloc(usage->n_periods + 1, sizeof *series->steps);
        table_put(&usage->series, NULL, queue, series);
    }
    return series;
}

/* Adds 'amount' from 'time' on. */
static void
series_step(const struct usage_summary *usage, struct usage_series *series, usec_t time,
            double amount)
{
    usec_t offset = time - usage->replay->begin;
    series->steps[offset / usage->interval] += amount;
    series->parts[offset / usage->interval] -= amount * to_seconds(offset % usage->interval);
}

static void
count_run(struct usage_summary *usage, const struct admitted_run *run)
{
    double amount = 0;
    VEC_FOR_EACH (assignment, &run->admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            amount += grant->resource == usage->resource ? (double) grant->amount : 0;
        }
    }
    const void *queues[] = {
        run->result->job->queue,
        table_find(&usage->replay->cluster->cluster_queues, NULL, run->admission->cluster_queue),
    };
    for (size_t i = 0; i < ARRAY_SIZE(queues); i++) {
        struct usage_series *series = series_get(usage, queues[i]);
        series_step(usage, series, run->start, amount);
        series_step(usage, series, run->end, -amount);
        series->total += amount * to_seconds(run->end - run->start);
    }
}

static void
add_series(struct usage_summary *usage, const struct table *queues, const struct table *entries)
{
    usec_t duration = usage->replay->end - usage->replay->begin;
    TABLE_FOR_EACH (const struct meta, queue, queues) {
        cJSON *entry = table_find(entries, NULL, queue);
        struct usage_series *series = series_get(usage, queue);
        json_add_double(entry, "share", ratio(series->total, usage->quota * to_seconds(duration)));
        cJSON *shares = json_add_array(entry, "shares");
        double held = 0;
        for (size_t i = 0; i < usage->n_periods; i++) {
            usec_t length = MIN(usage->interval, duration - (usec_t) i * usage->interval);
            held += series->steps[i];
            json_add_double(shares, NULL,
                            ratio(held * to_seconds(usage->interval) + series->parts[i],
                                  usage->quota * to_seconds(length)));
        }
        free(series->parts);
        free(series->steps);
        free(table_remove(&usage->series, NULL, queue));
    }
}

static char *
add_shares(struct usage_summary *usage, const struct summary_options *options,
           const struct table *entries, cJSON *summary)
{
    const struct replay *replay = usage->replay;
    usec_t duration = replay->end - replay->begin;
    if (!choose_resource(usage, options->resource)) {
        return xasprintf("--resource: no queue has quota for \"%s\"", options->resource);
    }
    usage->interval = options->interval ? options->interval : choose_interval(duration);
    usage->n_periods = (size_t) ((duration + usage->interval - 1) / usage->interval);
    if (usage->n_periods > MAX(MAX_POINTS / table_count(entries), USUAL_PERIODS + 1)) {
        return xasprintf("--interval: %zu periods for %zu queues are more than %d shares",
                         usage->n_periods, table_count(entries), MAX_POINTS);
    }
    json_add_string(summary, "shareResource", usage->resource);
    json_add_double(summary, "intervalSeconds", to_seconds(usage->interval));
    VEC_FOR_EACH (run, &replay->runs) {
        count_run(usage, run);
    }
    add_series(usage, &replay->cluster->cluster_queues, entries);
    add_series(usage, &replay->cluster->local_queues, entries);
    return NULL;
}

char *
summary_add_usage(const struct replay *replay, const struct summary_options *options,
                  const struct table *entries, cJSON *summary)
{
    struct usage_summary usage = {.replay = replay};
    count_pairs(&usage);
    add_pairs(&usage, json_add_array(summary, "resources"));
    char *error = add_shares(&usage, options, entries, summary);
    TABLE_DESTROY_WITH(&usage.pairs, free);
    table_destroy(&usage.series);
    return error;
}
