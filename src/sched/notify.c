#include "notify.h"

#include "backlog.h"
#include "plan.h"
#include "tree.h"

/* For how many shapes of each queue passing causes are kept up to date. */
#define FRONT_SHAPES 16

#define NEVER_TOLD UINT32_MAX

void
notify_member(struct sched *sched, struct member *member)
{
    if (!list_is_linked(&member->changed_link)) {
        list_append(&sched->changed_members, &member->changed_link);
    }
}

void
notify_local(struct sched *sched, struct local *local)
{
    if (!list_is_linked(&local->changed_link)) {
        list_append(&sched->changed_locals, &local->changed_link);
    }
}

static void
reconsider(struct sched *sched, struct sched_entry *entry)
{
    if (!list_is_linked(&entry->untold_link) && !entry->workload.held) {
        list_append(&sched->untold, &entry->untold_link);
    }
}

void
notify_afresh(struct sched *sched, struct sched_entry *entry)
{
    entry->told = NEVER_TOLD;
    reconsider(sched, entry);
}

void
notify_cause(struct sched *sched, struct shape *shape, enum cause_kind kind, uint64_t detail)
{
    uint32_t cause = cause_make(kind, detail);
    if (shape->cause != cause) {
        shape->cause = cause;
        member_forget_sums(&shape->plan->local->queue->member);
    }
    struct sched_entry *entry = shape_front(shape);
    if (entry->told != shape->cause &&
        (shape->plan->local->queue->n_passed < FRONT_SHAPES || kind == CAUSE_MIN_RUNTIME)) {
        reconsider(sched, entry);
    }
}

static uint32_t
present_cause(const struct sched_entry *entry)
{
    const struct shape *shape = entry->shape;
    if (shape->plan->bar) {
        return CAUSE_UNKNOWN;
    }
    if (shape->state == SHAPE_CLAIMING) {
        return CAUSE_CLAIMING;
    }
    struct queue *queue = shape->plan->local->queue;
    if (queue_blocks(queue) && (entry->slot || backlog_head(queue) != shape)) {
        return CAUSE_BEHIND;
    }
    return shape->cause;
}

void
notify_flush_waits(struct sched *sched)
{
    for (struct list *link; (link = list_pop(&sched->untold));) {
        struct sched_entry *entry = CONTAINER_OF(link, struct sched_entry, untold_link);
        uint32_t cause = present_cause(entry);
        if (entry->told != cause) {
            entry->told = cause;
            if (sched->listener->waits) {
                sched->listener->waits(sched->aux, entry->owner);
            }
        }
    }
}

void
notify_flush_statuses(struct sched *sched)
{
    const struct sched_listener *listener = sched->listener;
    for (struct list *link; (link = list_pop(&sched->changed_members));) {
        const struct member *member = CONTAINER_OF(link, struct member, changed_link);
        void (*changed)(void *, atom_t) =
            member->is_queue ? listener->cluster_queue_changed : listener->cohort_changed;
        if (member->spec && changed) {
            changed(sched->aux, member->name);
        }
    }
    for (struct list *link; (link = list_pop(&sched->changed_locals));) {
        const struct local *local = CONTAINER_OF(link, struct local, changed_link);
        if (local->spec && listener->local_queue_changed) {
            listener->local_queue_changed(sched->aux, local->namespace, local->name);
        }
    }
}
