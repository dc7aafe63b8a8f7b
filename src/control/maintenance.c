#include "maintenance.h"

#include <malloc.h>

#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/sched/view.h"

#define RECOUNT_PERIOD (10 * USEC_MINUTE)

/* A burst lasts for as long as each BATCH_SIZE records are reconciled within BURST_GAP. */
#define BATCH_SIZE 256
#define BURST_GAP (2 * USEC_SECOND)

/* The end of a burst or of a long queue leaves free pages between the objects that stay. */
static void
give_memory_back(struct timer *timer UNUSED)
{
    malloc_trim(0);
}

static void
recount(struct timer *timer)
{
    struct maintenance *maintenance = CONTAINER_OF(timer, struct maintenance, recount);
    struct runtime *runtime = maintenance->records->runtime;
    size_t repairs = sched_recount(maintenance->records->sched);
    if (repairs) {
        maintenance->n_repairs += repairs;
        LOG_ERROR("usage differed from a recount and was repaired", "figures",
                  log_int((int64_t) repairs).text);
        runtime_wake(runtime);
    }
    give_memory_back(NULL);
    timer_start(runtime->loop, timer, RECOUNT_PERIOD);
}

void
maintenance_start(struct maintenance *maintenance, struct records *records)
{
    *maintenance =
        (struct maintenance){records, .recount.fire = recount, .trim.fire = give_memory_back};
    timer_start(records->runtime->loop, &maintenance->recount, RECOUNT_PERIOD);
}

void
maintenance_stop(struct maintenance *maintenance)
{
    timer_cancel(maintenance->records->runtime->loop, &maintenance->recount);
    timer_cancel(maintenance->records->runtime->loop, &maintenance->trim);
}

void
maintenance_note_work(struct maintenance *maintenance, uint64_t n_reconciled)
{
    while (maintenance->n_reconciled + BATCH_SIZE <= n_reconciled) {
        maintenance->n_reconciled += BATCH_SIZE;
        usec_t now = clock_monotonic();
        if (now - maintenance->counted_at < BURST_GAP) {
            timer_start(maintenance->records->runtime->loop, &maintenance->trim, BURST_GAP);
        }
        maintenance->counted_at = now;
    }
}
