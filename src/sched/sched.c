/* The scheduler's life, and its pass, which runs cycles over the trees that have changed. */
#include "history_gap.h"

#include "objects.h"
#include "order_objects.h"
#include "policy_objects.h"
#include "sched/cycle/claim_review.h"
#include "sched/cycle/cycle.h"
#include "sched/cycle/order_wakeup.h"
#include "sched/cycle/retry_pass.h"
#include "sched/cycle/second_pass.h"
#include "sched/history/accounting.h"
#include "sched/limits/budgets.h"
#include "sched/limits/limit_table.h"
#include "sched/preempt/in_the_way.h"
#include "sched/queue/local_queue.h"
#include "sched/queue/queue_head.h"
#include "sched/queue/recent_use.h"
#include "sched/quota/cohort_tree.h"
#include "sched/quota/quota_request.h"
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
    list_init(&sched->claims.in_force);
    list_init(&sched->claims.unrestored);
    list_init(&sched->claims.invalid);
    list_init(&sched->evicted);
    list_init(&sched->limits.heads);
    list_init(&sched->changes.entries);
    list_init(&sched->changes.nodes);
    list_init(&sched->changes.local_queues);
    policy_objects_create(sched);
    order_objects_create(sched);
    history_create(sched);
    return sched;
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

    table_destroy(&sched->claims.preemptors);
    policy_objects_destroy(sched);
    objects_destroy(sched);
    trees_destroy(sched);
    history_destroy(sched);
    topo_destroy(sched->topo);
    nomination_destroy(&sched->scratch.trial);
    nomination_destroy(&sched->scratch.probe);
    VEC_DESTROY(&sched->cycle.heads);
    VEC_DESTROY(&sched->prune.skipped);
    VEC_DESTROY(&sched->cycle.ranking);
    VEC_DESTROY(&sched->scratch.probe_charges);
    VEC_DESTROY(&sched->scratch.ascent);
    VEC_DESTROY(&sched->scratch.net);
    VEC_DESTROY(&sched->prune.tried);
    VEC_DESTROY(&sched->scratch.probe_victims);
    VEC_DESTROY(&sched->scratch.sources);
    free(sched);
}

/* Wakes the trees in which more may fit because of time, a limit, nodes or pods. */
static void
wake_trees(struct sched *sched)
{
    for (atom_t flavor; (flavor = topo_next_grown(sched->topo));) {
        tree_wake(sched, sched->topology_tree);
        second_pass_note_change(sched, flavor);
    }
    limits_wake(sched);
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
    order_wakeup_fire(sched);
}

/* The limits are asked once for each shape in a report. */
static bool
is_passed_over(struct sched *sched, const struct shape *shape, uint64_t report)
{
    return shape->answer.stamp >= report ? shape->answer.refused : limits_pass_over(sched, shape);
}

static uint32_t
present_code(struct sched *sched, const struct sched_entry *entry, uint64_t report)
{
    const struct shape *shape = entry->shape;
    if (shape->request->inadmissible) {
        return PARK_UNKNOWN;
    }
    if (shape->state == SHAPE_CLAIMING) {
        return PARK_CLAIMING;
    }
    if (is_passed_over(sched, shape, report)) {
        return PARK_LIMIT;
    }
    struct queue *queue = shape_queue(shape);
    if (queue_blocks(queue) && (entry->slot || pending_queue_head(sched, queue) != shape)) {
        return PARK_BEHIND;
    }
    return shape_park_code(shape);
}

/* Call this only when nothing more can be decided: until then a marked workload may still start. */
static void
report_waits(struct sched *sched)
{
    uint64_t report = ++sched->stamp;
    for (struct list *link; (link = list_pop(&sched->changes.entries));) {
        struct sched_entry *entry = CONTAINER_OF(link, struct sched_entry, unreported_link);
        uint32_t code = present_code(sched, entry, report);
        if (entry->reported_code != code) {
            entry->reported_code = code;
            if (sched->listener->waits) {
                sched->listener->waits(sched->aux, entry->owner);
            }
        }
    }
}

/* Tells the listener which statuses state/marks.h has marked as changed. */
static void
report_statuses(struct sched *sched)
{
    const struct sched_listener *listener = sched->listener;
    for (struct list *link; (link = list_pop(&sched->changes.nodes));) {
        const struct quota_node *node = CONTAINER_OF(link, struct quota_node, changed_link);
        void (*changed)(void *, atom_t) =
            node->is_queue ? listener->cluster_queue_changed : listener->cohort_changed;
        if (node->spec && changed) {
            changed(sched->aux, node->name);
        }
    }
    for (struct list *link; (link = list_pop(&sched->changes.local_queues));) {
        const struct local_queue_state *local_queue =
            CONTAINER_OF(link, struct local_queue_state, changed_link);
        if (local_queue->spec && listener->local_queue_changed) {
            listener->local_queue_changed(sched->aux, local_queue->namespace, local_queue->name);
        }
    }
}

static bool
has_work(const struct sched *sched)
{
    return !list_is_empty(&sched->busy) || !list_is_empty(&sched->claims.invalid);
}

void
sched_advance(struct sched *sched, usec_t now)
{
    sched->now = now;
    budgets_advance(sched);
    calendars_advance(sched);
    sched_refresh(sched);
    sched_advance_order(sched, now);
    budgets_settle(sched);
}

bool
sched_pass(struct sched *sched, usec_t now, size_t max_admissions)
{
    sched->pass.n_tried = sched->pass.n_admissions = sched->work = sched->prune.next_check = 0;
    sched_advance(sched, now);
    history_close_gap(sched);
    history_before_pass(sched);
    wake_trees(sched);
    in_the_way_evict(sched);
    second_pass_run(sched, max_admissions);

    sched->pass.deciding = true;
    while (has_work(sched) && sched->pass.n_admissions < max_admissions &&
           (sched->work < PASS_WORK || sched->testing.no_yield)) {
        claims_review_invalid(sched);
        retry_passes_start(sched);
        cycle_run(sched);
        retry_passes_end(sched);
        sched->work++;
    }
    sched->pass.deciding = false;
    budgets_settle(sched);
    recent_use_settle(sched);
    history_after_pass(sched);

    bool more = has_work(sched);
    if (!more) {
        report_waits(sched);
    }
    report_statuses(sched);
    policy_objects_report(sched);
    return more || second_pass_is_due(sched);
}

usec_t
sched_next_deadline(const struct sched *sched)
{
    usec_t history = history_deadline(sched), limits = limits_next_deadline(sched);
    usec_t others = MIN(MIN(history, limits), sched->limits.budgets.deadline);
    others = MIN(others, sched->order.wake_at);
    others = MIN(others, calendars_next_deadline(sched));
    others = MIN(others, second_pass_deadline(sched));
    return MIN(MIN(sched->deadline, sched->next_sample), others);
}
