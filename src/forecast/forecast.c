#include "usher/forecast/forecast.h"

#include "copy.h"
#include "sched/queue/quota_request.h"
#include "usher/forecast/feasibility.h"
#include "usher/forecast/simulator.h"

#define HORIZON (FORECAST_HORIZON_DAYS * (24 * USEC_HOUR))

/* In the simulator's units: about a second for one play, and a fifth of one for all if they can. */
#define PLAY_WORK 10000000
#define USUAL_WORK 2000000
#define MIN_PLAYS 3

/* The index of one more play, which only widens the ranges. */
#define HOPEFUL_PLAY SIZE_MAX

/* One workload, through all plays. */
struct part {
    struct simulator_job job;
    const struct sched_entry *entry;
    const struct runtime_spread *spread; /* NULL if its run time is unknown. */
    usec_t start;                        /* In the present play, or USEC_NEVER. */
    uint8_t stride;                      /* Through the strata, from play to play. */
    bool wanted;
};

struct forecast {
    struct sched *sched;
    const struct forecast_request *request;
    struct part *parts;
    size_t n_parts, n_wanted;
    struct table spreads; /* Those of waiting workloads, by class. */
    void *memory;
    bool varies;  /* Some run time is uncertain. */
    bool hopeful; /* Some run time is only a limit. */

    size_t n_plays;
    usec_t *starts;           /* 'n_plays' for each wanted part. */
    size_t n_unstarted;       /* Wanted parts, in the present play. */
    struct table retry_again; /* The realms in which the first play ended with more to come. */
};

static const struct runtime_spread *
predict(struct forecast *forecast, const struct sched_workload *workload)
{
    const struct forecast_request *request = forecast->request;
    const void *class = workload->admitted_at ? NULL : table_number(runtimes_class(workload));
    const struct runtime_spread *known = class ? table_find(&forecast->spreads, NULL, class) : NULL;
    struct runtime_spread spread;
    if (known || !runtimes_predict(request->runtimes, workload, request->now, &spread)) {
        return known;
    }
    forecast->varies |= spread.strata[0] != spread.strata[RUNTIME_STRATA - 1];
    forecast->hopeful |= spread.hopeful != runtime_median(&spread);
    known = rc_copy(forecast->memory, &spread, 1, sizeof spread);
    if (class) {
        table_put(&forecast->spreads, NULL, class, known);
    }
    return known;
}

static void
cast(struct forecast *forecast)
{
    entry_vec entries = {0};
    sched_list_entries(forecast->sched, &entries);
    forecast->parts = xcalloc(entries.n + 1, sizeof *forecast->parts);
    VEC_FOR_EACH (entry, &entries) {
        const struct sched_workload *workload = &(*entry)->workload;
        uint64_t hash = hash_string(workload->name, hash_string(workload->namespace, 0));
        struct part *part = &forecast->parts[forecast->n_parts++];
        part->entry = *entry;
        part->spread = forecast->request->runtimes ? predict(forecast, workload) : NULL;
        part->stride = (uint8_t) (1 + (hash >> 24) % (RUNTIME_STRATA - 1));
        part->wanted = (*entry)->shape && workload->queued_at >= forecast->request->queued_since;
        forecast->n_wanted += part->wanted;
    }
    VEC_DESTROY(&entries);
}

static void
on_started(void *forecast_, struct simulator_job *job, usec_t now)
{
    struct forecast *forecast = forecast_;
    struct part *part = CONTAINER_OF(job, struct part, job);
    if (part->wanted && part->start == USEC_NEVER) {
        part->start = now;
        forecast->n_unstarted--;
    }
}

/* The first play gives every job its median.  The others come in pairs that mirror each other. */
static usec_t
draw(const struct part *part, size_t index)
{
    if (!part->spread || index == HOPEFUL_PLAY) {
        return part->spread ? part->spread->hopeful : USEC_NEVER;
    }
    size_t step = index % 2 ? (index + 1) / 2 : RUNTIME_STRATA - index / 2;
    size_t stratum = (RUNTIME_STRATA / 2 + step * part->stride) % RUNTIME_STRATA;
    return part->spread->strata[stratum];
}

static void
note_unsettled(struct forecast *forecast)
{
    for (struct part *part = forecast->parts; part < forecast->parts + forecast->n_parts; part++) {
        if (simulator_job_will_end(&part->job)) {
            table_put(&forecast->retry_again, NULL, entry_tree(part->entry), part);
        }
    }
}

/* Sets each part's 'start', and returns the work that it took. */
static uint64_t
play(struct forecast *forecast, size_t index)
{
    static const struct simulator_listener listener = {.started = on_started};
    usec_t now = forecast->request->now;
    struct simulator *simulator = simulator_create(forecast->sched, now, &listener, forecast);
    for (struct part *part = forecast->parts; part < forecast->parts + forecast->n_parts; part++) {
        part->job = (struct simulator_job){.runtime = draw(part, index)};
        part->start = USEC_NEVER;
        simulator_submit(simulator, &part->job, &part->entry->workload);
    }
    forecast->n_unstarted = forecast->n_wanted;
    while (now - forecast->request->now <= HORIZON && simulator_work(simulator) < PLAY_WORK) {
        simulator_advance(simulator, now);
        simulator_decide(simulator);
        if (!forecast->n_unstarted || simulator_is_idle(simulator)) {
            break;
        }
        now = simulator_next_event(simulator);
    }
    if (!index) {
        note_unsettled(forecast);
    }
    uint64_t work = simulator_work(simulator);
    simulator_destroy(simulator);
    return work;
}

/* Keeps the starts of each part in order. */
static void
record_starts(struct forecast *forecast, size_t index)
{
    usec_t *starts = forecast->starts;
    for (struct part *part = forecast->parts; part < forecast->parts + forecast->n_parts; part++) {
        if (part->wanted) {
            size_t slot = index;
            for (; slot && starts[slot - 1] > part->start; slot--) {
                starts[slot] = starts[slot - 1];
            }
            starts[slot] = part->start;
            starts += forecast->n_plays;
        }
    }
}

static void
play_all(struct forecast *forecast)
{
    size_t affordable = USUAL_WORK / play(forecast, 0);
    forecast->n_plays = forecast->varies ? MIN(MAX(affordable, MIN_PLAYS) | 1, RUNTIME_STRATA) : 1;
    forecast->starts = xcalloc(forecast->n_wanted, forecast->n_plays * sizeof *forecast->starts);
    record_starts(forecast, 0);
    for (size_t i = 1; i < forecast->n_plays; i++) {
        play(forecast, i);
        record_starts(forecast, i);
    }
    if (forecast->hopeful) {
        play(forecast, HOPEFUL_PLAY);
    }
}

/* Why somebody must act before a workload is even tried, or NULL. */
static const char *
obstacle(const struct sched_entry *entry)
{
    enum inadmissible_reason inadmissible = entry->shape->request->inadmissible;
    return entry->workload.held                                  ? "It is held back for now"
           : inadmissible == INADMISSIBLE_LOCAL_QUEUE_INACTIVE   ? "Its LocalQueue is inactive"
           : inadmissible == INADMISSIBLE_CLUSTER_QUEUE_INACTIVE ? "Its ClusterQueue is inactive"
                                                                 : NULL;
}

static struct estimate
excuse(const struct forecast *forecast, struct feasibility **feasibility,
       const struct sched_entry *entry)
{
    if (obstacle(entry)) {
        return (struct estimate){.message = obstacle(entry)};
    }
    if (!*feasibility) {
        *feasibility = feasibility_create(forecast->sched, forecast->request->now);
    }
    atom_t reason = feasibility_check(*feasibility, &entry->workload);
    if (reason) {
        return (struct estimate){.state = ESTIMATE_NEVER, .message = reason};
    }
    return (struct estimate){
        .message = table_find(&forecast->retry_again, NULL, entry_tree(entry))
                       ? "It starts later than the forecast reaches"
                       : "It waits for jobs that can never start, or that have no time limit, no "
                         "expected run time and no like jobs that have finished",
    };
}

static void
report(const struct forecast *forecast)
{
    const struct forecast_request *request = forecast->request;
    size_t n = forecast->n_plays, tail = n / 10;
    const usec_t *starts = forecast->starts;
    struct feasibility *feasibility = NULL;
    for (struct part *part = forecast->parts; part < forecast->parts + forecast->n_parts; part++) {
        if (part->wanted) {
            struct estimate estimate = {ESTIMATE_KNOWN, starts[n / 2], starts[tail],
                                        MIN(starts[n - 1 - tail], request->now + HORIZON), NULL};
            if (estimate.start == USEC_NEVER) {
                estimate = excuse(forecast, &feasibility, part->entry);
            } else if (forecast->hopeful) {
                estimate.earliest = MIN(estimate.earliest, part->start);
            }
            request->visit(request->aux, part->entry, &estimate);
            starts += n;
        }
    }
    feasibility_destroy(feasibility);
}

void
forecast_run(struct sched *sched, const struct forecast_request *request)
{
    struct forecast forecast = {.sched = sched, .request = request, .memory = rc_new(0)};
    sched_refresh(sched);
    cast(&forecast);
    if (forecast.n_wanted) {
        play_all(&forecast);
        report(&forecast);
    }
    free(forecast.parts);
    free(forecast.starts);
    table_destroy(&forecast.spreads);
    table_destroy(&forecast.retry_again);
    rc_unref(forecast.memory);
}

size_t
forecast_backlog(const struct sched *sched)
{
    size_t n = 0;
    TABLE_FOR_EACH (const struct local_queue_state, local_queue, &sched->local_queues) {
        n += local_queue->n_pending;
    }
    return n;
}

uint64_t
forecast_version(struct sched *sched)
{
    sched_refresh(sched);
    return sched->version;
}
