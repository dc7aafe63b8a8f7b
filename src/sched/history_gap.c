#include "history_gap.h"

#include "sched/history/accounting_state.h"
#include "sched/queue/local_queue.h"
#include "sched/quota/ledger.h"

struct run_event {
    usec_t time;
    struct allocation *allocation;
    int sign;
};

typedef VEC(struct run_event) run_event_vec;

/* The time from which a track must be charged.  Without a record, that is one window ago. */
static usec_t
resumption(const struct usage_store *store, enum history_track track, usec_t now)
{
    return store->tracks[track].begun ? store->tracks[track].floor
                                      : MAX(now - store->policy->window, 0);
}

usec_t
sched_history_gap_start(const struct sched *sched, usec_t now)
{
    const struct usage_store *store = &sched->history->store;
    return MIN(resumption(store, HISTORY_PERIODS, now), resumption(store, HISTORY_DAYS, now));
}

void
sched_history_add_end(struct sched *sched, struct sched_entry *entry,
                      const struct sched_workload *workload, usec_t end)
{
    struct ended_run run = {entry ? entry : sched_add(sched, workload, NULL), end, !entry};
    VEC_PUSH(&sched->history->ended, run);
}

static void
apply(struct allocation *allocation, int sign)
{
    charges_apply(&allocation->charges, LEDGER_HELD, sign);
    local_queue_count(allocation->local_queue, allocation, sign);
    allocation->queue->n_reserving += (size_t) sign;
}

/* Starts come first, so that a run of no length never ends before it has begun. */
static int
compare_events(const void *a_, const void *b_)
{
    const struct run_event *a = a_, *b = b_;
    return a->time != b->time ? COMPARE(a->time, b->time) : COMPARE(b->sign, a->sign);
}

static void
list_events(struct sched *sched, run_event_vec *events)
{
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        VEC_FOR_EACH (allocation, &queue->allocations) {
            if (!(*allocation)->is_claim) {
                VEC_PUSH(events, (struct run_event){MIN((*allocation)->reserved_at, sched->now),
                                                    *allocation, 1});
            }
        }
    }
    VEC_FOR_EACH (run, &sched->history->ended) {
        struct allocation *allocation = run->entry->allocation;
        usec_t end = MIN(MAX(run->end, allocation->reserved_at), sched->now);
        VEC_PUSH(events, (struct run_event){end, allocation, -1});
    }
    VEC_SORT(events, compare_events);
}

static void
begin_tracks(struct sched *sched, usec_t first_start)
{
    struct usage_store *store = &sched->history->store;
    for (enum history_track id = 0; id < HISTORY_N_TRACKS; id++) {
        struct track *track = &store->tracks[id];
        if (!track->begun) {
            track->start = track->floor = MAX(resumption(store, id, sched->now), first_start);
            track->begun = true;
        }
    }
    store->now = MIN(sched_history_gap_start(sched, sched->now), sched->now);
}

static void
replay(struct sched *sched, const run_event_vec *events)
{
    VEC_FOR_EACH (event, events) {
        if (event->sign > 0) {
            apply(event->allocation, -1);
        }
    }
    VEC_FOR_EACH (event, events) {
        usage_store_advance(&sched->history->store, event->time, sched->now);
        apply(event->allocation, event->sign);
        history_read_local_queue(sched, event->allocation->local_queue);
        for (const struct quota_node *up = &event->allocation->queue->node; up; up = up->parent) {
            history_read_node(sched, up);
        }
    }
}

void
history_close_gap(struct sched *sched)
{
    struct history *history = sched->history;
    if (!history || history->running) {
        return;
    }
    run_event_vec events = {0};
    list_events(sched, &events);
    begin_tracks(sched, events.n ? events.items[0].time : sched->now);

    /* The weights that were stored last count as having been in force during the gap. */
    history->running = history->relinked = true;
    history->loaded = false;
    usage_store_average(&history->store);
    history_weigh(sched);
    replay(sched, &events);

    VEC_FOR_EACH (run, &history->ended) {
        apply(run->entry->allocation, 1);
        if (run->temporary) {
            sched_remove(sched, run->entry);
        }
    }
    VEC_DESTROY(&history->ended);
    VEC_DESTROY(&events);
}
