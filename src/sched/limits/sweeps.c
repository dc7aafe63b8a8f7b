/* usher/sweep-limit: a workload starts only while fewer than its limit of its sweep hold quota. */
#include "limit_table.h"

#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"

/* A sweep that has an admission or a claim.  Their allocations keep its name alive. */
struct sweep {
    atom_t namespace, name;
    int32_t n_running, n_claims; /* Claims count in both. */

    /* A release wakes its own tree, but a sweep may have workloads in others. */
    const struct cohort_tree *refused_in; /* Only a key: it may have been freed. */
    bool refused_in_several;
};

static uint64_t
key(const struct sched *sched UNUSED, const struct queue *queue UNUSED,
    const struct sched_entry *entry)
{
    const struct job_rules *rules = entry->workload.rules;
    return rules && rules->sweep_limit
               ? hash_add((uintptr_t) rules->sweep, (uint64_t) rules->sweep_limit)
               : 0;
}

static bool
check(struct sched *sched, const struct sched_entry *entry, struct wait_reason *reason)
{
    const struct job_rules *rules = entry->workload.rules;
    struct sweep *sweep =
        table_find(&sched->limits.sweeps, entry->workload.namespace, rules->sweep);

    /* A later claim with a higher limit must not end this one, or they could take turns for ever.
     */
    int32_t n_others = sweep ? sweep->n_running - (entry_claim(entry) ? sweep->n_claims : 0) : 0;
    if (!sweep || n_others < rules->sweep_limit) {
        return true;
    }
    sweep->refused_in_several |= sweep->refused_in && sweep->refused_in != entry_tree(entry);
    sweep->refused_in = entry_tree(entry);
    WAIT_ADD(reason, WAIT_SWEEP, .names = {rules->sweep},
             .amounts = {rules->sweep_limit, n_others});
    return false;
}

/* Returns the allocation's sweep, or NULL if it has none. */
static struct sweep *
add(struct sched *sched, const struct allocation *allocation, int sign)
{
    atom_t namespace = allocation->entry->workload.namespace, name = allocation->sweep;
    if (!name) {
        return NULL;
    }
    struct sweep *sweep = table_find(&sched->limits.sweeps, namespace, name);
    if (!sweep) {
        table_put(&sched->limits.sweeps, namespace, name, sweep = xcalloc(1, sizeof *sweep));
        sweep->namespace = namespace;
        sweep->name = name;
    }
    sweep->n_running += sign;
    sweep->n_claims += allocation->is_claim ? sign : 0;
    return sweep;
}

static void
drop_if_empty(struct sched *sched, struct sweep *sweep)
{
    if (!sweep->n_running) {
        free(table_remove(&sched->limits.sweeps, sweep->namespace, sweep->name));
    }
}

static void
count(struct sched *sched, const struct allocation *allocation, int sign)
{
    struct sweep *sweep = add(sched, allocation, sign);
    if (!sweep) {
        return;
    }
    if (sign < 0 && sweep->refused_in &&
        (sweep->refused_in_several || sweep->refused_in != allocation->queue->node.tree)) {
        sweep->refused_in = NULL;
        sweep->refused_in_several = false;
        trees_wake(sched);
    }
    drop_if_empty(sched, sweep);
}

static void
add_all(struct sched *sched, int sign)
{
    TABLE_FOR_EACH (const struct queue, queue, &sched->queues) {
        VEC_FOR_EACH (allocation, &queue->allocations) {
            add(sched, *allocation, sign);
        }
    }
}

static size_t
recount(struct sched *sched)
{
    size_t n = 0;
    add_all(sched, -1);
    TABLE_FOR_EACH (struct sweep, sweep, &sched->limits.sweeps) {
        n += sweep->n_running || sweep->n_claims;
        sweep->n_running = sweep->n_claims = 0;
    }
    add_all(sched, 1);
    TABLE_FOR_EACH (struct sweep, sweep, &sched->limits.sweeps) {
        drop_if_empty(sched, sweep);
    }
    return n;
}

static bool
is_passed(const struct sched *sched, const struct allocation *allocation)
{
    const struct sched_workload *workload = &allocation->entry->workload;
    int32_t limit = workload->rules ? workload->rules->sweep_limit : 0;
    const struct sweep *sweep =
        limit ? table_find(&sched->limits.sweeps, workload->namespace, allocation->sweep) : NULL;
    return sweep && sweep->n_running > limit;
}

const struct limit sweep_limit = {
    .key = key, .check = check, .count = count, .recount = recount, .is_passed = is_passed};
