#include "start_estimates.h"

#include <string.h>
#include <time.h>

#include "control/provisioning/describe.h"
#include "control/workload/pod_defaults.h"
#include "control/workload/time_limit.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/base/offload.h"
#include "usher/model/names.h"

/* The pause after a forecast is this many times its CPU time, which caps them at 2.5% of a core. */
#define PAUSE_FACTOR 40
#define MIN_PAUSE USEC_SECOND
/* While nothing changes, the cap is 0.02% of a core. */
#define IDLE_PAUSE_FACTOR 5000

/* Changes come in bursts, and most new jobs start before an estimate would be of use. */
#define SETTLING_TIME (250 * USEC_MS)

/* A forecast is put off at most this many times for records or urgent writes that are waiting. */
#define MAX_DEFERRALS 20

#define CHILD_TIME_LIMIT (2 * USEC_MINUTE)

struct stored_estimate {
    uint64_t key;
    usec_t start; /* Unless the estimate is known, its 'quota_at'. */
    usec_t earliest, latest;
    struct issued_estimate issued; /* The first estimate that the workload was given. */
    uint8_t state;                 /* An enum estimate_state. */
    bool rough;
    uint32_t message; /* The message's offset in the text after the estimates. */
};

/* The result of one forecast, as the child process sends it. */
struct estimate_set {
    usec_t cpu_time;
    usec_t first_start; /* The earliest estimated start, or USEC_NEVER.  Then the set is stale. */
    size_t n_estimates;
    struct stored_estimate estimates[]; /* Sorted by key.  The messages follow. */
};

struct estimates {
    struct records *records;
    struct runtimes *runtimes;
    struct accuracy *accuracy;
    struct estimate_set *result; /* Or NULL. */

    uint64_t version;    /* The last forecast_version() that was seen. */
    bool outdated;       /* Something has changed since the last forecast began. */
    bool follows_change; /* The running forecast is due to a change, not only to time. */
    uint64_t revision;
    struct offload *child;
    struct timer timer;
    unsigned n_deferrals;
    usec_t fork_time;
    usec_t changed_at, paused_until; /* Monotonic. */
};

static uint64_t
key_of(const struct sched_workload *workload)
{
    return hash_string(workload->name,
                       hash_string(workload->namespace, (uint64_t) workload->queued_at));
}

static int
compare_keys(const void *a, const void *b)
{
    return COMPARE(((const struct stored_estimate *) a)->key,
                   ((const struct stored_estimate *) b)->key);
}

static struct stored_estimate *
find_stored(const struct estimates *estimates, const struct sched_entry *entry)
{
    struct estimate_set *result = estimates->result;
    return result && entry
               ? bsearch(&(struct stored_estimate){.key = key_of(sched_workload(entry))},
                         result->estimates, result->n_estimates, sizeof *result->estimates,
                         compare_keys)
               : NULL;
}

static usec_t
cpu_time(void)
{
    return (usec_t) clock() * USEC_SECOND / CLOCKS_PER_SEC;
}

/* A struct estimate_set while the child process builds it. */
struct estimate_set_builder {
    struct estimates *estimates;
    usec_t now, first_start;
    VEC(struct stored_estimate) list;
    struct buf messages;
    struct table offsets; /* Each message's offset plus 1, by (NULL, message). */
};

static uint32_t
add_message(struct estimate_set_builder *builder, const char *message)
{
    uintptr_t known = (uintptr_t) table_find(&builder->offsets, NULL, message);
    if (!known) {
        known = builder->messages.length + 1;
        table_put(&builder->offsets, NULL, message, table_number(known));
        buf_add(&builder->messages, message, strlen(message) + 1);
    }
    return (uint32_t) (known - 1);
}

static void
add_estimate(void *aux, const struct sched_entry *entry, const struct estimate *played)
{
    struct estimate_set_builder *builder = aux;
    struct estimate estimate = *played;
    struct stored_estimate stored = {
        .key = key_of(sched_workload(entry)),
        .start = estimate.quota_at,
        .earliest = estimate.earliest,
        .state = (uint8_t) estimate.state,
        .rough = estimate.rough,
        .message = add_message(builder, estimate.message),
    };
    if (estimate.state == ESTIMATE_KNOWN) {
        stored.issued = accuracy_issue(builder->estimates->accuracy, builder->now, &estimate);
        stored.start = estimate.start;
        stored.latest = estimate.latest;
    }
    if (stored.start) {
        builder->first_start = MIN(builder->first_start, stored.start);
    }
    const struct stored_estimate *old = find_stored(builder->estimates, entry);
    if (old && old->issued.made_at) {
        stored.issued = old->issued;
    }
    VEC_PUSH(&builder->list, stored);
}

static bool
awaits_nodes(void *record, const struct admission *admission, bool is_new)
{
    return provisioning_is_awaited(record, admission, is_new);
}

/* Writes a struct estimate_set to 'output'.  'request' gives the time and the bounds. */
static void
write_forecast(struct estimates *estimates, struct forecast_request request, struct buf *output)
{
    struct estimate_set_builder builder = {
        .estimates = estimates, .now = request.now, .first_start = USEC_NEVER};
    request.runtimes = estimates->runtimes;
    request.visit = add_estimate;
    request.aux = &builder;
    request.awaits_nodes = awaits_nodes;
    forecast_run(estimates->records->sched, &request);
    VEC_SORT(&builder.list, compare_keys);
    buf_add(output, &(struct estimate_set){cpu_time(), builder.first_start, builder.list.n},
            sizeof(struct estimate_set));
    VEC_FOR_EACH (stored, &builder.list) {
        buf_add(output, stored, sizeof *stored);
    }
    buf_add(output, buf_string(&builder.messages), builder.messages.length);
    VEC_DESTROY(&builder.list);
    buf_destroy(&builder.messages);
    table_destroy(&builder.offsets);
}

static void
forecast_in_child(void *estimates, struct buf *output)
{
    write_forecast(estimates, (struct forecast_request){.now = clock_wall()}, output);
}

/* Takes the contents of 'output', or forgets the result if that is NULL. */
static void
set_result(struct estimates *estimates, struct buf *output)
{
    size_t size = output ? output->length : 0;
    free(estimates->result);
    estimates->result = output ? xreallocarray(buf_steal(output), size, 1) : NULL;
}

static void
refresh(struct estimates *estimates, usec_t now, usec_t budget, usec_t queued_since)
{
    struct forecast_request request = {
        .now = now, .queued_since = queued_since, .budget = MAX(budget, 1)};
    struct buf output = {0};
    write_forecast(estimates, request, &output);
    set_result(estimates, &output);
}

void
estimates_refresh(struct estimates *estimates, usec_t now, usec_t budget)
{
    refresh(estimates, now, budget, 0);
}

void
estimates_refresh_from(struct estimates *estimates, const struct workload_record *record,
                       usec_t now, usec_t budget)
{
    refresh(estimates, now, budget, sched_workload(record->entry)->queued_at);
}

static void
schedule(struct estimates *estimates)
{
    usec_t now = clock_monotonic(), delay = SETTLING_TIME;
    if (!estimates->outdated) {
        if (!estimates->result || estimates->result->first_start == USEC_NEVER) {
            return;
        }
        /* An estimate that keeps slipping while nothing happens is renewed ever more rarely. */
        delay = MAX(estimates->result->first_start - clock_wall(), 0) + MIN_PAUSE;
        delay = MAX(delay, (now - estimates->changed_at) / 4);
        delay = MAX(delay, IDLE_PAUSE_FACTOR * estimates->result->cpu_time);
    }
    timer_start(estimates->records->runtime->loop, &estimates->timer,
                MAX(delay, estimates->paused_until - now));
}

static void
on_result(void *aux, struct buf *output, const char *problem)
{
    struct estimates *estimates = aux;
    usec_t pause = CHILD_TIME_LIMIT;
    estimates->child = NULL;
    estimates->revision += estimates->follows_change;
    set_result(estimates, problem ? NULL : output);
    if (!estimates->result) {
        LOG_WARN("cannot estimate starts", "error", problem);
        estimates->outdated = true;
    } else {
        usec_t cost = estimates->result->cpu_time + estimates->fork_time;
        pause = MAX(PAUSE_FACTOR * cost, MIN_PAUSE);
        LOG_DEBUG("estimated starts", "workloads",
                  log_int((int64_t) estimates->result->n_estimates).text, "cpu",
                  usec_format_duration(cost).text);
    }
    estimates->paused_until = clock_monotonic() + pause;
    schedule(estimates);
}

static void
on_timer(struct timer *timer)
{
    struct estimates *estimates = CONTAINER_OF(timer, struct estimates, timer);
    struct records *records = estimates->records;
    bool busy = !list_is_empty(&records->work_queue) ||
                kube_client_waiting(records->runtime->client, KUBE_URGENT);
    if (!runtime_knows_all(records->runtime) ||
        (busy && estimates->n_deferrals++ < MAX_DEFERRALS)) {
        timer_start(records->runtime->loop, timer, SETTLING_TIME);
        return;
    }
    estimates->n_deferrals = 0;
    uint64_t version = forecast_version(records->sched);
    estimates->follows_change = estimates->outdated || version != estimates->version;
    estimates->outdated = false;
    estimates->version = version;
    if (!forecast_backlog(records->sched)) {
        set_result(estimates, NULL);
        return;
    }
    usec_t before = cpu_time();
    estimates->child = offload_start(records->runtime->loop, CHILD_TIME_LIMIT, forecast_in_child,
                                     on_result, estimates);
    estimates->fork_time = cpu_time() - before;
}

struct estimates *
estimates_create(struct records *records)
{
    struct estimates *estimates = xcalloc(1, sizeof *estimates);
    estimates->records = records;
    estimates->runtimes = runtimes_create();
    estimates->accuracy = accuracy_create();
    estimates->timer.fire = on_timer;
    return estimates;
}

void
estimates_destroy(struct estimates *estimates)
{
    offload_cancel(estimates->child);
    timer_cancel(estimates->records->runtime->loop, &estimates->timer);
    runtimes_destroy(estimates->runtimes);
    accuracy_destroy(estimates->accuracy);
    free(estimates->result);
    free(estimates);
}

static void
mark_outdated(struct estimates *estimates)
{
    if (!estimates->outdated) {
        estimates->outdated = true;
        estimates->changed_at = clock_monotonic();
        if (!estimates->child) {
            schedule(estimates);
        }
    }
}

void
estimates_poll(struct estimates *estimates)
{
    uint64_t version = forecast_version(estimates->records->sched);
    if (version != estimates->version) {
        estimates->version = version;
        mark_outdated(estimates);
    }
}

void
estimates_learn(struct estimates *estimates, struct finished_run run, const char *workload_uid,
                bool at_limit)
{
    run.id = hash_string(str_or(workload_uid, ""), at_limit);
    runtimes_learn_run(estimates->runtimes, &run);
    mark_outdated(estimates);
}

/* Finds the run in which a job reached its time limit.  Returns false if none did. */
static bool
find_run_to_limit(const struct workload_record *record, usec_t *start, usec_t *end)
{
    const struct condition *evicted = record_condition(record, WORKLOAD_EVICTED);
    if (!evicted || !str_equal(evicted->reason, EVICTION_DEACTIVATED_DUE_TO CAUSE_TIME_LIMIT)) {
        return false;
    }
    *end = evicted->since;
    *start = *end - time_limit_left(record);
    return *start < *end;
}

static void
learn_run(struct estimates *estimates, struct workload_record *record)
{
    const struct workload *workload = record->workload;
    struct sched_workload run = {
        .namespace = record->namespace,
        .name = record->name,
        .job_name = record->owner->job ? record->owner->job->meta.name : workload->owner.name,
        .local_queue = workload->queue_name,
    };
    usec_t end;
    bool finished = workload_last_run(workload, &run.admitted_at, &end);
    if (finished || find_run_to_limit(record, &run.admitted_at, &end)) {
        run.time_limit = time_limit_left(record);
        run.expected_runtime = record_expected_runtime(record);
        const struct demand *demand = record_demand(record, &(reclaimable_span){0});
        estimates_learn(estimates, (struct finished_run){&run, job_size_of(demand), .end = end},
                        workload->meta.uid, !finished);
        rc_unref(demand);
        record->run_learnt = true;
    }
}

void
estimates_observe(struct estimates *estimates, struct workload_record *record)
{
    if (!record->workload) {
        return;
    }
    if (!record->run_learnt) {
        learn_run(estimates, record);
    }
    if (!record->start_scored && record->entry && record_condition(record, WORKLOAD_ADMITTED)) {
        const struct stored_estimate *stored = find_stored(estimates, record->entry);
        if (stored && stored->issued.made_at) {
            bool in_range = accuracy_score(estimates->accuracy, &stored->issued,
                                           sched_workload(record->entry)->admitted_at);
            LOG_DEBUG("compared a start with its estimate", "namespace", record->namespace,
                      "workload", record->name, "inRange", in_range ? "true" : "false");
        }
        record->start_scored = true;
    }
}

struct estimate
estimates_get(const struct estimates *estimates, const struct workload_record *record)
{
    if (!record->entry) {
        return (struct estimate){.message = "It is not in a queue"};
    }
    if (sched_workload(record->entry)->held && time_limit_is_excessive(record, NULL)) {
        return (struct estimate){
            .state = ESTIMATE_NEVER,
            .message = "Its time limit exceeds " ANNOTATION_MAX_RUNTIME " of its ClusterQueue",
        };
    }
    usec_t requeue_at = record->workload ? record->workload->extras->requeue_at : 0;
    if (sched_workload(record->entry)->held && requeue_at) {
        return (struct estimate){.earliest = requeue_at,
                                 .message = "It waits before it may try again"};
    }
    const struct stored_estimate *stored = find_stored(estimates, record->entry);
    if (!stored) {
        return (struct estimate){.message = "It has not been forecast yet"};
    }
    const char *messages =
        (const char *) &estimates->result->estimates[estimates->result->n_estimates];
    return (struct estimate){
        .state = stored->state,
        .start = stored->state == ESTIMATE_KNOWN ? stored->start : 0,
        .quota_at = stored->state == ESTIMATE_KNOWN ? 0 : stored->start,
        .earliest = stored->earliest,
        .latest = stored->latest,
        .message = messages + stored->message,
        .rough = stored->rough,
    };
}

uint64_t
estimates_revision(const struct estimates *estimates)
{
    return estimates->revision;
}

usec_t
estimates_end(const struct estimates *estimates, const struct workload_record *record, usec_t now)
{
    const struct sched_workload *workload = record->entry ? sched_workload(record->entry) : NULL;
    if (!workload) {
        return 0;
    }
    if (workload->admission && (workload->evicted || workload->ending)) {
        usec_t end = workload->stops_by ? workload->stops_by : now + workload->grace_period;
        return end == USEC_NEVER ? 0 : MAX(end, now);
    }
    usec_t start =
        workload->admission ? workload->admitted_at : estimates_get(estimates, record).start;
    struct runtime_spread spread;
    return start && runtimes_predict(estimates->runtimes, workload, now, &spread) && !spread.rough
               ? start + runtime_median(&spread)
               : 0;
}

struct accuracy_figures
estimates_accuracy(const struct estimates *estimates)
{
    return accuracy_figures(estimates->accuracy);
}
