#include "policies.h"

#include <string.h>

#include "sched/quota/cohort_tree.h"

struct quota_node *
target_node(const struct sched *sched, const struct policy_target *target)
{
    if (target->kind == TARGET_CLUSTER_QUEUE) {
        struct queue *queue = table_find(&sched->queues, NULL, target->name);
        return queue && queue->spec ? &queue->node : NULL;
    }
    /* A cohort exists if it has an object, or if a member names it. */
    return target->kind == TARGET_COHORT ? table_find(&sched->cohorts, NULL, target->name) : NULL;
}

void
node_list_queues(struct quota_node *node, queue_vec *queues)
{
    if (node && node->is_queue) {
        VEC_PUSH(queues, node_queue(node));
    }
    for (size_t i = 0; node && i < node->children.n; i++) {
        node_list_queues(node->children.items[i], queues);
    }
}

static bool
target_exists(const struct sched *sched, const struct policy_target *target)
{
    if (target->kind == TARGET_LOCAL_QUEUE) {
        const struct local_queue_state *local_queue =
            table_find(&sched->local_queues, target->namespace, target->name);
        return local_queue && local_queue->spec;
    }
    return target->kind == TARGET_USER || target_node(sched, target);
}

const struct queue *
queue_under(const struct sched *sched, const struct quota_node *node, atom_t name)
{
    const struct queue *queue = table_find(&sched->queues, NULL, name);
    return queue && queue->spec && node_is_under(&queue->node, node) ? queue : NULL;
}

void
describe_stray_queue(const struct sched *sched, const struct reservation *reservation, atom_t name,
                     struct buf *message)
{
    const struct policy_target *target = &reservation->policy.target;
    buf_printf(message, "spec.for: ClusterQueue %s ", name);
    if (target_node(sched, &(struct policy_target){TARGET_CLUSTER_QUEUE, .name = name})) {
        buf_printf(message, "is outside %s %s", target_kind_names[target->kind], target->name);
    } else {
        buf_add_string(message, "doesn't exist");
    }
}

static const char *
reservation_problem(const struct sched *sched, const struct reservation *reservation,
                    struct buf *message)
{
    if (sched->now >= reservation->end) {
        buf_printf(message, "The Reservation ended at %s", usec_format(reservation->end).text);
        return "Ended";
    }
    if (reservation->flavor && !table_find(&sched->flavors, NULL, reservation->flavor)) {
        buf_printf(message, "spec.flavor: ResourceFlavor %s doesn't exist", reservation->flavor);
        return "FlavorNotFound";
    }
    /* With none of its queues, a misspelt name would turn a Reservation into maintenance. */
    VEC_FOR_EACH (name, &reservation->queues) {
        if (queue_under(sched, target_node(sched, &reservation->policy.target), *name)) {
            return NULL;
        }
    }
    if (reservation->queues.n) {
        describe_stray_queue(sched, reservation, reservation->queues.items[0], message);
    }
    return reservation->queues.n ? "QueueNotFound" : NULL;
}

const char *
policy_problem(const struct sched *sched, const struct policy *policy, struct buf *message)
{
    const struct policy_target *target = &policy->target;
    if (policy->meta.error) {
        if (message) {
            buf_add_string(message, policy->meta.error);
        }
        return "Invalid";
    }
    if (!target_exists(sched, target)) {
        if (message) {
            buf_printf(message, "%s %s%s%s doesn't exist", target_kind_names[target->kind],
                       str_or(target->namespace, ""), target->namespace ? "/" : "", target->name);
        }
        return "TargetNotFound";
    }
    if (policy->kind != POLICY_RESERVATION) {
        return NULL;
    }
    struct buf unread = {0};
    const char *problem =
        reservation_problem(sched, (const void *) policy, message ? message : &unread);
    buf_destroy(&unread);
    return problem;
}

static int
compare_names(const void *a, const void *b)
{
    return strcmp((*(const struct policy *const *) a)->meta.name,
                  (*(const struct policy *const *) b)->meta.name);
}

void
policies_list(const struct sched *sched, enum policy_kind kind, policy_vec *policies)
{
    size_t first = policies->n;
    TABLE_FOR_EACH (const struct policy, policy, &sched->limits.policies[kind]) {
        VEC_PUSH(policies, policy);
    }
    if (policies->n > first) {
        qsort(&policies->items[first], policies->n - first, sizeof(const struct policy *),
              compare_names);
    }
}

void
policies_link(struct sched *sched)
{
    policy_vec policies = {0};
    queue_vec queues = {0};
    for (enum policy_kind kind = 0; kind < N_POLICY_KINDS; kind++) {
        policies_list(sched, kind, &policies);
    }
    VEC_FOR_EACH (item, &policies) {
        const struct policy *policy = *item;
        mark_policy_changed(sched, policy);
        queues.n = 0;
        if (!policy_problem(sched, policy, NULL)) {
            node_list_queues(target_node(sched, &policy->target), &queues);
        }
        VEC_FOR_EACH (queue, &queues) {
            VEC_PUSH(&(*queue)->limits.policies[policy->kind], rc_ref(policy));
        }
    }
    VEC_DESTROY(&policies);
    VEC_DESTROY(&queues);
}

void
policies_unlink(struct sched *sched)
{
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        for (enum policy_kind kind = 0; kind < N_POLICY_KINDS; kind++) {
            VEC_DESTROY_WITH(&queue->limits.policies[kind], rc_unref);
        }
    }
}

void
mark_policy_changed(struct sched *sched, const struct policy *policy)
{
    const void *old = table_put(&sched->limits.unreported, table_number(policy->kind),
                                policy->meta.name, rc_ref(policy));
    rc_unref(old);
}
