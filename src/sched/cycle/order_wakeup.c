#include "order_wakeup.h"

#include "sched/assign/nomination.h"
#include "sched/limits/limit_table.h"
#include "sched/preempt/claim.h"
#include "sched/queue/pending_queue.h"
#include "sched/queue/priority.h"
#include "sched/queue/queue_head.h"
#include "sched/queue/recent_use.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"

static bool
replaces_head_at(const struct shape *shape, const struct shape *head, usec_t time)
{
    struct keyed_entry a = keyed_entry_at(shape_front(shape), time);
    struct keyed_entry b = keyed_entry_at(shape_front(head), time);
    return keyed_entry_before(&a, &b) &&
           (!shape_queue(shape)->spec->backfill || takes_reservation(&a, &b));
}

/* When aging may put 'shape' in place of 'head', or USEC_NEVER.  Under a single rule both rise
 * alike, so a workload that its next step does not put first can only draw level at upTo. */
static usec_t
overtakes_by_aging_at(const struct sched *sched, const struct shape *shape,
                      const struct shape *head)
{
    const struct queue *queue = shape_queue(shape);
    usec_t next = shape->order.ages_at;
    if (next == USEC_NEVER || queue->order.n_aging > 1 || replaces_head_at(shape, head, next)) {
        return next;
    }
    usec_t last =
        priority_age(queue, shape->priority, shape->order.key.place, sched->order.now).stops_at;
    return last != USEC_NEVER && replaces_head_at(shape, head, last) ? last : USEC_NEVER;
}

static usec_t
may_overtake_at(const struct sched *sched, const struct shape *shape, const struct shape *head)
{
    const struct queue *queue = shape_queue(shape);
    const struct order_key *key = &shape->order.key, *head_key = &head->order.key;
    bool use_may_decide = shape->order.user && shape->order.user != head->order.user &&
                          key->rank == head_key->rank &&
                          (queue->order.n_aging || key->priority == head_key->priority) &&
                          (!queue->spec->backfill || shape->priority > head->priority);
    usec_t time = overtakes_by_aging_at(sched, shape, head);
    return use_may_decide ? MIN(time, recent_use_next_sample(sched)) : time;
}

/* Whether anything could start if 'shape' became the head.  A new backfill reservation may let
 * other workloads pass. */
static bool
matters_as_head(struct sched *sched, const struct shape *shape)
{
    if (shape->state != SHAPE_READY || shape->request->inadmissible ||
        limits_pass_over(sched, shape)) {
        return false;
    }
    if (shape_queue(shape)->spec->backfill) {
        return true;
    }
    struct nomination *trial = &sched->scratch.trial;
    claims_measure_gaps(shape_queue(shape)->node.tree);
    nomination_make(sched, shape_front(shape), &(struct nomination_options){.now = sched->now},
                    trial);
    return trial->outcome >= OUTCOME_PREEMPTS || trial->resume.n ||
           trial->protected_until != USEC_NEVER;
}

/* Returns 'time', or an earlier one at which 'queue' may get a head that matters. */
static usec_t
new_head_by(struct sched *sched, struct queue *queue, usec_t time)
{
    const struct shape *head =
        queue_order_is_timed(queue) ? pending_queue_head(sched, queue) : NULL;
    for (size_t i = head ? queue->pending.shapes.n : 0; i--;) {
        const struct shape *shape = queue->pending.shapes.items[i];
        usec_t at = shape == head ? USEC_NEVER : may_overtake_at(sched, shape, head);
        time = at < time && matters_as_head(sched, shape) ? at : time;
        sched->work++;
    }
    return time;
}

/* When any key in 'tree' next changes. */
static usec_t
next_change(struct sched *sched, const struct cohort_tree *tree)
{
    usec_t time = USEC_NEVER;
    VEC_FOR_EACH (item, &tree->queues) {
        struct queue *queue = *item;
        pending_queue_sort(sched, queue);
        if (queue->pending.shapes.n) {
            time = queue->order.n_aging ? MIN(time, queue->order.ages_at) : time;
            time = queue->order.scope ? MIN(time, recent_use_next_sample(sched)) : time;
        }
    }
    return time;
}

static usec_t
first_wakeup(const struct sched *sched)
{
    usec_t first = USEC_NEVER;
    VEC_FOR_EACH (tree, &sched->trees) {
        first = (*tree)->order.wake_at ? MIN(first, (*tree)->order.wake_at) : first;
    }
    return first;
}

void
order_wakeup_plan(struct sched *sched, struct cohort_tree *tree)
{
    if (!tree->order.blocking.n) {
        return;
    }
    /* What is set aside for a blocked head depends on the order of all heads. */
    usec_t time = USEC_NEVER;
    if (tree->order.set_aside_pass == tree->retry.id) {
        time = next_change(sched, tree);
    } else {
        VEC_FOR_EACH (queue, &tree->order.blocking) {
            time = new_head_by(sched, *queue, time);
        }
    }
    bool was_first = tree->order.wake_at == sched->order.wake_at;
    tree->order.wake_at = time == USEC_NEVER ? 0 : time;
    sched->order.wake_at = was_first ? first_wakeup(sched) : MIN(sched->order.wake_at, time);
}

void
order_wakeup_fire(struct sched *sched)
{
    if (sched->now < sched->order.wake_at) {
        return;
    }
    bool quiet = list_is_empty(&sched->busy);
    uint64_t version = sched->version;
    VEC_FOR_EACH (tree, &sched->trees) {
        if ((*tree)->order.wake_at && (*tree)->order.wake_at <= sched->now) {
            (*tree)->order.wake_at = 0;
            tree_wake(sched, *tree);
        }
    }
    sched->order.wake_at = first_wakeup(sched);
    if (quiet) {
        sched->version = sched->order.quiet_version = version;
    }
}
