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
#define LATEST_COUNT (ORIGIN / 4)

/* Leaves room for one more of the longest run. */
#define END_OF_TIME (USEC_NEVER / 2)

#define PROGRESS_DELAY USEC_SECOND
#define PROGRESS_INTERVAL (200 * USEC_MS)

struct game {
    struct replay *replay;
    struct simulator *simulator;
    struct feasibility *feasibility;
    size_t n_submitted;
    usec_t last_queued;

    struct runtimes *runtimes; /* Of the jobs that have finished so far. */
    struct accuracy *accuracy;
    size_t n_waited;
    struct table asking; /* The fates that want an estimate now, by (NULL, entry). */
    usec_t now;

    usec_t progress_due; /* On the monotonic clock. */
    bool progress_shown;
};

static void
on_started(void *game_, struct simulator_job *job, usec_t now)
{
    struct game *game = game_;
    struct fate *fate = CONTAINER_OF(job, struct fate, simulator);
    fate->wait += now - fate->waiting_since;
    if (!fate->first_start) {
        fate->first_start = now;
        fate->in_range =
            fate->promise.made_at && accuracy_score(game->accuracy, &fate->promise, now);
    }
}

static void
on_stopped(void *game_, struct simulator_job *job, usec_t now, bool evicted)
{
    struct game *game = game_;
    struct replay *replay = game->replay;
    struct fate *fate = CONTAINER_OF(job, struct fate, simulator);
    const struct sched_workload *workload = sched_workload(job->entry);
    VEC_PUSH(&replay->stints, (struct stint){fate, rc_ref(workload->admission),
                                             workload->admitted_at, now, evicted});
    replay->end = now;
    if (evicted) {
        fate->evictions++;
        fate->waiting_since = now;
    } else {
        fate->finished = now;
        replay->n_finished++;
        if (replay->estimate_every) {
            runtimes_learn(game->runtimes, workload, now);
        }
    }
}

/* Jobs count as alike by the stem of their name.  A trace's user says more, and as a number it is
 * all stem. */
static atom_t
likeness(const struct trace_job *job)
{
    if (!job->user) {
        return atom_ref(job->name);
    }
    char number[32];
    snprintf(number, sizeof number, "%" PRIu64, hash_string(job->user, 0));
    return atom_new(number);
}

/* A job that can never fit stays out, so that it blocks no queue. */
static void
submit(struct game *game, struct fate *fate)
{
    const struct trace_job *job = fate->job;
    const struct cluster_queue *queue =
        table_find(&game->replay->setting->cluster_queues, NULL, job->queue->cluster_queue);
    if (queue && queue->max_runtime && job->limit > queue->max_runtime) {
        fate->never =
            rc_printf(game->replay->parts,
                      "its time limit exceeds " ANNOTATION_MAX_RUNTIME " of ClusterQueue %s",
                      queue->meta.name);
        return;
    }
    char name[32];
    snprintf(name, sizeof name, "line-%d", job->line);
    game->last_queued = MAX(game->last_queued + 1, fate->submitted);
    struct sched_workload workload = {
        .namespace = job->queue->meta.namespace,
        .name = atom_new(name),
        .job_name = likeness(job),
        .local_queue = job->queue->meta.name,
        .priority = job->priority,
        .queued_at = game->last_queued,
        .demand = job->demand,
        .time_limit = queue ? cluster_queue_time_limit(queue, job->limit) : job->limit,
        .expected_runtime = job->expected,
    };
    fate->never = rc_atom(game->replay->parts, feasibility_check(game->feasibility, &workload));
    if (!fate->never) {
        simulator_submit(game->simulator, &fate->simulator, &workload);
    }
    atom_unref(workload.name);
    atom_unref(workload.job_name);
}

static void
on_estimate(void *game_, const struct sched_entry *entry, const struct estimate *estimate)
{
    struct game *game = game_;
    struct fate *fate = table_find(&game->asking, NULL, entry);
    if (fate && estimate->state == ESTIMATE_KNOWN) {
        struct estimate corrected = *estimate;
        fate->promise = accuracy_promise(game->accuracy, game->now, &corrected);
    }
}

static void
on_estimate_by_limits(void *game_, const struct sched_entry *entry, const struct estimate *estimate)
{
    struct game *game = game_;
    struct fate *fate = table_find(&game->asking, NULL, entry);
    if (fate) {
        fate->start_by_limits = estimate->start;
    }
}

/* For the jobs from 'first' on, which have just come.  The forecast sees the scheduler and what has
 * finished, and so nothing of the future. */
static void
estimate_arrivals(struct game *game, size_t first)
{
    struct replay *replay = game->replay;
    struct forecast_request request = {game->now, USEC_NEVER, game->runtimes, on_estimate, game};
    for (struct fate *fate = &replay->fates[first]; fate < &replay->fates[game->n_submitted];
         fate++) {
        const struct sched_entry *entry = fate->simulator.entry;
        if (entry && !fate->first_start && game->n_waited++ % replay->estimate_every == 0) {
            fate->asked = true;
            table_put(&game->asking, NULL, entry, fate);
            request.queued_since = MIN(request.queued_since, sched_workload(entry)->queued_at);
        }
    }
    if (table_count(&game->asking)) {
        forecast_run(simulator_sched(game->simulator), &request);
        request.runtimes = NULL;
        request.visit = on_estimate_by_limits;
        forecast_run(simulator_sched(game->simulator), &request);
        table_destroy(&game->asking);
    }
}

static void
show_progress(struct game *game)
{
    const struct replay *replay = game->replay;
    if (game->progress_due != USEC_NEVER && clock_monotonic() >= game->progress_due) {
        size_t n = replay->trace->jobs.n;
        fprintf(stderr, "\r%3zu%%  day %.0f, %zu of %zu jobs finished\033[K",
                100 * replay->n_finished / n,
                (double) (game->now - replay->begin) / (24 * USEC_HOUR), replay->n_finished, n);
        game->progress_shown = true;
        game->progress_due = clock_monotonic() + PROGRESS_INTERVAL;
    }
}

static usec_t
next_arrival(const struct game *game)
{
    const struct replay *replay = game->replay;
    return game->n_submitted < replay->trace->jobs.n ? replay->fates[game->n_submitted].submitted
                                                     : USEC_NEVER;
}

static void
play(struct game *game)
{
    for (game->now = game->replay->begin;;) {
        size_t first = game->n_submitted;
        simulator_advance(game->simulator, game->now);
        while (next_arrival(game) == game->now) {
            submit(game, &game->replay->fates[game->n_submitted++]);
        }
        simulator_decide(game->simulator);
        if (game->replay->estimate_every) {
            estimate_arrivals(game, first);
        }
        show_progress(game);

        usec_t arrival = next_arrival(game), event = simulator_next_event(game->simulator);
        if (arrival == USEC_NEVER && (simulator_is_idle(game->simulator) || event > END_OF_TIME)) {
            return;
        }
        game->now = MIN(arrival, event);
    }
}

static void
explain_leftovers(struct game *game)
{
    struct replay *replay = game->replay;
    for (struct fate *fate = replay->fates; fate < replay->fates + replay->trace->jobs.n; fate++) {
        if (fate->simulator.entry) {
            struct buf text = {0};
            sched_explain(simulator_sched(game->simulator), fate->simulator.entry, game->now,
                          &text);
            fate->never = rc_atom(replay->parts, str_or(text.data, "the simulation ended first"));
            buf_destroy(&text);
        }
    }
}

static struct replay *
replay_create(const struct setting *setting, const struct trace *trace)
{
    struct replay *replay = xcalloc(1, sizeof *replay);
    usec_t first = trace->jobs.items[0].submit;
    replay->setting = setting;
    replay->trace = trace;
    replay->shift = first < LATEST_COUNT ? ORIGIN : 0;
    replay->begin = replay->end = first + replay->shift;
    replay->parts = rc_new(0);
    replay->fates = xcalloc(trace->jobs.n, sizeof *replay->fates);
    for (size_t i = 0; i < trace->jobs.n; i++) {
        struct fate *fate = &replay->fates[i];
        fate->job = &trace->jobs.items[i];
        fate->simulator.runtime = fate->job->runtime;
        fate->submitted = fate->waiting_since = fate->job->submit + replay->shift;
    }
    return replay;
}

struct replay *
replay_run(const struct setting *setting, const struct trace *trace, size_t estimate_every)
{
    static const struct simulator_listener listener = {on_started, on_stopped};
    struct replay *replay = replay_create(setting, trace);
    struct game game = {
        .replay = replay,
        .feasibility = feasibility_create(setting->sched, replay->begin),
        .runtimes = runtimes_create(),
        .accuracy = accuracy_create(),
        .progress_due = isatty(STDERR_FILENO) ? clock_monotonic() + PROGRESS_DELAY : USEC_NEVER,
    };
    game.simulator = simulator_create(setting->sched, replay->begin, &listener, &game);
    replay->estimate_every = estimate_every;
    play(&game);
    explain_leftovers(&game);
    if (game.progress_shown) {
        fputs("\r\033[K", stderr);
    }
    simulator_destroy(game.simulator);
    feasibility_destroy(game.feasibility);
    runtimes_destroy(game.runtimes);
    accuracy_destroy(game.accuracy);
    return replay;
}

void
replay_destroy(struct replay *replay)
{
    if (replay) {
        VEC_FOR_EACH (stint, &replay->stints) {
            rc_unref(stint->admission);
        }
        VEC_DESTROY(&replay->stints);
        free(replay->fates);
        rc_unref(replay->parts);
        free(replay);
    }
}
