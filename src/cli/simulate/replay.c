#include "replay.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "usher/base/clock.h"
#include "usher/forecast/feasibility.h"
#include "usher/model/names.h"
#include "usher/sched/view.h"

/* Low enough that adding the longest run time cannot overflow. */
#define END_OF_TIME (USEC_NEVER / 2)

/* Each turn of a Budget's period is an event, for ever.  So once nothing runs, the simulation ends
 * at this time after the last submission. */
#define MAX_IDLE_TIME (USEC_DAY * 365 * 10)

#define PROGRESS_DELAY USEC_SECOND
#define PROGRESS_INTERVAL (200 * USEC_MS)

struct replay_state {
    struct replay *replay;
    struct simulator *simulator;
    struct feasibility *feasibility;
    size_t n_submitted, n_running;
    struct table n_live; /* Jobs that wait or run, by (NULL, user). */
    usec_t last_queued;
    policy_vec uncreated; /* The policies that are yet to be created, the last first. */

    struct runtimes *runtimes; /* Of the jobs that have finished so far. */
    struct accuracy *accuracy;
    size_t n_waited;
    struct table n_jobs;      /* By (NULL, LocalQueue). */
    struct table to_estimate; /* The results that need an estimate now, by (NULL, entry). */
    usec_t now;

    usec_t progress_due; /* On the monotonic clock. */
    bool progress_shown;
};

/* Adds 'delta' to the count for 'key', and returns the result. */
static uintptr_t
count_add(struct table *counts, const void *key, int delta)
{
    uintptr_t n = (uintptr_t) table_find(counts, NULL, key) + (uintptr_t) delta;
    if (n) {
        table_put(counts, NULL, key, table_number(n));
    } else {
        table_remove(counts, NULL, key);
    }
    return n;
}

static void
on_started(void *state_, struct simulator_job *job, usec_t now)
{
    struct replay_state *state = state_;
    struct job_result *result = CONTAINER_OF(job, struct job_result, simulated);
    state->n_running++;
    result->wait += now - result->waiting_since;
    if (!result->first_start) {
        result->first_start = now;
        result->in_range =
            result->issued.made_at && accuracy_score(state->accuracy, &result->issued, now);
    }
}

static void
on_stopped(void *state_, struct simulator_job *job, usec_t now, bool evicted)
{
    struct replay_state *state = state_;
    struct replay *replay = state->replay;
    struct job_result *result = CONTAINER_OF(job, struct job_result, simulated);
    const struct sched_workload *workload = sched_workload(job->entry);
    VEC_PUSH(&replay->runs,
             (struct admitted_run){result, rc_ref(workload->admission), workload->admitted_at, now,
                                   evicted, job->evicted_for});
    replay->end = now;
    state->n_running--;
    if (evicted) {
        result->evictions++;
        result->waiting_since = now;
    } else {
        result->finished = now;
        replay->n_finished++;
        count_add(&state->n_live, workload->user, -1);
        if (replay->estimate_every) {
            runtimes_learn(state->runtimes, workload, now);
        }
    }
}

/* runtimes.h groups jobs by the stem of their name.  A trace's user predicts better, so it takes
 * the name's place, hashed to a number, which stemming leaves whole.  A job that others
 * wait for keeps its name. */
static atom_t
name_for_prediction(const struct trace_job *job)
{
    if (!job->user || job->is_awaited) {
        return atom_ref(job->name);
    }
    char number[32];
    snprintf(number, sizeof number, "%" PRIu64, hash_string(job->user, 0));
    return atom_new(number);
}

static void
leave_out(struct job_result *result, enum unfinished_cause cause, atom_t reason)
{
    result->unfinished = cause;
    result->never_reason = reason;
}

/* Whether the job's user has as many waiting jobs as 'policy' allows.  On a cluster, those that
 * were submitted at the same instant and can start would have started. */
static bool
is_at_pending_limit(struct replay_state *state, const struct queue_policy *policy, atom_t user)
{
    struct sched *sched = simulator_sched(state->simulator);
    int32_t limit = queue_policy_limits(policy, user)->pending;
    if (limit == LIMIT_UNSET || (intptr_t) table_find(&state->n_live, NULL, user) < limit ||
        sched_user_pending(sched, policy, user) < limit) {
        return false;
    }
    simulator_decide(state->simulator);
    return sched_user_pending(sched, policy, user) >= limit;
}

/* Why the webhook would refuse the job, or NULL. */
static atom_t
check_pending_limits(struct replay_state *state, const struct trace_job *job)
{
    policy_vec policies = {0};
    atom_t reason = NULL;
    sched_policies_over(simulator_sched(state->simulator), POLICY_QUEUE_POLICY,
                        job->queue->cluster_queue, &policies);
    for (size_t i = 0; !reason && i < policies.n; i++) {
        const struct queue_policy *policy = (const struct queue_policy *) policies.items[i];
        if (is_at_pending_limit(state, policy, job->user)) {
            reason = rc_printf(state->replay->owner,
                               "QueuePolicy %s limits user %s to %" PRId32 " pending job(s)",
                               policy->policy.meta.name, str_or(job->user, UNKNOWN_USER),
                               queue_policy_limits(policy, job->user)->pending);
        }
    }
    VEC_DESTROY(&policies);
    return reason;
}

/* A job that can never fit is not submitted, so that it blocks no queue. */
static void
submit(struct replay_state *state, struct job_result *result)
{
    const struct trace_job *job = result->job;
    const struct cluster_queue *queue =
        table_find(&state->replay->cluster->cluster_queues, NULL, job->queue->cluster_queue);
    if (queue && queue->max_runtime && job->limit > queue->max_runtime) {
        leave_out(result, UNFINISHED_NEVER_FITS,
                  rc_printf(state->replay->owner,
                            "its time limit exceeds " ANNOTATION_MAX_RUNTIME " of ClusterQueue %s",
                            queue->meta.name));
        return;
    }
    atom_t refusal = check_pending_limits(state, job);
    if (refusal) {
        leave_out(result, UNFINISHED_REFUSED, refusal);
        return;
    }
    char name[32];
    snprintf(name, sizeof name, "line-%d", job->line);
    state->last_queued = MAX(state->last_queued + 1, result->submitted);
    struct sched_workload workload = {
        .namespace = job->queue->meta.namespace,
        .name = atom_new(name),
        .job_name = name_for_prediction(job),
        .local_queue = job->queue->meta.name,
        .user = job->user,
        .rules = job->rules,
        .priority = job->priority,
        .queued_at = state->last_queued,
        .demand = job->demand,
        .time_limit = queue ? cluster_queue_time_limit(queue, job->limit) : job->limit,
        .expected_runtime = job->expected,
    };
    atom_t never = feasibility_check(state->feasibility, &workload, result->submitted);
    if (never) {
        leave_out(result, UNFINISHED_NEVER_FITS, rc_atom(state->replay->owner, never));
    } else {
        count_add(&state->n_live, job->user, 1);
        simulator_submit(state->simulator, &result->simulated, &workload);
    }
    atom_unref(workload.name);
    atom_unref(workload.job_name);
}

static void
on_estimate(void *state_, const struct sched_entry *entry, const struct estimate *estimate)
{
    struct replay_state *state = state_;
    struct job_result *result = table_find(&state->to_estimate, NULL, entry);
    if (result && estimate->state == ESTIMATE_KNOWN) {
        struct estimate corrected = *estimate;
        result->issued = accuracy_issue(state->accuracy, state->now, &corrected);
    }
}

static void
on_estimate_by_limits(void *state_, const struct sched_entry *entry,
                      const struct estimate *estimate)
{
    struct replay_state *state = state_;
    struct job_result *result = table_find(&state->to_estimate, NULL, entry);
    if (result) {
        result->start_by_limits = estimate->start;
    }
}

/* Estimates the starts of the jobs from index 'first' on, which have just arrived.  The forecast
 * sees only the scheduler and the finished jobs, and so nothing of the future. */
static void
estimate_arrivals(struct replay_state *state, size_t first)
{
    struct replay *replay = state->replay;
    struct forecast_request request = {.now = state->now,
                                       .queued_since = USEC_NEVER,
                                       .runtimes = state->runtimes,
                                       .visit = on_estimate,
                                       .aux = state};
    for (struct job_result *result = &replay->results[first];
         result < &replay->results[state->n_submitted]; result++) {
        const struct sched_entry *entry = result->simulated.entry;
        result->among_first =
            entry && count_add(&state->n_jobs, result->job->queue, 1) <= REPLAY_FIRST_JOBS;
        result->waited = entry && !result->first_start;
        result->sampled = result->waited && state->n_waited++ % replay->estimate_every == 0;
        if (result->sampled || (result->waited && result->among_first)) {
            table_put(&state->to_estimate, NULL, entry, result);
            request.queued_since = MIN(request.queued_since, sched_workload(entry)->queued_at);
        }
    }
    if (table_count(&state->to_estimate)) {
        forecast_run(simulator_sched(state->simulator), &request);
        request.runtimes = NULL;
        request.visit = on_estimate_by_limits;
        forecast_run(simulator_sched(state->simulator), &request);
        table_destroy(&state->to_estimate);
    }
}

static void
show_progress(struct replay_state *state)
{
    const struct replay *replay = state->replay;
    if (state->progress_due != USEC_NEVER && clock_monotonic() >= state->progress_due) {
        size_t n = replay->trace->jobs.n;
        fprintf(stderr, "\r%3zu%%  day %.0f, %zu of %zu jobs finished\033[K",
                100 * replay->n_finished / n,
                (double) (state->now - replay->begin) / (24 * USEC_HOUR), replay->n_finished, n);
        state->progress_shown = true;
        state->progress_due = clock_monotonic() + PROGRESS_INTERVAL;
    }
}

static usec_t
next_arrival(const struct replay_state *state)
{
    const struct replay *replay = state->replay;
    return state->n_submitted < replay->trace->jobs.n
               ? replay->results[state->n_submitted].submitted
               : USEC_NEVER;
}

static int
compare_creations(const void *a, const void *b)
{
    return COMPARE((*(const struct policy *const *) b)->meta.created,
                   (*(const struct policy *const *) a)->meta.created);
}

/* What a Reservation, or a Budget with no period, does depends on when it is made.  So those wait
 * for their creationTimestamp, if they have one.  All other policies hold throughout. */
static void
withhold_later_policies(struct replay_state *state)
{
    VEC_FOR_EACH (item, &state->replay->cluster->policies) {
        const struct policy *policy = *item;
        bool is_dated = policy->kind == POLICY_BUDGET
                            ? ((const struct budget *) policy)->period == PERIOD_NONE
                            : policy->kind == POLICY_RESERVATION;
        if (is_dated && policy->meta.created > state->replay->begin) {
            sched_set_policy(simulator_sched(state->simulator), policy->kind, policy->meta.name,
                             NULL);
            VEC_PUSH(&state->uncreated, policy);
        }
    }
    VEC_SORT(&state->uncreated, compare_creations);
}

static usec_t
next_creation(const struct replay_state *state)
{
    return state->uncreated.n ? state->uncreated.items[state->uncreated.n - 1]->meta.created
                              : USEC_NEVER;
}

/* The clock moves first, so that a new Budget counts from now. */
static void
create_policies(struct replay_state *state)
{
    struct sched *sched = simulator_sched(state->simulator);
    while (next_creation(state) <= state->now) {
        const struct policy *policy = state->uncreated.items[--state->uncreated.n];
        sched_advance(sched, state->now);
        sched_set_policy(sched, policy->kind, policy->meta.name, policy);
    }
}

static void
play(struct replay_state *state)
{
    struct replay *replay = state->replay;
    struct sched *sched = simulator_sched(state->simulator);
    usec_t last_arrival = replay->results[replay->trace->jobs.n - 1].submitted;
    for (state->now = replay->begin;;) {
        size_t first = state->n_submitted;
        simulator_advance(state->simulator, state->now);
        create_policies(state);
        while (next_arrival(state) == state->now) {
            submit(state, &state->replay->results[state->n_submitted++]);
        }
        simulator_decide(state->simulator);
        if (state->replay->estimate_every) {
            estimate_arrivals(state, first);
        }
        show_progress(state);

        usec_t arrival = next_arrival(state), event = simulator_next_event(state->simulator);
        event = MIN(event, next_creation(state));
        usec_t last = state->n_running ? END_OF_TIME : last_arrival + MAX_IDLE_TIME;
        bool is_idle = !table_count(&state->n_live) ||
                       (simulator_is_idle(state->simulator) && !state->uncreated.n);
        if (arrival == USEC_NEVER && (is_idle || event > last)) {
            break;
        }
        usec_t next = MIN(arrival, event);
        budget_log_advance(&replay->budgets, sched, &replay->cluster->policies, state->now, next);
        state->now = next;
    }
    budget_log_finish(&replay->budgets, sched, &replay->cluster->policies, state->now);
}

static void
explain_unfinished(struct replay_state *state)
{
    struct replay *replay = state->replay;
    for (struct job_result *result = replay->results;
         result < replay->results + replay->trace->jobs.n; result++) {
        if (result->simulated.entry) {
            struct buf text = {0};
            sched_explain(simulator_sched(state->simulator), result->simulated.entry, state->now,
                          &text);
            leave_out(result, UNFINISHED_WAITING,
                      rc_atom(replay->owner, str_or(text.data, "the simulation ended first")));
            buf_destroy(&text);
        }
    }
}

static struct replay *
replay_create(const struct simulated_cluster *cluster, const struct trace *trace)
{
    struct replay *replay = xcalloc(1, sizeof *replay);
    usec_t first = trace->jobs.items[0].submit;
    replay->cluster = cluster;
    replay->trace = trace;
    replay->begin = replay->end = first + trace->shift;
    replay->owner = rc_new(0);
    replay->results = xcalloc(trace->jobs.n, sizeof *replay->results);
    for (size_t i = 0; i < trace->jobs.n; i++) {
        struct job_result *result = &replay->results[i];
        result->job = &trace->jobs.items[i];
        result->simulated.runtime = result->job->runtime;
        result->submitted = result->waiting_since = result->job->submit + trace->shift;
    }
    return replay;
}

struct replay *
replay_run(const struct simulated_cluster *cluster, const struct trace *trace,
           size_t estimate_every)
{
    static const struct simulator_listener listener = {.started = on_started,
                                                       .stopped = on_stopped};
    struct replay *replay = replay_create(cluster, trace);
    struct replay_state state = {
        .replay = replay,
        .feasibility = feasibility_create(cluster->sched, replay->begin),
        .runtimes = runtimes_create(),
        .accuracy = accuracy_create(),
        .progress_due = isatty(STDERR_FILENO) ? clock_monotonic() + PROGRESS_DELAY : USEC_NEVER,
    };
    state.simulator = simulator_create(cluster->sched, replay->begin, &listener, &state);
    replay->estimate_every = estimate_every;
    withhold_later_policies(&state);
    play(&state);
    explain_unfinished(&state);
    if (state.progress_shown) {
        fputs("\r\033[K", stderr);
    }
    simulator_destroy(state.simulator);
    feasibility_destroy(state.feasibility);
    runtimes_destroy(state.runtimes);
    accuracy_destroy(state.accuracy);
    table_destroy(&state.n_jobs);
    table_destroy(&state.n_live);
    VEC_DESTROY(&state.uncreated);
    return replay;
}

void
replay_destroy(struct replay *replay)
{
    if (replay) {
        VEC_FOR_EACH (run, &replay->runs) {
            rc_unref(run->admission);
        }
        VEC_DESTROY(&replay->runs);
        VEC_DESTROY(&replay->budgets.periods);
        free(replay->results);
        rc_unref(replay->owner);
        free(replay);
    }
}
