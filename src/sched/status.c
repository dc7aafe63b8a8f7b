/* What goes into the statuses of queues and cohorts. */
#include "usher/sched/view.h"

#include "share.h"
#include "tree.h"

static void
add_share(const struct sched *sched, struct member *member, struct sched_queue_status *status)
{
    status->has_share = sched->policy->fair_sharing;
    if (status->has_share && member) {
        status->weighted_share = member->told_share = share_published(member);
    }
}

static struct sched_usage
pair_usage(const struct cell *cell, wide_t reserved, wide_t admitted)
{
    return (struct sched_usage){cell->flavor, cell->resource, narrow(cell->quota), narrow(reserved),
                                narrow(admitted)};
}

void
sched_cluster_queue_status(struct sched *sched, atom_t name, struct sched_queue_status *status)
{
    sched_refresh(sched);
    struct queue *queue = table_find(&sched->queues, NULL, name);
    if (!queue || !queue->spec) {
        return;
    }
    status->inactive_reason = queue->inactive_reason;
    buf_add_string(&status->message, queue->message);
    status->n_pending = queue->n_pending;
    status->n_reserving = queue->n_reserving;
    status->n_admitted = queue->n_admitted;
    VEC_FOR_EACH (item, &queue->offers) {
        const struct cell *cell = *item;
        VEC_PUSH(&status->usage, pair_usage(cell, cell->used[LEDGER_HELD], cell->admitted));
    }
    add_share(sched, &queue->member, status);
}

void
sched_cohort_status(struct sched *sched, atom_t name, struct sched_queue_status *status)
{
    sched_refresh(sched);
    add_share(sched, table_find(&sched->cohorts, NULL, name), status);
}

static void
add_local_activity(const struct local *local, struct sched_queue_status *status)
{
    const char *message = "Can't submit new workloads to clusterQueue";
    if (local->spec->meta.error) {
        status->inactive_reason = "Invalid";
        message = local->spec->meta.error;
    } else if (local->spec->stop_policy || local->spec->meta.deleting) {
        status->inactive_reason = "Stopped";
        message = "LocalQueue is stopped";
    } else if (!local->queue || !local->queue->spec) {
        status->inactive_reason = "ClusterQueueDoesNotExist";
    } else if (local->queue->inactive_reason) {
        status->inactive_reason = "ClusterQueueIsInactive";
    } else {
        message = "Can submit new workloads to localQueue";
    }
    buf_add_string(&status->message, message);
}

void
sched_local_queue_status(struct sched *sched, atom_t namespace, atom_t name,
                         struct sched_queue_status *status)
{
    sched_refresh(sched);
    const struct local *local = table_find(&sched->locals, namespace, name);
    if (!local || !local->spec) {
        return;
    }
    add_local_activity(local, status);
    status->n_pending = local->n_pending;
    status->n_reserving = local->n_reserving;
    status->n_admitted = local->n_admitted;
    if (!local->queue) {
        return;
    }
    VEC_FOR_EACH (cell, &local->queue->offers) {
        struct local_usage found = {0};
        VEC_FOR_EACH (usage, &local->usage) {
            found = usage->cell == *cell ? *usage : found;
        }
        VEC_PUSH(&status->usage, pair_usage(*cell, found.reserved, found.admitted));
    }
    if (local->queue->by_usage) {
        status->has_rank = true;
        status->rank = local->rank;
        status->consumed_at = local->consumed_at;
        VEC_FOR_EACH (consumed, &local->consumed) {
            quantity_t value = (quantity_t) (consumed->value * (double) QUANTITY_ONE + 0.5);
            VEC_PUSH(&status->consumed, (struct quantity_entry){consumed->resource, value});
        }
    }
}

void
sched_queue_status_destroy(struct sched_queue_status *status)
{
    buf_destroy(&status->message);
    VEC_DESTROY(&status->usage);
    VEC_DESTROY(&status->consumed);
}

struct sched_effort
sched_last_effort(const struct sched *sched)
{
    return (struct sched_effort){sched->n_tried, sched->n_admissions};
}

static void
set_claims_on_nodes(struct sched *sched, void (*set)(struct topo *, struct topo_charge *))
{
    LIST_FOR_EACH (link, &sched->claimants) {
        const struct holding *holding = CONTAINER_OF(link, struct claimant, link)->holding;
        set(sched->topo, holding ? holding->node_charge : NULL);
    }
}

bool
sched_node_is_overcommitted(struct sched *sched, atom_t node)
{
    /* A claim shares its nodes with its victims on purpose. */
    set_claims_on_nodes(sched, topo_lift);
    bool overcommitted = topo_is_overcommitted(sched->topo, node);
    set_claims_on_nodes(sched, topo_restore);
    return overcommitted;
}
