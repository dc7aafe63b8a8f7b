#include "maintenance.h"

#include <malloc.h>

#include "modules.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define RECOUNT_PERIOD (10 * USEC_MINUTE)

/* A burst lasts while so many reviews take less than LULL. */
#define BURST_REVIEWS 256
#define LULL (2 * USEC_SECOND)

/* A burst, or a backlog that has gone, leaves holes between the objects that stay. */
static void
give_memory_back(struct timer *timer UNUSED)
{
    malloc_trim(0);
}

static void
recount(struct timer *timer)
{
    struct control *control = CONTAINER_OF(timer, struct control, maintenance.recount);
    size_t repairs = sched_recount(control->sched);
    if (repairs) {
        control->n_repairs += repairs;
        LOG_ERROR("usage differed from a recount and was repaired", "figures",
                  log_int((int64_t) repairs).text);
        control_wake(control);
    }
    give_memory_back(NULL);
    timer_start(control->loop, timer, RECOUNT_PERIOD);
}

void
maintenance_start(struct control *control)
{
    control->maintenance =
        (struct maintenance){.recount.fire = recount, .lull.fire = give_memory_back};
    timer_start(control->loop, &control->maintenance.recount, RECOUNT_PERIOD);
}

void
maintenance_stop(struct control *control)
{
    timer_cancel(control->loop, &control->maintenance.recount);
    timer_cancel(control->loop, &control->maintenance.lull);
}

void
maintenance_note_review(struct control *control)
{
    struct maintenance *maintenance = &control->maintenance;
    if (++maintenance->n_reviews % BURST_REVIEWS == 0) {
        usec_t now = clock_monotonic();
        if (now - maintenance->counted_at < LULL) {
            timer_start(control->loop, &maintenance->lull, LULL);
        }
        maintenance->counted_at = now;
    }
}
