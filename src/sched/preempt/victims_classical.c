/* The victim search without fair sharing: borrowers first, then the preemptor's own queue. */
#include "victims.h"

#include "sched/queue/allocation.h"

/* Lists the queues under 'node' that have a candidate, and borrow at each level up to 'node'. */
static void
collect_under(struct victim_search *search, struct quota_node *node,
              const struct victim_source *side)
{
    search->sched->work++;
    if (!search_may_reclaim_from(search, node) || search_rules_out(search, node)) {
        return;
    }
    if (node->is_queue && search_peek(search, node_queue(node))) {
        struct victim_source *source = &node_queue(node)->source;
        source->common_ancestor = side->common_ancestor;
        source->within_nominal = side->within_nominal;
        source->n_caps_below = side->n_caps_below;
        VEC_PUSH(&search->sched->scratch.sources, node_queue(node));
    }
    VEC_FOR_EACH (child, &node->children) {
        collect_under(search, *child, side);
    }
}

static bool
ascent_within_quota(const struct victim_search *search)
{
    VEC_FOR_EACH (charge, &search->sched->scratch.ascent) {
        if (charge->fq->used[LEDGER_PLANNED] + widen(charge->amount) > charge->fq->quota) {
            return false;
        }
    }
    return true;
}

void
classical_collect(struct victim_search *search)
{
    struct queue *queue = search->queue;
    search->sched->scratch.sources.n = 0;
    if (search_peek(search, queue)) {
        VEC_PUSH(&search->sched->scratch.sources, queue);
    }
    if (!queue->spec->reclaim) {
        return;
    }

    struct victim_source side = {0};
    ascent_start(search);
    for (struct quota_node *from = &queue->node; from != queue->node.fence; from = from->parent) {
        side.common_ancestor = from->parent;
        side.within_nominal |= ascent_within_quota(search);
        side.n_caps_below += !from->is_queue && ascent_exceeds_maximum(search);
        VEC_FOR_EACH (child, &from->parent->children) {
            if (*child != from) {
                collect_under(search, *child, &side);
            }
        }
        ascent_step(search);
    }
}

static int
source_class(const struct victim_source *source)
{
    return !source->common_ancestor ? 2 : !source->within_nominal;
}

static bool
source_before(const void *a_, const void *b_)
{
    const struct victim_source *a = &((const struct queue *) a_)->source;
    const struct victim_source *b = &((const struct queue *) b_)->source;
    if (a->next->evicted != b->next->evicted) {
        return a->next->evicted;
    }
    if (a->n_caps_below != b->n_caps_below) {
        return a->n_caps_below < b->n_caps_below;
    }
    if (a->next->demoted != b->next->demoted) {
        return a->next->demoted;
    }
    if (source_class(a) != source_class(b)) {
        return source_class(a) < source_class(b);
    }
    return allocations_compare(a->next, b->next) < 0;
}

static const struct heap_order source_order = {source_before, NULL};

static bool
still_borrows(const struct victim_search *search, const struct queue *queue)
{
    const struct quota_node *common_ancestor = queue->source.common_ancestor;
    for (const struct quota_node *up = &queue->node; common_ancestor && up != common_ancestor;
         up = up->parent) {
        if (!search_may_reclaim_from(search, up)) {
            return false;
        }
    }
    return true;
}

/* Whether borrowWithinCohort lets the preemptor evict 'allocation' in order to borrow. */
static bool
may_preempt_to_borrow(const struct victim_search *search, const struct allocation *allocation)
{
    const struct cluster_queue *spec = search->queue->spec;
    return spec->borrow && allocation->priority < search->entry->shape->priority &&
           allocation->priority <= spec->borrow_priority_threshold;
}

/* Takes the candidates of 'sched->scratch.sources' in order, until the request fits. */
static bool
take_candidates(struct victim_search *search, bool no_borrowing)
{
    heap_t *sources = &search->sched->scratch.sources;
    size_t n = sources->n;
    for (sources->n = 0; sources->n < n;) {
        heap_fix(sources, &source_order, sources->n++);
    }

    search->no_borrowing = no_borrowing;
    while (sources->n) {
        struct queue *queue = sources->items[0];
        struct allocation *allocation = queue->source.next;
        bool lacks_right = source_class(&queue->source) == 1;
        if (!still_borrows(search, queue) ||
            (lacks_right && !no_borrowing && !search->queue->spec->borrow)) {
            heap_remove(sources, &source_order, 0);
            continue;
        }

        bool to_borrow = lacks_right && may_preempt_to_borrow(search, allocation);
        if (no_borrowing || !lacks_right || to_borrow) {
            allocation_lift(search->sched, allocation);
            if (search_take(search, allocation,
                            queue == search->queue ? VICTIM_IN_QUEUE
                            : to_borrow            ? VICTIM_RECLAIMED_WHILE_BORROWING
                                                   : VICTIM_RECLAIMED)) {
                return true;
            }
        }
        queue->source.next = NULL;
        if (search_peek(search, queue)) {
            heap_fix(sources, &source_order, 0);
        } else {
            heap_remove(sources, &source_order, 0);
        }
    }
    return false;
}

static bool
is_under_quota(const struct victim_search *search)
{
    VEC_FOR_EACH (charge, search->charges) {
        if (charge->contested && charge->fq->used[LEDGER_PLANNED] >= charge->fq->quota) {
            return false;
        }
    }
    return true;
}

bool
classical_search(struct victim_search *search)
{
    bool others = false, within_nominal = false;
    classical_collect(search);
    VEC_FOR_EACH (item, &search->sched->scratch.sources) {
        const struct queue *queue = *item;
        others |= queue != search->queue;
        within_nominal |= queue->source.within_nominal;
    }

    bool borrows = search->queue->spec->borrow;
    if (!others || (!borrows && !is_under_quota(search))) {
        return take_candidates(search, false);
    }
    bool no_borrowing_first = !borrows && !within_nominal;
    if (take_candidates(search, no_borrowing_first)) {
        return true;
    }
    victims_restore(search->sched, search->victims);
    search->victims->n = 0;
    search_restart(search);
    classical_collect(search);
    return take_candidates(search, !no_borrowing_first);
}
