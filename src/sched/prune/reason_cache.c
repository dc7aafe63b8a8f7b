#include "reason_cache.h"

#include "sched/queue/shape_groups.h"
#include "sched/quota/ledger.h"
#include "sched/quota/quota_request.h"
#include "sched/reservations/reservation_limit.h"
#include "sched/state/marks.h"

bool
reason_cache_is_valid(const struct quota_node *node)
{
    if (!node->prune.reasons_known) {
        return false;
    }
    VEC_FOR_EACH (fq, &node->quotas) {
        for (enum ledger ledger = LEDGER_HELD; ledger <= LEDGER_PLANNED; ledger++) {
            wide_t room = ledger_available(*fq, ledger);
            if (room < (*fq)->prune.valid_room[ledger].low ||
                room > (*fq)->prune.valid_room[ledger].high) {
                return false;
            }
        }
    }
    return true;
}

/* Narrows 'valid_room' so that it stays on one side of every request from 'least' to 'most'. */
static void
note_request(struct flavor_quota *fq, int64_t least, int64_t most)
{
    for (enum ledger ledger = LEDGER_HELD; ledger <= LEDGER_PLANNED; ledger++) {
        struct room_range *valid_room = &fq->prune.valid_room[ledger];
        wide_t room = ledger_available(fq, ledger);
        if (room >= widen(least)) {
            valid_room->low = MAX(valid_room->low, MIN(room, widen(most)));
        }
        if (room < widen(most)) {
            valid_room->high = MIN(valid_room->high, MAX(room, widen(least) - 1));
        }
    }
}

static void
note_quota_request(const struct quota_request *request)
{
    VEC_FOR_EACH (need, &request->needs) {
        for (size_t i = 0; need->group && i < need->n_items; i++) {
            const struct need_item *item = &request->items.items[need->first_item + i];
            int64_t amount = need_amount(item, request_full_count(request));
            struct need_item all =
                request_total(request, need->group->resources.items[item->index]);
            int64_t total = need_amount(&all, request_full_count(request));
            for (size_t flavor = 0; total && flavor < need->n_flavors; flavor++) {
                note_request(need_quota(need, flavor, item), amount, total);
            }
        }
    }
}

/* Whether quota alone decides why the workloads wait.  It does not if one of several needs may lack
 * nodes, or if a smaller size may await the victims of a claim. */
static bool
has_plain_cause(const struct quota_request *request, const struct cohort_tree *tree)
{
    return (!request->placed || request->needs.n == 1) &&
           (request->elastic < 0 || list_is_empty(&tree->claimants));
}

/* Returns false if more than the room in its quotas decides why the queue's shapes are parked. */
static bool
note_queue(struct sched *sched, struct queue *queue)
{
    const shape_vec *samples = queue_sample_shapes(sched, queue);
    VEC_FOR_EACH (item, samples) {
        const struct shape *shape = *item;
        if (shape->request->inadmissible || shape->state != SHAPE_READY) {
            continue;
        }
        if (queue_blocks(queue) || !shape_is_parked(shape, queue)) {
            return false;
        }
        uint32_t code = group_is_parked(shape, queue) ? shape->group->code : shape->code;
        if (code == park_code(PARK_LIMIT, 0) && sample_is_refused(sched, queue, shape)) {
            continue;
        }
        if (code % N_PARK_REASONS != PARK_SHORT ||
            !has_plain_cause(shape->request, queue->node.tree) ||
            !reservations_keep_reason(sched, shape)) {
            return false;
        }
        note_quota_request(shape->request);
    }
    return true;
}

/* Narrows the parent's 'valid_room' to the child's.  While nothing changes under a cohort, a
 * child's room moves in the same direction as the cohort's, and no further. */
static void
note_child(const struct quota_node *child)
{
    VEC_FOR_EACH (item, &child->quotas) {
        const struct flavor_quota *fq = *item;
        for (enum ledger ledger = LEDGER_HELD; ledger <= LEDGER_PLANNED; ledger++) {
            struct room_range *valid_room = &fq->parent->prune.valid_room[ledger];
            wide_t offset = ledger_available(fq->parent, ledger) - ledger_available(fq, ledger);
            valid_room->low = MAX(valid_room->low, fq->prune.valid_room[ledger].low + offset);
            valid_room->high = MIN(valid_room->high, fq->prune.valid_room[ledger].high + offset);
        }
    }
}

static bool
record(struct sched *sched, struct quota_node *node)
{
    if (reason_cache_is_valid(node)) {
        return true;
    }
    VEC_FOR_EACH (fq, &node->quotas) {
        (*fq)->prune.valid_room[LEDGER_HELD] = (*fq)->prune.valid_room[LEDGER_PLANNED] =
            (struct room_range){-4 * WIDE_UNLIMITED, 4 * WIDE_UNLIMITED};
    }
    bool known = !node->is_queue || note_queue(sched, node_queue(node));
    VEC_FOR_EACH (child, &node->children) {
        known &= record(sched, *child);
        if (known) {
            note_child(*child);
        }
    }
    return node->prune.reasons_known = known;
}

void
reason_cache_record(struct sched *sched, struct cohort_tree *tree)
{
    VEC_FOR_EACH (root, &tree->roots) {
        record(sched, *root);
    }
}

static void
list_stale(const struct quota_node *node, queue_vec *queues)
{
    if (reason_cache_is_valid(node)) {
        return;
    }
    if (node->is_queue) {
        VEC_PUSH(queues, node_queue(node));
    }
    VEC_FOR_EACH (child, &node->children) {
        list_stale(*child, queues);
    }
}

void
reason_cache_list_stale(const struct cohort_tree *tree, queue_vec *queues)
{
    VEC_FOR_EACH (root, &tree->roots) {
        list_stale(*root, queues);
    }
}
