#include "loops.h"

void
loops_record(struct preemption_loops *loops, const struct sched_entry *preemptor,
             const struct sched_entry *victim)
{
    table_put(&loops->pairs, preemptor, victim, loops);
    table_put(&loops->pairs, preemptor, NULL, loops);
    table_put(&loops->pairs, victim, NULL, loops);
}

bool
loops_forbid(struct preemption_loops *loops, const struct sched_entry *preemptor,
             const struct sched_entry *victim, usec_t now)
{
    bool recurs = table_find(&loops->pairs, preemptor, victim);
    if (recurs && !loops->found_at) {
        loops->found_at = now;
    }
    return recurs;
}

bool
loops_may_find(const struct preemption_loops *loops, const struct sched_entry *preemptor)
{
    return !loops->found_at && table_find(&loops->pairs, preemptor, NULL);
}

bool
loops_job_changed(struct preemption_loops *loops, const struct sched_entry *entry, usec_t now,
                  usec_t timeout)
{
    bool found = loops->found_at;
    if (found && now - loops->found_at < timeout && !table_find(&loops->pairs, entry, NULL)) {
        return false;
    }
    table_destroy(&loops->pairs);
    loops->found_at = 0;
    return found;
}
