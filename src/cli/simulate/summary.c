#include "summary.h"

#include <math.h>

#include "cli/output/csv.h"
#include "usher/model/names.h"

#define MAX_REASONS 20

struct waits {
    VEC(usec_t) times;
    int64_t evictions;
};

static void
waits_add(struct waits *waits, const struct job_result *result)
{
    VEC_PUSH(&waits->times, result->wait);
    waits->evictions += result->evictions;
}

static int
compare_times(const void *a, const void *b)
{
    return COMPARE(*(const usec_t *) a, *(const usec_t *) b);
}

/* Uses the nearest-rank method.  'waits' must be sorted. */
static double
percentile(const struct waits *waits, size_t percent)
{
    size_t n = waits->times.n;
    return n ? to_seconds(waits->times.items[(n * percent + 99) / 100 - 1]) : 0;
}

/* Consumes 'waits'. */
static void
add_waits(cJSON *entry, struct waits *waits)
{
    double total = 0;
    VEC_SORT(&waits->times, compare_times);
    VEC_FOR_EACH (time, &waits->times) {
        total += to_seconds(*time);
    }
    json_add_int(entry, "jobs", (int64_t) waits->times.n);
    json_add_double(entry, "meanWaitSeconds",
                    round(1000 * total / (double) MAX(waits->times.n, 1)) / 1000);
    json_add_double(entry, "medianWaitSeconds", percentile(waits, 50));
    json_add_double(entry, "p95WaitSeconds", percentile(waits, 95));
    json_add_double(entry, "maxWaitSeconds", percentile(waits, 100));
    json_add_int(entry, "evictions", waits->evictions);
    VEC_DESTROY(&waits->times);
}

static struct waits *
waits_of(struct table *table, const void *queue)
{
    struct waits *waits = table_find(table, NULL, queue);
    if (!waits) {
        table_put(table, NULL, queue, waits = xcalloc(1, sizeof *waits));
    }
    return waits;
}

static cJSON *
add_queue(cJSON *array, const struct meta *queue, atom_t cluster_queue, struct table *waits)
{
    cJSON *entry = json_add_object(array, NULL);
    json_add_string(entry, "namespace", cluster_queue ? queue->namespace : NULL);
    json_add_string(entry, "name", queue->name);
    json_add_string(entry, "clusterQueue", cluster_queue);
    add_waits(entry, waits_of(waits, queue));
    free(table_remove(waits, NULL, queue));
    return entry;
}

static void
add_all_waits(const struct replay *replay, cJSON *summary, struct table *entries)
{
    const struct simulated_cluster *cluster = replay->cluster;
    struct waits all = {0};
    struct table waits = {0};
    for (size_t i = 0; i < replay->trace->jobs.n; i++) {
        const struct job_result *result = &replay->results[i];
        const struct local_queue *queue = result->job->queue;
        if (result->finished) {
            const void *above = table_find(&cluster->cluster_queues, NULL, queue->cluster_queue);
            waits_add(&all, result);
            waits_add(waits_of(&waits, queue), result);
            waits_add(waits_of(&waits, above), result);
        }
    }
    add_waits(summary, &all);
    json_add_double(summary, "durationSeconds", to_seconds(replay->end - replay->begin));

    cJSON *array = json_add_array(summary, "clusterQueues");
    TABLE_FOR_EACH (const struct cluster_queue, queue, &cluster->cluster_queues) {
        table_put(entries, NULL, queue, add_queue(array, &queue->meta, NULL, &waits));
    }
    array = json_add_array(summary, "localQueues");
    TABLE_FOR_EACH (const struct local_queue, queue, &cluster->local_queues) {
        table_put(entries, NULL, queue,
                  add_queue(array, &queue->meta, str_or(queue->cluster_queue, ""), &waits));
    }
    table_destroy(&waits);
}

struct user_waits {
    const char *name;
    struct waits waits;
    int64_t n_refused, n_unfinished;
};

static int
compare_users(const void *a_, const void *b_)
{
    const cJSON *a = *(const cJSON *const *) a_, *b = *(const cJSON *const *) b_;
    int order = COMPARE(json_double(b, "meanWaitSeconds", 0), json_double(a, "meanWaitSeconds", 0));
    return order ? order : strcmp(json_string(a, "name"), json_string(b, "name"));
}

/* Lists the users, with the longest mean wait first. */
static void
add_users(const struct replay *replay, cJSON *array)
{
    struct table users = {0};
    for (size_t i = 0; i < replay->trace->jobs.n; i++) {
        const struct job_result *result = &replay->results[i];
        struct user_waits *user = table_find(&users, NULL, result->job->user);
        if (!user) {
            table_put(&users, NULL, result->job->user, user = xcalloc(1, sizeof *user));
            user->name = str_or(result->job->user, UNKNOWN_USER);
        }
        if (result->finished) {
            waits_add(&user->waits, result);
        } else {
            ++*(result->unfinished == UNFINISHED_REFUSED ? &user->n_refused : &user->n_unfinished);
        }
    }
    VEC(cJSON *) entries = {0};
    TABLE_FOR_EACH (struct user_waits, user, &users) {
        cJSON *entry = json_new_object();
        json_add_string(entry, "name", user->name);
        add_waits(entry, &user->waits);
        json_add_int(entry, "refused", user->n_refused);
        json_add_int(entry, "neverRan", user->n_unfinished);
        VEC_PUSH(&entries, entry);
    }
    VEC_SORT(&entries, compare_users);
    VEC_FOR_EACH (entry, &entries) {
        json_add(array, NULL, *entry);
    }
    VEC_DESTROY(&entries);
    TABLE_DESTROY_WITH(&users, free);
}

static void
add_skipped(const struct trace *trace, cJSON *summary)
{
    cJSON *array = json_new_array();
    size_t total = 0;
    for (size_t i = 0; i < N_SKIP_CAUSES; i++) {
        const struct skipped_rows *rows = &trace->skipped[i];
        if (rows->n) {
            cJSON *entry = json_add_object(array, NULL);
            json_add_string(entry, "cause", skip_wordings[i].name);
            json_add_string(entry, "reason", skip_wordings[i].reason);
            json_add_int(entry, "rows", (int64_t) rows->n);
            json_add_int(entry, "firstLine", rows->first_line);
            total += rows->n;
        }
    }
    json_add_int(summary, "skippedRows", (int64_t) total);
    json_add(summary, "skippedReasons", array);
}

/* Adds the number of jobs with this cause as 'key', and their reasons as 'reasons_key'. */
static void
add_unfinished(const struct replay *replay, enum unfinished_cause cause, const char *key,
               const char *reasons_key, cJSON *summary)
{
    cJSON *array = json_new_array();
    struct table reasons = {0};
    int64_t n = 0;
    for (size_t i = 0; i < replay->trace->jobs.n; i++) {
        const struct job_result *result = &replay->results[i];
        if (result->unfinished != cause) {
            continue;
        }
        n++;
        cJSON *entry = table_find(&reasons, NULL, result->never_reason);
        if (!entry && table_count(&reasons) < MAX_REASONS) {
            table_put(&reasons, NULL, result->never_reason, entry = json_add_object(array, NULL));
            json_add_string(entry, "reason", result->never_reason);
            json_add_int(entry, "firstLine", result->job->line);
        }
        if (entry) {
            json_increment(entry, "jobs");
        }
    }
    json_add_int(summary, key, n);
    json_add(summary, reasons_key, array);
    table_destroy(&reasons);
}

/* Consumes 'errors'. */
static void
add_median(cJSON *entry, const char *key, struct waits *errors)
{
    VEC_SORT(&errors->times, compare_times);
    if (errors->times.n) {
        json_add_double(entry, key, round(percentile(errors, 50)));
    }
    VEC_DESTROY(&errors->times);
}

/* Scores the estimates of the jobs that were sampled, or else of each LocalQueue's first jobs. */
static void
add_estimates(const struct replay *replay, bool first_jobs, cJSON *entry)
{
    struct waits waits = {0}, errors = {0}, widths = {0}, errors_by_limits = {0};
    int64_t n_unknown = 0, n_in_range = 0;
    for (const struct job_result *result = replay->results;
         result < replay->results + replay->trace->jobs.n; result++) {
        const struct issued_estimate *issued = &result->issued;
        if (!result->waited || !result->first_start ||
            !(first_jobs ? result->among_first : result->sampled)) {
            continue;
        }
        if (!issued->made_at) {
            n_unknown++;
            continue;
        }
        usec_t wait = result->first_start - result->submitted;
        n_in_range += result->in_range;
        VEC_PUSH(&waits.times, wait);
        VEC_PUSH(&errors.times, llround(fabsf((float) to_seconds(wait) - issued->wait) * 1e6));
        VEC_PUSH(&widths.times, llround((issued->most - issued->least) * 1e6));
        if (result->start_by_limits) {
            VEC_PUSH(&errors_by_limits.times, llabs(result->first_start - result->start_by_limits));
        }
    }
    json_add_int(entry, "jobs", (int64_t) errors.times.n);
    json_add_int(entry, "unknown", n_unknown);
    if (errors.times.n) {
        json_add_double(entry, "coverage",
                        round(1e4 * (double) n_in_range / (double) errors.times.n) / 1e4);
    }
    add_median(entry, "medianWaitSeconds", &waits);
    add_median(entry, "medianErrorSeconds", &errors);
    add_median(entry, "medianRangeSeconds", &widths);
    add_median(entry, "medianErrorByLimitsSeconds", &errors_by_limits);
}

cJSON *
summary_create(const struct replay *replay, const struct summary_options *options, char **error)
{
    cJSON *summary = json_new_object();
    struct table entries = {0};
    json_add_int(summary, "version", 1);
    add_all_waits(replay, summary, &entries);
    add_skipped(replay->trace, summary);
    add_users(replay, json_add_array(summary, "users"));
    add_unfinished(replay, UNFINISHED_NEVER_FITS, "neverFit", "neverFitReasons", summary);
    add_unfinished(replay, UNFINISHED_REFUSED, "refused", "refusedReasons", summary);
    add_unfinished(replay, UNFINISHED_WAITING, "stillWaiting", "stillWaitingReasons", summary);
    summary_add_policies(replay, summary);
    if (replay->estimate_every) {
        cJSON *estimates = json_add_object(summary, "estimates");
        add_estimates(replay, false, estimates);
        add_estimates(replay, true, json_add_object(estimates, "firstJobs"));
    }
    *error = summary_add_usage(replay, options, &entries, summary);
    table_destroy(&entries);
    if (*error) {
        json_free(summary);
        return NULL;
    }
    return summary;
}

/* Appends a cell with a time on the trace's own clock. */
static void
add_time(const struct replay *replay, usec_t time, struct buf *out)
{
    buf_add_char(out, ',');
    if (time) {
        buf_printf(out, "%.13g", to_seconds(time - replay->trace->shift));
    }
}

void
summary_print_jobs(const struct replay *replay, struct buf *out)
{
    buf_add_string(out, "line,name,namespace,queue,submit,start,end,wait,evictions,"
                        "estimate,earliest,latest,never_fit,user\n");
    for (size_t i = 0; i < replay->trace->jobs.n; i++) {
        const struct job_result *result = &replay->results[i];
        const struct trace_job *job = result->job;
        const char *texts[] = {job->name, job->queue->meta.namespace, job->queue->meta.name};
        buf_printf(out, "%d", job->line);
        for (size_t j = 0; j < ARRAY_SIZE(texts); j++) {
            buf_add_char(out, ',');
            csv_add_text(out, texts[j]);
        }
        add_time(replay, result->submitted, out);
        add_time(replay, result->first_start, out);
        add_time(replay, result->finished, out);
        buf_add_char(out, ',');
        if (result->finished) {
            buf_printf(out, "%.13g", to_seconds(result->wait));
        }
        buf_printf(out, ",%d", result->evictions);
        const struct issued_estimate *issued = &result->issued;
        const float waits[] = {issued->wait, issued->least, issued->most};
        for (size_t j = 0; j < ARRAY_SIZE(waits); j++) {
            add_time(replay, issued->made_at ? issued->made_at + llround(waits[j] * 1e6) : 0, out);
        }
        buf_add_char(out, ',');
        csv_add_text(out, result->never_reason);
        buf_add_char(out, ',');
        csv_add_text(out, job->user);
        buf_add_char(out, '\n');
    }
}
