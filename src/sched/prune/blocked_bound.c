#include "blocked_bound.h"

#include <math.h>

#include "sched/assign/nomination.h"
#include "sched/limits/limit_table.h"
#include "sched/preempt/loops.h"
#include "sched/preempt/preemption_bound.h"
#include "sched/queue/shape_groups.h"
#include "sched/quota/ledger.h"
#include "sched/reservations/room.h"
#include "sched/state/marks.h"

/* A check gives up after trying MIN_TRIES shapes, and one more for every QUEUES_PER_TRY queues.
 * Beyond that, a retry pass is cheaper. */
#define MIN_TRIES 16
#define QUEUES_PER_TRY 4

/* The pair of one flavor that is most likely to keep a need waiting. */
struct bottleneck {
    struct flavor_quota *fq; /* NULL if the need can never fit the flavor. */
    int64_t min_shortfall;
    double tightness; /* The shortfall as a multiple of what is free, or 0 for no bottleneck. */
};

static struct bottleneck
find_bottleneck(const struct quota_request *request, const struct need *need, size_t flavor,
                const charge_vec *net)
{
    int32_t count = request->elastic < 0 ? 0 : request->demand->items[request->elastic].min_count;
    struct bottleneck best = {0};
    for (size_t i = need->first_item; i < need->first_item + need->n_items; i++) {
        struct flavor_quota *fq = need_quota(need, flavor, &request->items.items[i]);
        int64_t amount = need_amount(&request->items.items[i], count);
        if (widen(amount) > fq->capacity) {
            return (struct bottleneck){.tightness = INFINITY};
        }
        int64_t min_shortfall = amount_add(amount, charges_find(net, fq)->amount);
        double room = (double) MAX(narrow(ledger_available(fq, LEDGER_PLANNED)), 0);
        double tightness = (double) min_shortfall / (room + 0.5);
        if (tightness > best.tightness && !bound_is_entitled(fq, amount)) {
            best = (struct bottleneck){fq, min_shortfall, tightness};
        }
    }
    return best;
}

/* The need whose best flavor is the tightest, or NULL if each has a flavor with no bottleneck. */
static const struct need *
hardest_need(const struct quota_request *request, const charge_vec *net)
{
    const struct need *hardest = NULL;
    double most = 0;
    VEC_FOR_EACH (need, &request->needs) {
        double loosest = INFINITY;
        for (size_t flavor = 0; need->group && flavor < need->n_flavors; flavor++) {
            if (need->eligible >> flavor & 1) {
                double tightness = find_bottleneck(request, need, flavor, net).tightness;
                loosest = MIN(loosest, tightness);
            }
        }
        if (loosest > most) {
            hardest = need;
            most = loosest;
        }
    }
    return hardest;
}

static void
note_shortfall(struct flavor_quota *fq, int64_t min_shortfall)
{
    fq->prune.min_shortfall =
        fq->prune.min_shortfall ? MIN(fq->prune.min_shortfall, min_shortfall) : min_shortfall;
}

/* Notes a bottleneck for each flavor of one need, or returns false if there is none.  Any choice of
 * bottlenecks is sound; a good one lets the bound succeed more often. */
static bool
sum_shape(struct sched *sched, const struct shape *shape)
{
    const struct quota_request *request = shape->request;
    charge_vec *net = &sched->scratch.net;
    sched->work += 2;
    if (!bound_own_queue(sched, shape_front(shape), net)) {
        return false;
    }
    VEC_FOR_EACH (charge, net) {
        charge->fq->prune.max_freeable = MAX(charge->fq->prune.max_freeable, -charge->amount);
    }
    const struct need *need = hardest_need(request, net);
    for (size_t flavor = 0; need && need->group && flavor < need->n_flavors; flavor++) {
        if (need->eligible >> flavor & 1) {
            struct bottleneck bottleneck = find_bottleneck(request, need, flavor, net);
            if (bottleneck.fq) {
                note_shortfall(bottleneck.fq, bottleneck.min_shortfall);
            }
        }
    }
    return need;
}

/* Returns the next shape that a retry pass could try, or NULL.  '*n_passed' starts as 0. */
static const struct shape *
next_triable_shape(const struct queue *queue, const shape_vec *shapes, size_t *n_passed)
{
    while (*n_passed < shapes->n) {
        const struct shape *shape = shapes->items[shapes->n - ++*n_passed];
        if (shape->request->inadmissible || shape->state == SHAPE_HELD) {
            continue;
        }
        /* Only its head counts in a StrictFIFO queue, but a limit may pass over a keyed shape. */
        if (queue->spec->strict_fifo && !queue->spec->backfill && !shape->limit_rows) {
            *n_passed = shapes->n;
        }
        if (shape->state == SHAPE_READY) {
            return shape;
        }
    }
    return NULL;
}

/* Whether a search for some shape of 'queue' could be the first to find a preemption loop. */
static bool
may_find_loop(const struct queue *queue)
{
    const struct preemption_loops *loops = &queue->node.tree->loops;
    size_t n_passed = 0;
    for (const struct shape *shape;
         table_count(&loops->pairs) &&
         (shape = next_triable_shape(queue, &queue->pending.shapes, &n_passed));) {
        if (loops_may_find(loops, shape_front(shape))) {
            return true;
        }
    }
    return false;
}

static bool
sum_queue(struct sched *sched, struct queue *queue)
{
    if (may_find_loop(queue)) {
        return false;
    }
    const shape_vec *samples = queue_sample_shapes(sched, queue);
    size_t n_passed = 0;
    queue->prune.has_choices = false;
    for (const struct shape *shape; (shape = next_triable_shape(queue, samples, &n_passed));) {
        if (sample_is_refused(sched, queue, shape)) {
            continue;
        }
        queue->node.prune.reclaims = queue->spec->reclaim;
        queue->prune.has_choices |= !request_has_single_flavors(shape->request);
        if (!sum_shape(sched, shape)) {
            return false;
        }
    }
    return true;
}

/* Fills 'scratch.net' with a lower bound on every request under a node that is short of 'fq'. */
static const struct charge *
least_net(struct sched *sched, struct flavor_quota *fq)
{
    sched->scratch.net.n = 0;
    VEC_PUSH(&sched->scratch.net, (struct charge){fq, fq->prune.min_shortfall, false});
    VEC_FOR_EACH (other, &fq->node->quotas) {
        if (*other != fq && (*other)->prune.max_freeable) {
            VEC_PUSH(&sched->scratch.net,
                     (struct charge){*other, -(*other)->prune.max_freeable, false});
        }
    }
    return sched->scratch.net.items;
}

/* Passes up to the parent each shortfall that is not blocked within 'child' already. */
static bool
sum_child(struct sched *sched, const struct quota_node *child)
{
    bool reclaims = child->prune.reclaims && child->fence != child;
    child->parent->prune.reclaims |= reclaims;
    VEC_FOR_EACH (item, &child->quotas) {
        struct flavor_quota *fq = *item;
        fq->parent->prune.max_freeable =
            MAX(fq->parent->prune.max_freeable, fq->prune.max_freeable);
        if (!fq->prune.min_shortfall) {
            continue;
        }
        least_net(sched, fq);
        enum bound_result result = bound_check_level(sched, &sched->scratch.net, fq,
                                                     widen(fq->prune.min_shortfall), reclaims);
        if (result != BOUND_BLOCKED) {
            int64_t spill = narrow(ledger_spill(fq, widen(fq->prune.min_shortfall)));
            if (result == BOUND_UNKNOWN || !spill) {
                return false;
            }
            note_shortfall(fq->parent, spill);
        }
    }
    return true;
}

/* Returns whether the shortfalls of 'node' account for all that waits under it. */
static bool
sum_up(struct sched *sched, struct quota_node *node)
{
    if (!node->prune.bound_known) {
        VEC_FOR_EACH (fq, &node->quotas) {
            (*fq)->prune.min_shortfall = (*fq)->prune.max_freeable = 0;
        }
        node->prune.reclaims = false;
        bool whole = !node->is_queue || sum_queue(sched, node_queue(node));
        for (size_t i = 0; whole && i < node->children.n; i++) {
            struct quota_node *child = node->children.items[i];
            whole = sum_up(sched, child) && sum_child(sched, child);
            sched->work++;
        }
        node->prune.bound_complete = whole;
        node->prune.bound_known = true;
    }
    return node->prune.bound_complete;
}

bool
blocked_bound_covers(struct sched *sched, struct quota_node *node)
{
    if (!sum_up(sched, node)) {
        return false;
    }
    sched->work += 2;
    VEC_FOR_EACH (fq, &node->quotas) {
        if ((*fq)->prune.min_shortfall &&
            !bound_is_blocked(sched, &sched->scratch.net, least_net(sched, *fq),
                              node->prune.reclaims)) {
            return false;
        }
    }
    return true;
}

/* Nominates the shape as often as a retry pass would, until it has seen all flavors. */
static bool
fails_every_attempt(struct sched *sched, const struct shape *shape)
{
    struct nomination *trial = &sched->scratch.trial;
    struct nomination_options options = {.now = sched->now};
    flavor_vec starts = {0};
    nomination_make(sched, shape_front(shape), &options, trial);
    for (int i = 0; trial->outcome <= OUTCOME_BLOCKED && trial->resume.n && i < MAX_RESUMES; i++) {
        flavors_copy(&starts, &trial->resume);
        options.starts = &starts;
        nomination_make(sched, shape_front(shape), &options, trial);
    }
    VEC_DESTROY(&starts);
    return trial->outcome <= OUTCOME_BLOCKED;
}

static bool
try_queue(struct sched *sched, struct queue *queue, size_t *tries_left)
{
    /* The queue's bottlenecks may have been chosen when another resource was scarce. */
    node_invalidate_bounds(&queue->node);

    uint64_t stamp = ++sched->stamp;
    bool may_loop = table_count(&sched->shape_groups) && may_find_loop(queue);
    size_t n_passed = 0;
    for (const struct shape *shape;
         (shape = next_triable_shape(queue, &queue->pending.shapes, &n_passed));) {
        struct shape_group *group = queue_groups_shapes(queue) ? shape->group : NULL;
        if ((group && group->checked == stamp) ||
            (!queue_blocks(queue) && limits_refuse_steadily(sched, shape))) {
            continue;
        }
        if (group && !may_loop) {
            group->checked = stamp;
        }
        /* Backfill, and a scan of flavors that is under way, would nominate differently. */
        if (queue->spec->backfill || queue->cycle.n_resumes || !(*tries_left)-- ||
            !fails_every_attempt(sched, shape)) {
            return false;
        }
    }
    VEC_PUSH(&sched->prune.tried, queue);
    return true;
}

static bool
is_all_blocked(struct sched *sched, struct quota_node *node, size_t *tries_left)
{
    if (blocked_bound_covers(sched, node)) {
        return true;
    }
    VEC_FOR_EACH (child, &node->children) {
        if (!is_all_blocked(sched, *child, tries_left)) {
            return false;
        }
    }
    return !node->is_queue || try_queue(sched, node_queue(node), tries_left);
}

/* Restores 'found_at', and returns whether a search had changed it.  Only a real cycle may find a
 * preemption loop, or this shortcut would change when the loop is forgotten. */
static bool
undo_loop_discovery(struct cohort_tree *tree, usec_t found_at)
{
    bool found = tree->loops.found_at != found_at;
    tree->loops.found_at = found_at;
    return found;
}

bool
blocked_bound_holds(struct sched *sched, struct cohort_tree *tree)
{

    size_t tries_left = MIN_TRIES + tree->queues.n / QUEUES_PER_TRY;
    usec_t found_at = tree->loops.found_at;
    bool all_blocked = true;
    sched->prune.tried.n = 0;
    for (size_t i = 0; all_blocked && i < tree->roots.n; i++) {
        all_blocked = is_all_blocked(sched, tree->roots.items[i], &tries_left);
    }
    return !undo_loop_discovery(tree, found_at) && all_blocked;
}

bool
blocked_bound_refutes(struct sched *sched, struct nomination *nomination)
{
    if (nomination->outcome < OUTCOME_PREEMPTS) {
        return !nomination->resume.n;
    }
    if (nomination->outcome == OUTCOME_FITS) {
        return !entry_charges_fit(sched, nomination->entry, &nomination->charges, LEDGER_PLANNED);
    }
    struct cohort_tree *tree = entry_tree(nomination->entry);
    usec_t found_at = tree->loops.found_at;
    nomination_search(sched, nomination, sched->now);
    bool defeated = nomination->outcome != OUTCOME_PREEMPTS;
    nomination->outcome = OUTCOME_PREEMPTS; /* try_preemption() will search again. */
    return !undo_loop_discovery(tree, found_at) && defeated;
}
