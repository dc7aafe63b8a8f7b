#include "usher/forecast/forecast.h"

#include "sched/objects.h"
#include "sched/queue/quota_request.h"
#include "usher/forecast/feasibility.h"
#include "usher/forecast/simulator.h"

#define HORIZON (FORECAST_HORIZON_DAYS * (24 * USEC_HOUR))

/* In the units of simulator_work(): a trial stops after about a second, and the number of trials is
 * chosen so that all take about a fifth of a second. */
#define MAX_TRIAL_WORK 10000000
#define TARGET_WORK 2000000
#define MIN_TRIALS 3
#define WORK_PER_USEC 10

/* The index of an extra trial with optimistic run times, which can only lower 'earliest'. */
#define OPTIMISTIC_TRIAL SIZE_MAX

/* One workload, across all trials. */
struct forecast_job {
    struct simulator_job simulated;
    const struct sched_entry *entry;
    const struct runtime_spread *spread; /* NULL if its run time is unknown. */
    usec_t start;                        /* In the current trial, or USEC_NEVER. */
    uint8_t stride;                      /* Its step through the strata from trial to trial. */
    bool wanted;
};

struct forecast {
    struct sched *sched;
    const struct forecast_request *request;
    VEC(struct forecast_job) jobs;
    size_t n_wanted;
    struct table spreads; /* The predictions for waiting workloads, by runtimes_class(). */
    void *owner;
    bool varies;     /* Some run time is uncertain. */
    bool optimistic; /* Some run time is known only by its limit. */

    uint64_t max_trial_work;
    size_t n_trials;
    usec_t *starts;          /* 'n_trials' starts for each wanted job. */
    size_t n_unstarted;      /* Wanted jobs, in the current trial. */
    struct table busy_trees; /* Cohort trees with jobs yet to end after the first trial. */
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
    forecast->optimistic |= spread.optimistic != runtime_median(&spread);
    known = rc_copy(forecast->owner, &spread, 1, sizeof spread);
    if (class) {
        table_put(&forecast->spreads, NULL, class, known);
    }
    return known;
}

static void
list_jobs(struct forecast *forecast)
{
    entry_vec entries = {0};
    sched_list_entries(forecast->sched, &entries);
    VEC_FOR_EACH (entry, &entries) {
        const struct sched_workload *workload = &(*entry)->workload;
        uint64_t hash = hash_string(workload->name, hash_string(workload->namespace, 0));
        struct forecast_job job = {.entry = *entry};
        job.spread = forecast->request->runtimes ? predict(forecast, workload) : NULL;
        job.stride = (uint8_t) (1 + (hash >> 24) % (RUNTIME_STRATA - 1));
        job.wanted = (*entry)->shape && workload->queued_at >= forecast->request->queued_since;
        forecast->n_wanted += job.wanted;
        VEC_PUSH(&forecast->jobs, job);
    }
    VEC_DESTROY(&entries);
}

static void
on_started(void *forecast_, struct simulator_job *simulated, usec_t now)
{
    struct forecast *forecast = forecast_;
    struct forecast_job *job = CONTAINER_OF(simulated, struct forecast_job, simulated);
    if (job->wanted && job->start == USEC_NEVER) {
        job->start = now;
        forecast->n_unstarted--;
    }
}

/* The run time of 'job' in trial 'index'.  The first trial uses the median.  The others come in
 * pairs that mirror each other around it. */
static usec_t
draw(const struct forecast_job *job, size_t index)
{
    if (!job->spread || index == OPTIMISTIC_TRIAL) {
        return job->spread ? job->spread->optimistic : USEC_NEVER;
    }
    size_t step = index % 2 ? (index + 1) / 2 : RUNTIME_STRATA - index / 2;
    size_t stratum = (RUNTIME_STRATA / 2 + step * job->stride) % RUNTIME_STRATA;
    return job->spread->strata[stratum];
}

static void
note_busy_trees(struct forecast *forecast)
{
    VEC_FOR_EACH (job, &forecast->jobs) {
        if (simulator_job_will_end(&job->simulated)) {
            table_put(&forecast->busy_trees, NULL, entry_tree(job->entry), job);
        }
    }
}

/* Sets each job's 'start', and returns the work that the trial took. */
static uint64_t
run_trial(struct forecast *forecast, size_t index)
{
    static const struct simulator_listener listener = {.started = on_started};
    usec_t now = forecast->request->now;
    struct simulator *simulator = simulator_create(forecast->sched, now, &listener, forecast);
    VEC_FOR_EACH (job, &forecast->jobs) {
        job->simulated = (struct simulator_job){.runtime = draw(job, index)};
        job->start = USEC_NEVER;
        simulator_submit(simulator, &job->simulated, &job->entry->workload);
    }
    forecast->n_unstarted = forecast->n_wanted;
    while (now - forecast->request->now <= HORIZON) {
        simulator_advance(simulator, now);
        simulator_decide(simulator);
        if (!forecast->n_unstarted || simulator_is_idle(simulator) ||
            simulator_work(simulator) >= forecast->max_trial_work) {
            break;
        }
        now = simulator_next_event(simulator);
    }
    if (!index) {
        note_busy_trees(forecast);
    }
    uint64_t work = simulator_work(simulator);
    simulator_destroy(simulator);
    return work;
}

/* Inserts each wanted job's start from trial 'index' into its sorted 'starts'. */
static void
record_starts(struct forecast *forecast, size_t index)
{
    usec_t *starts = forecast->starts;
    VEC_FOR_EACH (job, &forecast->jobs) {
        if (job->wanted) {
            size_t slot = index;
            for (; slot && starts[slot - 1] > job->start; slot--) {
                starts[slot] = starts[slot - 1];
            }
            starts[slot] = job->start;
            starts += forecast->n_trials;
        }
    }
}

static void
run_all_trials(struct forecast *forecast)
{
    uint64_t target = TARGET_WORK;
    forecast->max_trial_work = MAX_TRIAL_WORK;
    if (forecast->request->budget) {
        uint64_t budget = (uint64_t) forecast->request->budget * WORK_PER_USEC;
        size_t fewest = (forecast->varies ? MIN_TRIALS : 1U) + forecast->optimistic;
        forecast->max_trial_work = MIN(MAX_TRIAL_WORK, budget / fewest);
        target = MIN(TARGET_WORK, budget / 2);
    }
    size_t affordable = target / run_trial(forecast, 0);
    forecast->n_trials =
        forecast->varies ? MIN(MAX(affordable, MIN_TRIALS) | 1, RUNTIME_STRATA) : 1;
    forecast->starts = xcalloc(forecast->n_wanted, forecast->n_trials * sizeof *forecast->starts);
    record_starts(forecast, 0);
    for (size_t i = 1; i < forecast->n_trials; i++) {
        run_trial(forecast, i);
        record_starts(forecast, i);
    }
    if (forecast->optimistic) {
        run_trial(forecast, OPTIMISTIC_TRIAL);
    }
}

/* Why the scheduler does not even try 'entry' until somebody acts; or NULL. */
static const char *
why_not_tried(const struct sched_entry *entry)
{
    enum inadmissible_reason inadmissible = entry->shape->request->inadmissible;
    return entry->workload.held                                  ? "It is held back for now"
           : inadmissible == INADMISSIBLE_LOCAL_QUEUE_INACTIVE   ? "Its LocalQueue is inactive"
           : inadmissible == INADMISSIBLE_CLUSTER_QUEUE_INACTIVE ? "Its ClusterQueue is inactive"
                                                                 : NULL;
}

static struct estimate
explain_no_start(const struct forecast *forecast, struct feasibility **feasibility,
                 const struct sched_entry *entry)
{
    if (why_not_tried(entry)) {
        return (struct estimate){.message = why_not_tried(entry)};
    }
    if (!*feasibility) {
        *feasibility = feasibility_create(forecast->sched, forecast->request->now);
    }
    atom_t reason = feasibility_check(*feasibility, &entry->workload);
    if (reason) {
        return (struct estimate){.state = ESTIMATE_NEVER, .message = reason};
    }
    return (struct estimate){
        .message = table_find(&forecast->busy_trees, NULL, entry_tree(entry))
                       ? "It starts later than the forecast reaches"
                       : "It waits for jobs that can never start, or that have no time limit, no "
                         "expected run time and no like jobs that have finished",
    };
}

static void
report(const struct forecast *forecast)
{
    const struct forecast_request *request = forecast->request;
    size_t n = forecast->n_trials, tail = n / 10;
    const usec_t *starts = forecast->starts;
    struct feasibility *feasibility = NULL;
    VEC_FOR_EACH (job, &forecast->jobs) {
        if (job->wanted) {
            struct estimate estimate = {ESTIMATE_KNOWN, starts[n / 2], starts[tail],
                                        MIN(starts[n - 1 - tail], request->now + HORIZON), NULL};
            if (estimate.start == USEC_NEVER) {
                estimate = explain_no_start(forecast, &feasibility, job->entry);
            } else if (forecast->optimistic) {
                estimate.earliest = MIN(estimate.earliest, job->start);
            }
            request->visit(request->aux, job->entry, &estimate);
            starts += n;
        }
    }
    feasibility_destroy(feasibility);
}

void
forecast_run(struct sched *sched, const struct forecast_request *request)
{
    struct forecast forecast = {.sched = sched, .request = request, .owner = rc_new(0)};
    sched_refresh(sched);
    list_jobs(&forecast);
    if (forecast.n_wanted) {
        run_all_trials(&forecast);
        report(&forecast);
    }
    VEC_DESTROY(&forecast.jobs);
    free(forecast.starts);
    table_destroy(&forecast.spreads);
    table_destroy(&forecast.busy_trees);
    rc_unref(forecast.owner);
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
