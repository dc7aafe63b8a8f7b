#include "replay.h"

#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

#include "usher/base/clock.h"
#include "usher/forecast/feasibility.h"
#include "usher/model/names.h"
#include "usher/sched/view.h"

/* The time 0 means "not set", so a trace that counts from there begins on 1 January 2024. */
#define ORIGIN (INT64_C(1704067200) * USEC_SECOND)
#define MAX_RELATIVE_TIME (ORIGIN / 4)

/* Low enough that adding the longest run time cannot overflow. */
#define END_OF_TIME (USEC_NEVER / 2)

#define PROGRESS_DELAY USEC_SECOND
#define PROGRESS_INTERVAL (200 * USEC_MS)

struct replay_state {
    struct replay *replay;
    struct simulator *simulator;
    struct feasibility *feasibility;
    size_t n_submitted;
    usec_t last_queued;

    struct runtimes *runtimes; /* Of the jobs that have finished so far. */
    struct accuracy *accuracy;
    size_t n_waited;
    struct table n_jobs;      /* By (NULL, LocalQueue). */
    struct table to_estimate; /* The results that need an estimate now, by (NULL, entry). */
    usec_t now;

    usec_t progress_due; /* On the monotonic clock. */
    bool progress_shown;
};

static void
on_started(void *state_, struct simulator_job *job, usec_t now)
{
    struct replay_state *state = state_;
    struct job_result *result = CONTAINER_OF(job, struct job_result, simulated);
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
    VEC_PUSH(&replay->runs, (struct admitted_run){result, rc_ref(workload->admission),
                                                  workload->admitted_at, now, evicted});
    replay->end = now;
    if (evicted) {
        result->evictions++;
        result->waiting_since = now;
    } else {
        result->finished = now;
        replay->n_finished++;
        if (replay->estimate_every) {
            runtimes_learn(state->runtimes, workload, now);
        }
    }
}

/* runtimes.h groups jobs by the stem of their name.  A trace's user predicts better, so it takes
 * the name's place, hashed to a number, which stemming leaves whole. */
static atom_t
name_for_prediction(const struct trace_job *job)
{
    if (!job->user) {
        return atom_ref(job->name);
    }
    char number[32];
    snprintf(number, sizeof number, "%" PRIu64, hash_string(job->user, 0));
    return atom_new(number);
}

/* A job that can never fit is not submitted, so that it blocks no queue. */
static void
submit(struct replay_state *state, struct job_result *result)
{
    const struct trace_job *job = result->job;
    const struct cluster_queue *queue =
        table_find(&state->replay->cluster->cluster_queues, NULL, job->queue->cluster_queue);
    if (queue && queue->max_runtime && job->limit > queue->max_runtime) {
        result->never_reason =
            rc_printf(state->replay->owner,
                      "its time limit exceeds " ANNOTATION_MAX_RUNTIME " of ClusterQueue %s",
                      queue->meta.name);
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
        .priority = job->priority,
        .queued_at = state->last_queued,
        .demand = job->demand,
        .time_limit = queue ? cluster_queue_time_limit(queue, job->limit) : job->limit,
        .expected_runtime = job->expected,
    };
    result->never_reason =
        rc_atom(state->replay->owner, feasibility_check(state->feasibility, &workload));
    if (!result->never_reason) {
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

/* Returns how many jobs 'queue' has had, with this one. */
static uintptr_t
count_job(struct replay_state *state, const struct local_queue *queue)
{
    uintptr_t n = (uintptr_t) table_find(&state->n_jobs, NULL, queue) + 1;
    table_put(&state->n_jobs, NULL, queue, table_number(n));
    return n;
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
        result->among_first = entry && count_job(state, result->job->queue) <= REPLAY_FIRST_JOBS;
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

static void
play(struct replay_state *state)
{
    for (state->now = state->replay->begin;;) {
        size_t first = state->n_submitted;
        simulator_advance(state->simulator, state->now);
        while (next_arrival(state) == state->now) {
            submit(state, &state->replay->results[state->n_submitted++]);
        }
        simulator_decide(state->simulator);
        if (state->replay->estimate_every) {
            estimate_arrivals(state, first);
        }
        show_progress(state);

        usec_t arrival = next_arrival(state), event = simulator_next_event(state->simulator);
        if (arrival == USEC_NEVER && (simulator_is_idle(state->simulator) || event > END_OF_TIME)) {
            return;
        }
        state->now = MIN(arrival, event);
    }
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
            result->never_reason =
                rc_atom(replay->owner, str_or(text.data, "the simulation ended first"));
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
    replay->shift = first < MAX_RELATIVE_TIME ? ORIGIN : 0;
    replay->begin = replay->end = first + replay->shift;
    replay->owner = rc_new(0);
    replay->results = xcalloc(trace->jobs.n, sizeof *replay->results);
    for (size_t i = 0; i < trace->jobs.n; i++) {
        struct job_result *result = &replay->results[i];
        result->job = &trace->jobs.items[i];
        result->simulated.runtime = result->job->runtime;
        result->submitted = result->waiting_since = result->job->submit + replay->shift;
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
        free(replay->results);
        rc_unref(replay->owner);
        free(replay);
    }
}
