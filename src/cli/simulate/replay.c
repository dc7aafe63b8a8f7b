#include "replay.h"

#include <stdio.h>
#include <unistd.h>

#include "usher/base/clock.h"
#include "usher/sched/gauge.h"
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
    struct player *player;
    struct gauge *gauge;
    size_t n_submitted;
    usec_t last_queued;
    usec_t progress_due; /* On the monotonic clock. */
    bool progress_shown;
};

static void
on_started(void *game UNUSED, struct player_job *job, usec_t now)
{
    struct fate *fate = CONTAINER_OF(job, struct fate, player);
    fate->wait += now - fate->waiting_since;
    if (!fate->first_start) {
        fate->first_start = now;
    }
}

static void
on_stopped(void *game_, struct player_job *job, usec_t now, bool evicted)
{
    struct game *game = game_;
    struct replay *replay = game->replay;
    struct fate *fate = CONTAINER_OF(job, struct fate, player);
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
    }
}

/* A job that can never fit stays out, so that it blocks no queue. */
static void
submit(struct game *game, struct fate *fate)
{
    const struct trace_job *job = fate->job;
    char name[32];
    snprintf(name, sizeof name, "line-%d", job->line);
    game->last_queued = MAX(game->last_queued + 1, fate->submitted);
    struct sched_workload workload = {
        .namespace = job->queue->meta.namespace,
        .name = atom_new(name),
        .job_name = job->name,
        .local_queue = job->queue->meta.name,
        .priority = job->priority,
        .queued_at = game->last_queued,
        .demand = job->demand,
        .time_limit = job->limit,
        .expected_runtime = job->expected,
    };
    fate->never = rc_atom(game->replay->parts, gauge_check(game->gauge, &workload));
    if (!fate->never) {
        player_submit(game->player, &fate->player, &workload);
    }
    atom_unref(workload.name);
}

static void
show_progress(struct game *game, usec_t now)
{
    const struct replay *replay = game->replay;
    if (game->progress_due != USEC_NEVER && clock_monotonic() >= game->progress_due) {
        size_t n = replay->trace->jobs.n;
        fprintf(stderr, "\r%3zu%%  day %.0f, %zu of %zu jobs finished\033[K",
                100 * replay->n_finished / n, (double) (now - replay->begin) / (24 * USEC_HOUR),
                replay->n_finished, n);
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

/* Returns the time at which nothing more could happen. */
static usec_t
play(struct game *game)
{
    for (usec_t now = game->replay->begin;;) {
        player_advance(game->player, now);
        while (next_arrival(game) == now) {
            submit(game, &game->replay->fates[game->n_submitted++]);
        }
        player_decide(game->player);
        show_progress(game, now);

        usec_t arrival = next_arrival(game), event = player_next_event(game->player);
        if (arrival == USEC_NEVER && (player_is_idle(game->player) || event > END_OF_TIME)) {
            return now;
        }
        now = MIN(arrival, event);
    }
}

static void
explain_leftovers(struct game *game, usec_t now)
{
    struct replay *replay = game->replay;
    for (struct fate *fate = replay->fates; fate < replay->fates + replay->trace->jobs.n; fate++) {
        if (fate->player.entry) {
            struct buf text = {0};
            sched_explain(player_sched(game->player), fate->player.entry, now, &text);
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
        fate->player.runtime = fate->job->runtime;
        fate->submitted = fate->waiting_since = fate->job->submit + replay->shift;
    }
    return replay;
}

struct replay *
replay_run(const struct setting *setting, const struct trace *trace)
{
    static const struct player_listener listener = {on_started, on_stopped};
    struct replay *replay = replay_create(setting, trace);
    struct game game = {
        .replay = replay,
        .gauge = gauge_create(setting->sched, replay->begin),
        .progress_due = isatty(STDERR_FILENO) ? clock_monotonic() + PROGRESS_DELAY : USEC_NEVER,
    };
    game.player = player_create(setting->sched, replay->begin, &listener, &game);
    explain_leftovers(&game, play(&game));
    if (game.progress_shown) {
        fputs("\r\033[K", stderr);
    }
    player_destroy(game.player);
    gauge_destroy(game.gauge);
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
