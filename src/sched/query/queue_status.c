/* What goes into the statuses of queues and cohorts. */
#include "usher/sched/view.h"

#include "sched/objects.h"
#include "sched/queue/pending_queue.h"
#include "sched/quota/share.h"

static void
add_share(const struct sched *sched, struct quota_node *node, struct sched_queue_status *status)
{
    status->has_share = sched->policy->fair_sharing;
    if (status->has_share && node) {
        status->weighted_share = node->reported_share = share_published(node);
    }
}

static struct sched_usage
pair_usage(const struct flavor_quota *fq, wide_t reserved, wide_t admitted)
{
    return (struct sched_usage){fq->flavor,        fq->resource,     narrow(fq->quota),
                                fq->follows_nodes, narrow(reserved), narrow(admitted)};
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
    VEC_FOR_EACH (item, &queue->spec_quotas) {
        const struct flavor_quota *fq = *item;
        VEC_PUSH(&status->usage, pair_usage(fq, fq->used[LEDGER_HELD], fq->admitted));
    }
    add_share(sched, &queue->node, status);
}

void
sched_cohort_status(struct sched *sched, atom_t name, struct sched_queue_status *status)
{
    sched_refresh(sched);
    add_share(sched, table_find(&sched->cohorts, NULL, name), status);
}

static void
add_local_activity(const struct local_queue_state *local_queue, struct sched_queue_status *status)
{
    const char *message = "Can't submit new workloads to clusterQueue";
    if (local_queue->spec->meta.error) {
        status->inactive_reason = "Invalid";
        message = local_queue->spec->meta.error;
    } else if (local_queue->spec->stop_policy || local_queue->spec->meta.deleting) {
        status->inactive_reason = "Stopped";
        message = "LocalQueue is stopped";
    } else if (!local_queue->queue || !local_queue->queue->spec) {
        status->inactive_reason = "ClusterQueueDoesNotExist";
    } else if (local_queue->queue->inactive_reason) {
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
    const struct local_queue_state *local_queue = table_find(&sched->local_queues, namespace, name);
    if (!local_queue || !local_queue->spec) {
        return;
    }
    add_local_activity(local_queue, status);
    status->n_pending = local_queue->n_pending;
    status->n_reserving = local_queue->n_reserving;
    status->n_admitted = local_queue->n_admitted;
    if (!local_queue->queue) {
        return;
    }
    VEC_FOR_EACH (fq, &local_queue->queue->spec_quotas) {
        const struct local_queue_usage *own = VEC_FIND(&local_queue->usage, fq, *fq);
        VEC_PUSH(&status->usage, pair_usage(*fq, own ? own->reserved : 0, own ? own->admitted : 0));
    }
    if (local_queue->queue->by_usage) {
        status->has_rank = true;
        status->rank = local_queue->rank;
        status->consumed_at = local_queue->consumed_at;
        VEC_FOR_EACH (consumed, &local_queue->consumed) {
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

size_t
sched_pending(struct sched *sched, atom_t cluster_queue, void **owners, size_t max)
{
    sched_refresh(sched);
    struct queue *queue = table_find(&sched->queues, NULL, cluster_queue);
    return queue ? pending_queue_list(sched, queue, owners, max) : 0;
}

struct sched_effort
sched_last_effort(const struct sched *sched)
{
    return (struct sched_effort){sched->pass.n_tried, sched->pass.n_admissions};
}
