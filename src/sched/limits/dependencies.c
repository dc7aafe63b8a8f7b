/* usher/after: a workload waits while it has dependencies.  The scheduler's caller takes each away
 * once it is met. */
#include "limit_table.h"

/* A reason names no more dependencies than this. */
#define MAX_NAMED 5

/* All such workloads share shapes, or each end of a job would try every link of a long chain. */
static uint64_t
key(const struct sched *sched UNUSED, const struct queue *queue UNUSED,
    const struct sched_entry *entry)
{
    const struct job_rules *rules = entry->workload.rules;
    return rules && rules->after.n;
}

static bool
check(struct sched *sched UNUSED, const struct sched_entry *entry, struct wait_reason *reason)
{
    static const char *const verbs[] = {
        [AWAIT_SUCCEEDED] = "succeed", [AWAIT_FAILED] = "fail", [AWAIT_ENDED] = "end"};
    static const enum wait_cause causes[] = {
        [DEPENDENCY_UNFINISHED] = WAIT_AFTER,
        [DEPENDENCY_ABSENT] = WAIT_AFTER_ABSENT,
        [DEPENDENCY_IMPOSSIBLE] = WAIT_AFTER_IMPOSSIBLE,
        [DEPENDENCY_CYCLE] = WAIT_AFTER_CYCLE,
    };
    const struct job_rules *rules = entry->workload.rules;
    if (!reason) {
        return false;
    }

    /* Those that need someone's attention come first. */
    size_t n_named = 0;
    for (size_t state = ARRAY_SIZE(causes); state--;) {
        VEC_FOR_EACH (dependency, &rules->after) {
            if (dependency->state == state && n_named++ < MAX_NAMED) {
                WAIT_ADD(reason, causes[state],
                         .names = {dependency->job, verbs[dependency->outcome]});
            }
        }
    }
    if (n_named > MAX_NAMED) {
        WAIT_ADD(reason, WAIT_AFTER_MORE, .amounts = {(int64_t) (n_named - MAX_NAMED)});
    }
    return false;
}

const struct limit dependency_limit = {
    .key = key, .check = check, .is_steady = limit_always_steady};
