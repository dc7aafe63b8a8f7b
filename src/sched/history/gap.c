/* Charging the time for which nobody kept the books.
 *
 * What a queue borrowed depends on all that ran beside each job, so the jobs are taken off the
 * ledger, and started and ended again in their order. */
#include "state.h"

#include "sched/local.h"

struct step {
    usec_t time;
    struct holding *holding;
    int sign;
};

typedef VEC(struct step) step_vec;

/* Where a track goes on from.  With no record of it, one window is the most that can matter. */
static usec_t
resumption(const struct book *book, enum history_track track, usec_t now)
{
    return book->tracks[track].begun ? book->tracks[track].floor
                                     : MAX(now - book->policy->window, 0);
}

usec_t
sched_history_gap_start(const struct sched *sched, usec_t now)
{
    const struct book *book = &sched->history->book;
    return MIN(resumption(book, HISTORY_PERIODS, now), resumption(book, HISTORY_DAYS, now));
}

void
sched_history_add_end(struct sched *sched, struct sched_entry *entry,
                      const struct sched_workload *workload, usec_t end)
{
    struct ended_run run = {entry ? entry : sched_add(sched, workload, NULL), end, !entry};
    VEC_PUSH(&sched->history->ended, run);
}

static void
apply(struct holding *holding, int sign)
{
    charges_apply(&holding->charges, LEDGER_HELD, sign);
    local_count(holding->local, holding, sign);
    holding->queue->n_reserving += (size_t) sign;
}

/* Starts come first, so that a run of no length never ends before it has begun. */
static int
compare_steps(const void *a_, const void *b_)
{
    const struct step *a = a_, *b = b_;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(b->sign, a->sign);
}

static void
list_steps(struct sched *sched, step_vec *steps)
{
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        VEC_FOR_EACH (holding, &queue->holdings) {
            if (!(*holding)->is_claim) {
                VEC_PUSH(steps,
                         (struct step){MIN((*holding)->reserved_at, sched->now), *holding, 1});
            }
        }
    }
    VEC_FOR_EACH (run, &sched->history->ended) {
        struct holding *holding = run->entry->holding;
        usec_t end = MIN(MAX(run->end, holding->reserved_at), sched->now);
        VEC_PUSH(steps, (struct step){end, holding, -1});
    }
    VEC_SORT(steps, compare_steps);
}

static void
begin_tracks(struct sched *sched, usec_t first_start)
{
    struct book *book = &sched->history->book;
    for (enum history_track id = 0; id < HISTORY_N_TRACKS; id++) {
        struct track *track = &book->tracks[id];
        if (!track->begun) {
            track->start = track->floor = MAX(resumption(book, id, sched->now), first_start);
            track->begun = true;
        }
    }
    book->now = MIN(sched_history_gap_start(sched, sched->now), sched->now);
}

static void
replay(struct sched *sched, const step_vec *steps)
{
    VEC_FOR_EACH (step, steps) {
        if (step->sign > 0) {
            apply(step->holding, -1);
        }
    }
    VEC_FOR_EACH (step, steps) {
        book_advance(&sched->history->book, step->time, sched->now);
        apply(step->holding, step->sign);
        history_read_local(sched, step->holding->local);
        for (const struct member *up = &step->holding->queue->member; up; up = up->parent) {
            history_read_member(sched, up);
        }
    }
}

void
history_close_gap(struct sched *sched)
{
    struct history *history = sched->history;
    step_vec steps = {0};
    list_steps(sched, &steps);
    begin_tracks(sched, steps.n ? steps.items[0].time : sched->now);

    /* The weights that were stored last count as having been in force meanwhile. */
    history->running = history->relinked = true;
    history->loaded = false;
    book_average(&history->book);
    history_weigh(sched);
    replay(sched, &steps);

    VEC_FOR_EACH (run, &history->ended) {
        apply(run->entry->holding, 1);
        if (run->ours) {
            sched_remove(sched, run->entry);
        }
    }
    VEC_DESTROY(&history->ended);
    VEC_DESTROY(&steps);
}
