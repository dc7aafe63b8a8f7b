/* The victim search without fair sharing: borrowers first, then the preemptor's own queue. */
#include "victims.h"

#include "holding.h"

/* Lists the queues under 'member' that have a candidate and borrow all the way up to it. */
static void
collect_under(struct search *search, struct member *member, const struct source *side)
{
    search->sched->work++;
    if (!search_exposes(search, member) || search_rules_out(search, member)) {
        return;
    }
    if (member->is_queue && search_peek(search, member_queue(member))) {
        struct source *source = &member_queue(member)->source;
        source->meeting = side->meeting;
        source->advantage = side->advantage;
        source->ring = side->ring;
        VEC_PUSH(&search->sched->sources, member_queue(member));
    }
    VEC_FOR_EACH (child, &member->children) {
        collect_under(search, *child, side);
    }
}

void
classical_collect(struct search *search)
{
    struct queue *queue = search->queue;
    search->sched->sources.n = 0;
    if (search_peek(search, queue)) {
        VEC_PUSH(&search->sched->sources, queue);
    }
    if (!queue->spec->reclaim) {
        return;
    }

    struct source side = {0};
    ascent_start(search);
    for (struct member *from = &queue->member; from != queue->member.fence; from = from->parent) {
        side.meeting = from->parent;
        side.advantage |= ascent_within_quota(search);
        side.ring += !from->is_queue && ascent_exceeds_maximum(search);
        VEC_FOR_EACH (child, &from->parent->children) {
            if (*child != from) {
                collect_under(search, *child, &side);
            }
        }
        ascent_step(search);
    }
}

static int
source_class(const struct source *source)
{
    return !source->meeting ? 2 : !source->advantage;
}

static bool
source_before(const void *a_, const void *b_)
{
    const struct source *a = &((const struct queue *) a_)->source;
    const struct source *b = &((const struct queue *) b_)->source;
    if (a->next->evicted != b->next->evicted) {
        return a->next->evicted;
    }
    if (a->ring != b->ring) {
        return a->ring < b->ring;
    }
    if (source_class(a) != source_class(b)) {
        return source_class(a) < source_class(b);
    }
    return holdings_compare(a->next, b->next) < 0;
}

static const struct heap_order source_order = {source_before, NULL};

static bool
is_still_exposed(const struct search *search, const struct queue *queue)
{
    const struct member *meeting = queue->source.meeting;
    for (const struct member *up = &queue->member; meeting && up != meeting; up = up->parent) {
        if (!search_exposes(search, up)) {
            return false;
        }
    }
    return true;
}

/* Whether the preemptor may evict 'holding' in order to borrow. */
static bool
may_outbid(const struct search *search, const struct holding *holding)
{
    const struct cluster_queue *spec = search->queue->spec;
    return spec->borrow && holding->priority < search->entry->workload.priority &&
           holding->priority <= spec->borrow_priority_threshold;
}

/* Takes the candidates of 'sched->sources' in order, until the request fits. */
static bool
run_pass(struct search *search, bool strict)
{
    heap_t *sources = &search->sched->sources;
    size_t n = sources->n;
    for (sources->n = 0; sources->n < n;) {
        heap_fix(sources, &source_order, sources->n++);
    }

    search->strict = strict;
    while (sources->n) {
        struct queue *queue = sources->items[0];
        struct holding *holding = queue->source.next;
        bool outranked = source_class(&queue->source) == 1;
        if (!is_still_exposed(search, queue) ||
            (outranked && !strict && !search->queue->spec->borrow)) {
            heap_remove(sources, &source_order, 0);
            continue;
        }

        bool outbids = outranked && may_outbid(search, holding);
        if (strict || !outranked || outbids) {
            holding_lift(search->sched, holding);
            if (search_take(search, holding,
                            queue == search->queue ? VICTIM_IN_QUEUE
                            : outbids              ? VICTIM_RECLAIMED_WHILE_BORROWING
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
is_under_quota(const struct search *search)
{
    VEC_FOR_EACH (charge, search->charges) {
        if (charge->contested && charge->cell->used[LEDGER_PLANNED] >= charge->cell->quota) {
            return false;
        }
    }
    return true;
}

bool
classical_search(struct search *search)
{
    bool others = false, advantage = false;
    classical_collect(search);
    VEC_FOR_EACH (item, &search->sched->sources) {
        const struct queue *queue = *item;
        others |= queue != search->queue;
        advantage |= queue->source.advantage;
    }

    bool borrows = search->queue->spec->borrow;
    if (!others || (!borrows && !is_under_quota(search))) {
        return run_pass(search, false);
    }
    bool strict_first = !borrows && !advantage;
    if (run_pass(search, strict_first)) {
        return true;
    }
    victims_restore(search->sched, search->victims);
    search->victims->n = 0;
    search_restart(search);
    classical_collect(search);
    return run_pass(search, !strict_first);
}
