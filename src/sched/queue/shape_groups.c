#include "shape_groups.h"

#include "sched/limits/limit_table.h"
#include "sched/quota/quota_request.h"

static void
forget_samples(const struct shape *shape)
{
    struct queue *queue = shape_queue(shape);
    if (queue) {
        queue->pending.samples_known = false;
    }
}

/* A limit may cap the size of a workload that can shrink, so that has no group. */
static bool
may_shrink(const struct demand *demand)
{
    VEC_FOR_EACH (pods, demand) {
        if (pods->min_count) {
            return true;
        }
    }
    return false;
}

void
shape_join_group(struct sched *sched, struct shape *shape, uint64_t pair_hash)
{
    if (!shape->limit_rows || shape->state != SHAPE_READY || may_shrink(shape->request->demand)) {
        forget_samples(shape);
        return;
    }
    uint64_t hash = hash_add(pair_hash + shape->limit_rows, (uint32_t) shape->priority);
    struct shape_group *group =
        table_find(&sched->shape_groups, shape->request, table_number(hash));
    if (!group) {
        group = xcalloc(1, sizeof *group);
        group->hash = hash;
        list_init(&group->shapes);
        table_put(&sched->shape_groups, shape->request, table_number(hash), group);
        forget_samples(shape);
    }
    group->n_shapes++;
    group->parked = 0; /* It may stem from a retry pass before limits refused all the others. */
    shape->group = group;
    list_append(&group->shapes, &shape->group_link);
}

void
shape_leave_group(struct sched *sched, struct shape *shape)
{
    struct shape_group *group = shape->group;
    if (!group || group->sample == shape) {
        forget_samples(shape);
    }
    list_remove(&shape->group_link);
    if (group && !--group->n_shapes) {
        free(table_remove(&sched->shape_groups, shape->request, table_number(group->hash)));
    }
}

void
shape_park(struct queue *queue, struct shape *shape)
{
    shape->parked = queue->node.tree->retry.id;
    if (shape->group && queue_groups_shapes(queue)) {
        shape->group->parked = shape->parked;
    }
}

const shape_vec *
queue_sample_shapes(struct sched *sched, struct queue *queue)
{
    struct pending_queue *pending = &queue->pending;
    if (!table_count(&sched->shape_groups) || !queue->spec || !queue_groups_shapes(queue)) {
        return &pending->shapes;
    }
    if (!pending->samples_known) {
        uint64_t stamp = ++sched->stamp;
        pending->samples.n = 0;
        VEC_FOR_EACH (shape, &pending->shapes) {
            struct shape_group *group = (*shape)->group;
            if (!group || group->sampled != stamp) {
                VEC_PUSH(&pending->samples, *shape);
            }
            if (group && group->sampled != stamp) {
                group->sampled = stamp;
                group->sample = *shape;
            }
        }
        pending->samples_known = true;
    }
    return &pending->samples;
}

bool
sample_is_refused(struct sched *sched, const struct queue *queue, const struct shape *sample)
{
    if (queue_blocks(queue) || !limits_refuse_steadily(sched, sample)) {
        return false;
    }
    if (sample->group && queue_groups_shapes(queue)) {
        LIST_FOR_EACH_ITEM (const struct shape, shape, group_link, &sample->group->shapes) {
            if (!limits_refuse_steadily(sched, shape)) {
                return false;
            }
        }
    }
    return true;
}
