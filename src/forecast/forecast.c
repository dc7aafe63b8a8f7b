#include "usher/forecast/forecast.h"

#include "policy_wait.h"
#include "sched/objects.h"
#include "sched/quota/quota_request.h"
#include "sched/state/state.h"
#include "trial.h"
#include "usher/forecast/feasibility.h"

#define HORIZON (FORECAST_HORIZON_DAYS * (24 * USEC_HOUR))

/* In the units of simulator_work(): a trial stops after about a second, and the number of trials is
 * chosen so that all take about a fifth of a second. */
#define MAX_TRIAL_WORK 10000000
#define TARGET_WORK 2000000
#define MIN_TRIALS 3
#define WORK_PER_USEC 10

/* Nothing tells how long admission checks take.  A range allows this long for them. */
#define CHECKS_ALLOWANCE (15 * USEC_MINUTE)

/* What the trials have found for one wanted job, besides its starts. */
struct outcome {
    struct basis basis; /* From the first trial in which it started. */
    bool started;
    uint8_t n_needing_nodes; /* The trials in which it got quota, and then waited for a provider. */
    usec_t optimistic, pessimistic; /* Its starts in the extra trials, or 0. */
};

struct forecast {
    const struct forecast_request *request;
    struct trial_plan plan;
    size_t n_wanted;
    struct table spreads; /* The predictions for waiting workloads, by runtimes_class(). */
    struct table phrases; /* By the bits of a struct basis. */
    void *owner;
    bool varies; /* Some run time differs from trial to trial. */

    size_t n_trials;
    usec_t *starts;           /* 'n_trials' starts for each wanted job. */
    struct outcome *outcomes; /* One for each wanted job. */

    /* Where the first trial stopped, and the cohort trees that had such jobs left then. */
    usec_t reached;
    struct table trees_with_ends, trees_with_overdue_pods, trees_with_troubled_pods;
    struct table trees_awaiting_nodes;
    bool all_blocked; /* By waitForPodsReady.blockAdmission, for pods that are in trouble. */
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
    sched_list_entries(forecast->plan.sched, &entries);
    VEC_FOR_EACH (entry, &entries) {
        const struct sched_workload *workload = &(*entry)->workload;
        uint64_t hash = hash_string(workload->name, hash_string(workload->namespace, 0));
        struct trial_job job = {.entry = *entry};
        job.spread = forecast->request->runtimes ? predict(forecast, workload) : NULL;
        forecast->varies |=
            job.spread && job.spread->strata[0] != job.spread->strata[RUNTIME_STRATA - 1];
        job.stride = (uint8_t) (1 + (hash >> 24) % (RUNTIME_STRATA - 1));
        job.wanted = (*entry)->shape && workload->queued_at >= forecast->request->queued_since;
        job.awaited = job.wanted;
        forecast->n_wanted += job.wanted;
        VEC_PUSH(&forecast->plan.jobs, job);
    }
    VEC_DESTROY(&entries);
}

static void
note_jobs_left(struct forecast *forecast)
{
    forecast->reached = forecast->plan.reached;
    VEC_FOR_EACH (job, &forecast->plan.jobs) {
        if (simulator_job_will_end(&job->simulated)) {
            table_put(&forecast->trees_with_ends, NULL, entry_tree(job->entry), job);
        } else if (job->awaits_nodes) {
            table_put(&forecast->trees_awaiting_nodes, NULL, entry_tree(job->entry), job);
        } else if (job->entry->workload.stops_by == USEC_NEVER) {
            table_put(&forecast->trees_with_overdue_pods, NULL, entry_tree(job->entry), job);
        } else if (job->simulated.entry && job->entry->workload.pods_troubled) {
            table_put(&forecast->trees_with_troubled_pods, NULL, entry_tree(job->entry), job);
            forecast->all_blocked |=
                forecast->plan.sched->policy->block_admission && !job->entry->workload.pods_ready;
        }
    }
}

/* Adds the result of trial 'index' to the wanted jobs' outcomes and sorted starts. */
static void
record_trial(struct forecast *forecast, size_t index)
{
    usec_t *starts = forecast->starts;
    struct outcome *outcome = forecast->outcomes;
    VEC_FOR_EACH (job, &forecast->plan.jobs) {
        if (!job->wanted) {
            continue;
        }
        if (index >= TRIAL_PESSIMISTIC) {
            usec_t start = job->awaited ? job->start : 0;
            *(index == TRIAL_OPTIMISTIC ? &outcome->optimistic : &outcome->pessimistic) = start;
        } else {
            size_t slot = index;
            for (; slot && starts[slot - 1] > job->start; slot--) {
                starts[slot] = starts[slot - 1];
            }
            starts[slot] = job->start;
            if (!outcome->started && job->start != USEC_NEVER) {
                *outcome = (struct outcome){.basis = job->basis, .started = true};
            }
        }
        outcome->n_needing_nodes += job->needs_nodes;
        starts += forecast->n_trials;
        outcome++;
    }
}

static void
run_and_record(struct forecast *forecast, size_t index)
{
    trial_run(&forecast->plan, index);
    record_trial(forecast, index);
}

/* The extra trials only widen ranges, so they await only the jobs whose start is known and not now.
 * Returns whether there are any. */
static bool
await_known_starts(struct forecast *forecast)
{
    bool any = false;
    const usec_t *starts = forecast->starts;
    VEC_FOR_EACH (job, &forecast->plan.jobs) {
        if (job->wanted) {
            usec_t median = starts[forecast->n_trials / 2];
            job->awaited = median != USEC_NEVER && median > forecast->plan.now;
            any |= job->awaited;
            starts += forecast->n_trials;
        }
    }
    return any;
}

static void
run_all_trials(struct forecast *forecast)
{
    struct trial_plan *plan = &forecast->plan;
    uint64_t target = TARGET_WORK;
    plan->max_work = MAX_TRIAL_WORK;
    if (forecast->request->budget) {
        uint64_t budget = (uint64_t) forecast->request->budget * WORK_PER_USEC;
        size_t fewest = (forecast->varies ? MIN_TRIALS : 1U) + N_EXTRA_TRIALS;
        plan->max_work = MIN(MAX_TRIAL_WORK, budget / fewest);
        target = MIN(TARGET_WORK, budget / 2);
    }
    size_t affordable = target / trial_run(plan, 0);
    note_jobs_left(forecast);
    forecast->n_trials =
        forecast->varies ? MIN(MAX(affordable, MIN_TRIALS) | 1, RUNTIME_STRATA) : 1;
    forecast->starts = xcalloc(forecast->n_wanted, forecast->n_trials * sizeof *forecast->starts);
    forecast->outcomes = xcalloc(forecast->n_wanted, sizeof *forecast->outcomes);
    record_trial(forecast, 0);
    for (size_t i = 1; i < forecast->n_trials; i++) {
        run_and_record(forecast, i);
    }
    if (forecast->request->runtimes && await_known_starts(forecast)) {
        run_and_record(forecast, TRIAL_OPTIMISTIC);
        run_and_record(forecast, TRIAL_PESSIMISTIC);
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
                 const struct trial_job *job)
{
    const struct sched_entry *entry = job->entry;
    if (why_not_tried(entry)) {
        return (struct estimate){.message = why_not_tried(entry)};
    }
    if (!*feasibility) {
        *feasibility = feasibility_create(forecast->plan.sched, forecast->request->now);
    }
    atom_t reason = feasibility_check(*feasibility, &entry->workload, forecast->plan.now);
    if (reason) {
        return (struct estimate){.state = ESTIMATE_NEVER, .message = reason};
    }
    struct estimate final;
    if (policy_wait_is_final(forecast->plan.sched, entry, forecast->owner, &final)) {
        return final;
    }
    if (job->policy_wait) {
        return *job->policy_wait;
    }
    if (table_find(&forecast->trees_with_ends, NULL, entry_tree(entry))) {
        return (struct estimate){.earliest = forecast->reached,
                                 .message = "It starts later than the forecast reaches"};
    }
    if (table_find(&forecast->trees_awaiting_nodes, NULL, entry_tree(entry))) {
        return (struct estimate){
            .earliest = policy_wait_not_before(forecast->plan.sched, entry),
            .message =
                "It waits for jobs with no known end, and some must first get nodes from a provider"};
    }
    if (table_find(&forecast->trees_with_overdue_pods, NULL, entry_tree(entry))) {
        return (struct estimate){.message =
                                     "It waits for jobs with no known end, and some have pods that "
                                     "should have ended by now"};
    }
    if (forecast->all_blocked ||
        table_find(&forecast->trees_with_troubled_pods, NULL, entry_tree(entry))) {
        return (struct estimate){
            .message = "It waits for jobs with no known end, and some have pods that cannot run"};
    }
    return (struct estimate){
        .earliest = policy_wait_not_before(forecast->plan.sched, entry),
        .message = "It waits for jobs that can never start, or that have no time limit, no "
                   "expected run time and too few like jobs that have finished",
    };
}

/* Workloads with the same basis share one phrase. */
static const char *
describe(struct forecast *forecast, struct basis basis)
{
    const void *key = table_number(hash_bytes(&basis, sizeof basis, 0));
    const char *phrase = table_find(&forecast->phrases, NULL, key);
    if (!phrase) {
        struct buf text = {0};
        basis_describe(basis, &text);
        phrase = rc_adopt_string(forecast->owner, buf_steal(&text));
        table_put(&forecast->phrases, NULL, key, phrase);
    }
    return phrase;
}

/* 'quota' is the estimate of when a job gets its quota. */
static struct estimate
estimate_before_nodes(const struct forecast *forecast, const struct estimate *quota,
                      const struct outcome *outcome)
{
    return (struct estimate){
        .quota_at = quota->rough ? 0 : quota->start,
        .message =
            outcome->n_needing_nodes < forecast->n_trials
                ? "Once it has quota it may wait for a provider's nodes, which take an unknown time"
                : "Once it has quota it waits for a provider's nodes, which take an unknown time",
    };
}

/* For a job that started in at least half of the trials. */
static struct estimate
estimate_start(struct forecast *forecast, const usec_t *starts, const struct outcome *outcome)
{
    size_t n = forecast->n_trials, tail = n / 10;
    usec_t now = forecast->plan.now;
    struct estimate estimate = {
        .state = ESTIMATE_KNOWN,
        .start = starts[n / 2],
        .earliest = outcome->optimistic ? MIN(starts[tail], outcome->optimistic) : starts[tail],
        .latest = MIN(MAX(starts[n - 1 - tail], outcome->pessimistic), forecast->plan.horizon),
        .message = describe(forecast, outcome->basis),
        .footing = basis_footing(outcome->basis),
    };
    if (outcome->basis.flags & BASIS_CHECKS) {
        if (estimate.start == now && !outcome->n_needing_nodes) {
            return (struct estimate){
                .message = "It can have quota now, but then waits for admission checks, "
                           "which take an unknown time"};
        }
        estimate.latest += CHECKS_ALLOWANCE;
    }
    estimate.rough =
        estimate.footing == FOOTING_GUESS &&
        (double) (estimate.latest - now) > ROUGH_FACTOR * (double) (estimate.start - now);
    return outcome->n_needing_nodes ? estimate_before_nodes(forecast, &estimate, outcome)
                                    : estimate;
}

static void
report(struct forecast *forecast)
{
    const struct forecast_request *request = forecast->request;
    const usec_t *starts = forecast->starts;
    const struct outcome *outcome = forecast->outcomes;
    struct feasibility *feasibility = NULL;
    VEC_FOR_EACH (job, &forecast->plan.jobs) {
        if (job->wanted) {
            struct estimate estimate = starts[forecast->n_trials / 2] == USEC_NEVER
                                           ? explain_no_start(forecast, &feasibility, job)
                                           : estimate_start(forecast, starts, outcome);
            request->visit(request->aux, job->entry, &estimate);
            starts += forecast->n_trials;
            outcome++;
        }
    }
    feasibility_destroy(feasibility);
}

void
forecast_run(struct sched *sched, const struct forecast_request *request)
{
    struct forecast forecast = {
        .request = request,
        .plan = {.sched = sched, .now = request->now, .horizon = request->now + HORIZON},
        .owner = rc_new(0),
    };
    forecast.plan.owner = forecast.owner;
    forecast.plan.awaits_nodes = request->awaits_nodes;
    sched_refresh(sched);
    list_jobs(&forecast);
    if (forecast.n_wanted) {
        run_all_trials(&forecast);
        report(&forecast);
    }
    VEC_DESTROY(&forecast.plan.jobs);
    free(forecast.starts);
    free(forecast.outcomes);
    table_destroy(&forecast.spreads);
    table_destroy(&forecast.phrases);
    table_destroy(&forecast.trees_with_ends);
    table_destroy(&forecast.trees_with_overdue_pods);
    table_destroy(&forecast.trees_with_troubled_pods);
    table_destroy(&forecast.trees_awaiting_nodes);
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
