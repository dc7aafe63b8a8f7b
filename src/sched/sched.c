/* The scheduler's life, and its pass: sweeps of rounds over each realm that was woken. */
#include "sched/state/state.h"

#include "objects.h"
#include "sched/cycle/cycle.h"
#include "sched/history/accounting.h"
#include "sched/preempt/claim.h"
#include "sched/prune/blocked_bound.h"
#include "sched/prune/reason_cache.h"
#include "sched/queue/local_queue.h"
#include "sched/quota/cohort_tree.h"
#include "sched/state/marks.h"

/* After about 4 ms a pass yields. */
#define PASS_WORK 40000

struct sched *
sched_create(const struct sched_policy *policy, const struct sched_listener *listener, void *aux)
{
    struct sched *sched = xcalloc(1, sizeof *sched);
    sched->policy = policy;
    sched->listener = listener;
    sched->aux = aux;
    sched->topo = topo_create();
    sched->deadline = sched->next_sample = USEC_NEVER;
    list_init(&sched->busy);
    list_init(&sched->claimants);
    list_init(&sched->unrestored_claimants);
    list_init(&sched->invalid_claimants);
    list_init(&sched->evicted);
    list_init(&sched->unreported);
    list_init(&sched->changed_nodes);
    list_init(&sched->changed_local_queues);
    history_create(sched);
    return sched;
}

void
sched_list_entries(const struct sched *sched, entry_vec *entries)
{
    TABLE_FOR_EACH (struct shape, shape, &sched->shapes) {
        for (size_t i = 0; i < shape->entries.n; i++) {
            VEC_PUSH(entries, shape->entries.items[i]);
        }
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        VEC_FOR_EACH (allocation, &queue->allocations) {
            if (!(*allocation)->is_claim) {
                VEC_PUSH(entries, (*allocation)->entry);
            }
        }
    }
}

void
sched_destroy(struct sched *sched)
{
    if (!sched) {
        return;
    }
    entry_vec entries = {0};
    sched_list_entries(sched, &entries);
    while (entries.n) {
        sched_remove(sched, entries.items[--entries.n]);
    }
    VEC_DESTROY(&entries);

    table_destroy(&sched->preemptors);
    objects_destroy(sched);
    trees_destroy(sched);
    history_destroy(sched);
    topo_destroy(sched->topo);
    nomination_destroy(&sched->trial);
    nomination_destroy(&sched->probe);
    VEC_DESTROY(&sched->heads);
    VEC_DESTROY(&sched->skipped_heads);
    VEC_DESTROY(&sched->ranking);
    VEC_DESTROY(&sched->probe_charges);
    VEC_DESTROY(&sched->ascent);
    VEC_DESTROY(&sched->net);
    VEC_DESTROY(&sched->tried);
    VEC_DESTROY(&sched->probe_victims);
    VEC_DESTROY(&sched->sources);
    free(sched);
}

void
sched_refresh(struct sched *sched)
{
    if (sched->stale) {
        trees_rebuild(sched);
        history_relink(sched);
        objects_update(sched);
        claims_relink(sched);
    }
    claims_restore(sched);
}

/* Wakes the realms for which time, nodes or pods have changed something. */
static void
wake_trees(struct sched *sched)
{
    while (topo_next_grown(sched->topo)) {
        tree_wake(sched, sched->topology_tree);
    }
    if (sched->was_blocked && !sched_blocks_admission(sched)) {
        sched->was_blocked = false;
        trees_wake(sched);
    }
    if (sched->now >= sched->deadline) {
        sched->deadline = USEC_NEVER;
        VEC_FOR_EACH (item, &sched->trees) {
            struct cohort_tree *tree = *item;
            if (sched->now >= tree->deadline) {
                tree_wake(sched, tree);
            } else {
                sched->deadline = MIN(sched->deadline, tree->deadline);
            }
        }
    }
    local_queues_sample(sched);
}

static void
reopen(struct sched *sched, struct queue *queue)
{
    queue->parked_since = queue->node.tree->retry;
    queue->n_passed = 0;
    if (queue->shapes.n) {
        queue_open(sched, queue);
    }
}

/* A sweep that is sure to decide nothing leaves out the queues in which it would only park every
 * shape again, for the cause that it has. */
static void
start_retry(struct sched *sched, struct cohort_tree *tree)
{
    tree->retry_due = tree->retry_again = false;
    tree->retrying = true;
    tree->retry = ++sched->stamp;
    tree->deadline = USEC_NEVER;
    claims_review(sched, tree);
    VEC_FOR_EACH (item, &tree->queues) {
        struct queue *queue = *item;
        queue->parked_since = 1;
        queue->n_passed = queue->shapes.n;
        queue->n_resumes = 0;
        queue->blocked_head = false;
    }
    sched->work += tree->queues.n / 4;

    claims_measure_gaps(tree);
    bool all_blocked = blocked_bound_holds(sched, tree);
    tree->check_failed = true;
    tree->all_open = !all_blocked;
    if (all_blocked) {
        reason_cache_list_stale(tree, &sched->tried);
    }
    const queue_vec *queues = all_blocked ? &sched->tried : &tree->queues;
    VEC_FOR_EACH (queue, queues) {
        reopen(sched, *queue);
    }
}

/* A decision can let a parked workload preempt, so only a sweep that decides nothing is the last.
 */
static void
end_retries(struct sched *sched)
{
    LIST_FOR_EACH (link, &sched->busy) {
        struct cohort_tree *tree = CONTAINER_OF(link, struct cohort_tree, busy_link);
        if (!tree->open && tree->retry_again) {
            tree->retry_due = true;
        } else if (!tree->open) {
            if (tree->retrying) {
                reason_cache_record(tree);
            }
            tree->retrying = false;
            list_remove(link);
        }
    }
}

static bool
has_work(const struct sched *sched)
{
    return !list_is_empty(&sched->busy) || !list_is_empty(&sched->invalid_claimants);
}

bool
sched_pass(struct sched *sched, usec_t now, size_t max_admissions)
{
    sched->now = now;
    sched->n_tried = sched->n_admissions = sched->work = sched->next_check = 0;
    sched_refresh(sched);
    history_before_pass(sched);
    wake_trees(sched);

    sched->deciding = true;
    while (has_work(sched) && sched->n_admissions < max_admissions &&
           (sched->work < PASS_WORK || sched->no_yield)) {
        claims_review_invalid(sched);
        LIST_FOR_EACH (link, &sched->busy) {
            struct cohort_tree *tree = CONTAINER_OF(link, struct cohort_tree, busy_link);
            if (tree->retry_due) {
                start_retry(sched, tree);
            }
        }
        cycle_run(sched);
        end_retries(sched);
        sched->work++;
    }
    sched->deciding = false;
    history_after_pass(sched);

    bool more = has_work(sched);
    if (!more) {
        notify_flush_waits(sched);
    }
    notify_flush_statuses(sched);
    return more;
}

usec_t
sched_next_deadline(const struct sched *sched)
{
    return MIN(MIN(sched->deadline, sched->next_sample), history_deadline(sched));
}
