#include "use_loader.h"

#include "history_walk.h"
#include "usher/sched/order.h"

struct use_loader {
    struct records *records;
    struct history_walk walk; /* The latest reading. */
    uint64_t coverage;        /* The sched_past_use_coverage() for which that began. */
    bool reading;             /* It is under way. */
    bool loaded;              /* A reading has been completed since the coverage was last 0. */
    usec_t summed_until;      /* The daily sums have no usage from after this; or 0. */
    struct timer list_timer;
};

static struct use_loader *
loader_of(struct history_walk *walk)
{
    return CONTAINER_OF(walk, struct use_loader, walk);
}

/* A day's sum does not say when in the day it was used, so it is spread evenly. */
static void
read_day(struct history_walk *walk, const struct daily_usage *usage)
{
    const struct use_loader *loader = loader_of(walk);
    usec_t end = usage->day + USEC_DAY;
    end = loader->summed_until > usage->day ? MIN(end, loader->summed_until) : end;
    struct past_use use = {
        .cluster_queue = usage->keys[USAGE_CLUSTER_QUEUE],
        .resource = usage->keys[USAGE_RESOURCE],
        .user = usage->keys[USAGE_USER],
        .amount = usage->hours * (double) USEC_HOUR / (double) (end - usage->day),
        .start = usage->day,
        .end = end,
    };
    sched_add_past_use(loader->records->sched, &use);
}

static void
read_run(struct history_walk *walk, const struct past_job *job)
{
    const struct job_run *run = job->runs.items;
    VEC_FOR_EACH (held, &run->held) {
        struct past_use use = {
            .cluster_queue = run->cluster_queue,
            .resource = held->resource,
            .user = job->user,
            .amount = held->amount,
            .start = MAX(run->start, job->counted_until),
            .end = run->end,
        };
        sched_add_past_use(walk->records->sched, &use);
    }
}

static void
restart(struct history_walk *walk)
{
    walk->from = day_of(sched_begin_past_use(walk->records->sched));
    loader_of(walk)->summed_until = walk->log ? job_log_state(walk->log, NULL, NULL).horizon : 0;
}

static bool
is_outdated(const struct use_loader *loader)
{
    return loader->coverage != sched_past_use_coverage(loader->records->sched) ||
           (loader->coverage && !loader->walk.log && history_is_readable(loader->records));
}

static void
step(struct use_loader *loader, usec_t now)
{
    static const struct history_visitor visitor = {read_day, read_run, restart};
    struct sched *sched = loader->records->sched;
    sched_advance_order(sched, now);
    if (is_outdated(loader)) {
        loader->coverage = sched_past_use_coverage(sched);
        loader->reading = loader->coverage;
        loader->loaded &= loader->reading;
        history_walk_init(&loader->walk, loader->records, &visitor);
        restart(&loader->walk);
    }
    if (loader->reading && history_walk_step(&loader->walk, now)) {
        sched_end_past_use(sched);
        loader->reading = false;
        loader->loaded = true;
    }
}

bool
use_loader_run(struct use_loader *loader, usec_t now)
{
    struct runtime *runtime = loader->records->runtime;
    if (!loader->reading && !is_outdated(loader)) {
        return true;
    }
    if (sched_past_use_coverage(loader->records->sched) && history_is_awaited(loader->records)) {
        timer_start_by(runtime->loop, &loader->list_timer, HISTORY_CHECK_PERIOD);
        return loader->loaded;
    }
    step(loader, now);
    if (loader->reading) {
        runtime_wake(runtime);
    }
    return loader->loaded || !loader->reading;
}

void
use_loader_finish(struct use_loader *loader, usec_t now)
{
    while (loader->reading || is_outdated(loader)) {
        step(loader, now);
    }
}

static void
on_list_timer(struct timer *timer)
{
    runtime_wake(CONTAINER_OF(timer, struct use_loader, list_timer)->records->runtime);
}

struct use_loader *
use_loader_create(struct records *records)
{
    struct use_loader *loader = xmalloc(sizeof *loader);
    *loader = (struct use_loader){records, .list_timer.fire = on_list_timer};
    return loader;
}

void
use_loader_destroy(struct use_loader *loader)
{
    timer_cancel(loader->records->runtime->loop, &loader->list_timer);
    free(loader);
}
