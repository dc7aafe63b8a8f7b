#include "objects.h"

#include "policy_objects.h"
#include "sched/cycle/claim_review.h"
#include "sched/cycle/second_pass.h"
#include "sched/history/accounting.h"
#include "sched/preempt/claim.h"
#include "sched/queue/local_queue.h"
#include "sched/quota/cohort_tree.h"
#include "sched/quota/node_shares.h"
#include "sched/quota/quota_request.h"
#include "sched/quota/share.h"
#include "sched/state/marks.h"
#include "usher/model/names.h"
#include "usher/sched/devices.h"

/* Stores a model object under its name, or with NULL removes it. */
static void
store(struct table *table, atom_t name, const struct meta *object)
{
    const void *old = table_remove(table, NULL, name);
    if (object) {
        table_put(table, NULL, object->name, rc_ref(object));
    }
    rc_unref(old);
}

void
sched_set_flavor(struct sched *sched, atom_t name, const struct flavor *flavor)
{
    const struct meta *meta = flavor ? &flavor->meta : NULL;
    const struct flavor *old = table_find(&sched->flavors, NULL, name);
    sched->stale |= !meta_has_same_spec(old ? &old->meta : NULL, meta);
    if ((old && old->quota_from_nodes) != (flavor && flavor->quota_from_nodes)) {
        sched->stale = true;
        TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
            mark_node_changed(sched, &queue->node);
        }
    }
    if (!old || !flavor || old->topology != flavor->topology) {
        second_pass_note_change(sched, name);
    }
    topo_set_flavor(sched->topo, name, flavor);
    store(&sched->flavors, name, meta);
}

void
sched_set_topology(struct sched *sched, atom_t name, const struct topology *topology)
{
    const struct meta *meta = topology ? &topology->meta : NULL;
    sched->stale |= !meta_has_same_spec(table_find(&sched->topologies, NULL, name), meta);
    topo_set_topology(sched->topo, name, topology);
    store(&sched->topologies, name, meta);
}

void
sched_set_check(struct sched *sched, atom_t name, const struct admission_check *check)
{
    const struct admission_check *old = table_find(&sched->checks, NULL, name);
    sched->stale |= !old || !check || old->active != check->active ||
                    old->provisions != check->provisions || old->unsupported != check->unsupported;
    store(&sched->checks, name, check ? &check->meta : NULL);
}

void
sched_set_cohort(struct sched *sched, atom_t name, const struct cohort *cohort)
{
    struct quota_node *node = cohort_get(sched, name);
    const struct cohort *old = node->cohort;
    if (old && cohort && meta_has_same_spec(&old->meta, &cohort->meta) &&
        old->member.min_runtime == cohort->member.min_runtime &&
        old->preemption_fence == cohort->preemption_fence) {
        return;
    }
    RC_SET(node->cohort, cohort);
    node->spec = cohort ? &cohort->member : NULL;
    mark_node_changed(sched, node);
    sched->stale = true;
}

static void
mark_queue_changed(struct sched *sched, struct queue *queue)
{
    mark_node_changed(sched, &queue->node);
    LIST_FOR_EACH (link, &queue->local_queues) {
        mark_local_queue_changed(sched, CONTAINER_OF(link, struct local_queue_state, queue_link));
    }
}

void
sched_set_cluster_queue(struct sched *sched, atom_t name, const struct cluster_queue *spec)
{
    struct queue *queue = queue_get(sched, name);
    const struct cluster_queue *old = queue->spec;
    if (old && spec && meta_has_same_spec(&old->meta, &spec->meta) &&
        old->member.min_runtime == spec->member.min_runtime && old->backfill == spec->backfill &&
        old->default_runtime == spec->default_runtime && old->max_runtime == spec->max_runtime) {
        return;
    }
    RC_SET(queue->spec, spec);
    queue->node.spec = spec ? &spec->member : NULL;
    mark_queue_changed(sched, queue);
    sched->stale = true;
}

void
sched_set_local_queue(struct sched *sched, atom_t namespace, atom_t name,
                      const struct local_queue *spec)
{
    struct local_queue_state *local_queue = local_queue_get(sched, namespace, name);
    const struct local_queue *old = local_queue->spec;
    /* Other policies may apply to its workloads, and a Budget may name it. */
    sched->stale |=
        sched->limits.linked && (!old || !spec || old->cluster_queue != spec->cluster_queue);
    history_set_factor(sched, local_queue);
    local_queue_set_spec(sched, local_queue, spec);
}

void
sched_set_namespace(struct sched *sched, atom_t name, const struct namespace_info *namespace)
{
    const struct namespace_info *old = table_find(&sched->namespaces, NULL, name);
    bool same = old && namespace && labels_equal(&old->labels, &namespace->labels);
    store(&sched->namespaces, name, namespace ? &namespace->meta : NULL);
    if (same || sched->stale) {
        return;
    }
    TABLE_FOR_EACH (struct local_queue_state, local_queue, &sched->local_queues) {
        if (local_queue->namespace == name && local_queue->active && local_queue->n_pending) {
            requests_update(sched, local_queue);
            tree_wake(sched, local_queue->queue->node.tree);
        }
    }
}

bool
sched_set_node(struct sched *sched, atom_t name, const struct node *node)
{
    bool changes_quota = node_shares_depend_on(sched, topo_node_object(sched->topo, name), node);
    sched->stale |= changes_quota;
    topo_set_node(sched->topo, name, node);
    return changes_quota;
}

void
sched_count_pod(struct sched *sched, atom_t node, const struct pod_usage *usage, int delta)
{
    topo_count_pod(sched->topo, node, usage, delta);
}

void
sched_set_slice(struct sched *sched, atom_t name, const struct resource_slice *slice)
{
    topo_set_slice(sched->topo, name, slice);
}

void
sched_set_device_class(struct sched *sched, atom_t name, const struct device_class *class)
{
    const struct device_class *old = topo_device_class(sched->topo, name);
    sched->stale |=
        (old ? old->extended_resource : NULL) != (class ? class->extended_resource : NULL);
    topo_set_device_class(sched->topo, name, class);
}

void
sched_count_hold(struct sched *sched, const struct device_hold *hold, int delta)
{
    topo_count_hold(sched->topo, hold, delta);
}

void
describe_broken_cohort(const struct sched *sched, const struct quota_node *cohort, struct buf *text)
{
    if (cohort->cohort->meta.error) {
        buf_printf(text, "is under Cohort %s, which is invalid: %s", cohort->name,
                   cohort->cohort->meta.error);
        return;
    }
    buf_printf(text, "is under a cycle of Cohorts: %s", cohort->name);
    const struct quota_node *node = cohort;
    do {
        node = table_find(&sched->cohorts, NULL, node->spec->parent);
        buf_printf(text, " -> %s", node->name);
    } while (node != cohort);
}

/* Why a ClusterQueue cannot admit.  The first problem gives the Active condition's reason. */
struct queue_problems {
    const char *reason;
    struct buf text;
};

static struct buf *
add_problem(struct queue_problems *problems, const char *reason)
{
    problems->reason = str_or(problems->reason, reason);
    buf_separate(&problems->text, ", ");
    return &problems->text;
}

static void
add_name(struct buf *names, atom_t name)
{
    buf_separate(names, ",");
    buf_add_string(names, str_or(name, ""));
}

/* Adds a problem if there are any 'names', and empties 'names'. */
static void
add_references(struct queue_problems *problems, const char *reason, const char *what,
               struct buf *names)
{
    if (names->length) {
        buf_printf(add_problem(problems, reason), "references %s(s): %s", what, buf_string(names));
    }
    buf_destroy(names);
}

/* MultiKueue runs a job in another cluster, so nodes that are provisioned here would stay idle. */
static void
check_controllers(const struct sched *sched, const struct cluster_queue *spec,
                  struct queue_problems *problems)
{
    struct buf dispatching = {0}, provisioning = {0};
    VEC_FOR_EACH (rule, &spec->checks) {
        const struct admission_check *check = table_find(&sched->checks, NULL, rule->check);
        if (check && (check->provisions || str_equal(check->controller, CONTROLLER_MULTIKUEUE))) {
            add_name(check->provisions ? &provisioning : &dispatching, rule->check);
        }
    }
    if (dispatching.length && provisioning.length) {
        buf_printf(add_problem(problems, "MultiKueueWithProvisioningRequest"),
                   "Cannot use both MultiKueue and ProvisioningRequest AdmissionChecks together, "
                   "found: %s, %s",
                   dispatching.data, provisioning.data);
    }
    buf_destroy(&provisioning);
    buf_destroy(&dispatching);
}

static void
check_references(const struct sched *sched, const struct cluster_queue *spec,
                 struct queue_problems *problems)
{
    struct buf flavors = {0}, invalid = {0}, checks = {0}, inactive = {0};
    VEC_FOR_EACH (group, &spec->member.groups) {
        VEC_FOR_EACH (quotas, &group->flavors) {
            const struct flavor *flavor = table_find(&sched->flavors, NULL, quotas->flavor);
            if (!flavor || flavor->meta.error) {
                add_name(flavor ? &invalid : &flavors, quotas->flavor);
            }
        }
    }
    VEC_FOR_EACH (rule, &spec->checks) {
        const struct admission_check *check = table_find(&sched->checks, NULL, rule->check);
        if (check && check->unsupported) {
            buf_printf(add_problem(problems, "AdmissionCheckInactive"), UNSUPPORTED_CHECK_FORMAT,
                       rule->check, check->controller);
        } else if (!check || !check->active) {
            add_name(check ? &inactive : &checks, rule->check);
        }
    }
    add_references(problems, "FlavorNotFound", "missing ResourceFlavor", &flavors);
    add_references(problems, "FlavorNotFound", "invalid ResourceFlavor", &invalid);
    add_references(problems, "AdmissionCheckNotFound", "missing AdmissionCheck", &checks);
    add_references(problems, "AdmissionCheckInactive", "inactive AdmissionCheck", &inactive);
}

static void
check_topologies(const struct sched *sched, struct queue *queue, struct queue_problems *problems)
{
    queue->all_topology = queue->spec_quotas.n;
    VEC_FOR_EACH (group, &queue->spec->member.groups) {
        VEC_FOR_EACH (quotas, &group->flavors) {
            const struct flavor *flavor = table_find(&sched->flavors, NULL, quotas->flavor);
            if (!flavor || !flavor->topology) {
                queue->all_topology = false;
            } else if (!table_find(&sched->topologies, NULL, flavor->topology)) {
                buf_printf(add_problem(problems, "TopologyNotFound"),
                           "there is no Topology \"%s\" for TAS flavor \"%s\"", flavor->topology,
                           quotas->flavor);
            }
        }
    }
}

static void
find_problems(const struct sched *sched, struct queue *queue, struct queue_problems *problems)
{
    const struct cluster_queue *spec = queue->spec;
    if (spec->stop_policy) {
        buf_add_string(add_problem(problems, "Stopped"), "is stopped");
    }
    check_controllers(sched, spec, problems);
    check_references(sched, spec, problems);
    check_topologies(sched, queue, problems);
    if (spec->meta.error) {
        buf_printf(add_problem(problems, "Invalid"), "is invalid: %s", spec->meta.error);
    }
    VEC_FOR_EACH (group, &spec->member.groups) {
        if (group->flavors.n > MAX_GROUP_FLAVORS) {
            buf_printf(add_problem(problems, "Invalid"),
                       "has a resource group with more than %d flavors", MAX_GROUP_FLAVORS);
        }
    }
    const struct quota_node *broken = queue->node.broken;
    if (broken) {
        const char *reason = broken->cohort->meta.error ? "CohortInvalid" : "CohortCycle";
        describe_broken_cohort(sched, broken, add_problem(problems, reason));
    }
}

static void
update_queue(struct sched *sched, struct queue *queue)
{
    const struct cluster_queue *spec = queue->spec;
    queue->unsorted |= queue->by_usage;
    queue->by_usage = spec && spec->usage_based_admission &&
                      (sched->policy->admission_fair_sharing || sched->history);
    if (!spec) {
        return;
    }

    struct queue_problems problems = {0};
    find_problems(sched, queue, &problems);
    char *message =
        spec->meta.deleting ? xstrdup("Can't admit new workloads; clusterQueue is terminating")
        : problems.reason   ? xasprintf("Can't admit new workloads: %s.", problems.text.data)
                            : xstrdup("Can admit new workloads");
    queue->inactive_reason = spec->meta.deleting ? "Terminating" : problems.reason;
    if (!str_equal(message, queue->message)) {
        atom_set(&queue->message, message);
        mark_queue_changed(sched, queue);
    }
    free(message);
    buf_destroy(&problems.text);
}

/* A change of quota anywhere in its tree can change a node's share. */
static void
update_share(struct sched *sched, struct quota_node *node)
{
    int64_t share = sched->policy->fair_sharing ? share_published(node) : 0;
    if (share != node->reported_share) {
        node->reported_share = share;
        mark_node_changed(sched, node);
    }
}

static void
objects_update(struct sched *sched)
{
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        update_queue(sched, queue);
        update_share(sched, &queue->node);
    }
    TABLE_FOR_EACH (struct quota_node, cohort, &sched->cohorts) {
        update_share(sched, cohort);
    }
    TABLE_FOR_EACH (struct local_queue_state, local_queue, &sched->local_queues) {
        requests_update(sched, local_queue);
        local_queue_update_rank(sched, local_queue);
    }
}

void
sched_refresh(struct sched *sched)
{
    if (sched->stale) {
        policy_objects_unlink(sched);
        trees_rebuild(sched);
        history_relink(sched);
        objects_update(sched);
        policy_objects_link(sched);
        claims_relink(sched);
    }
    claims_restore(sched);
}

void
sched_list_entries(const struct sched *sched, entry_vec *entries)
{
    TABLE_FOR_EACH (struct shape, shape, &sched->shapes) {
        VEC_APPEND(entries, &shape->entries);
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        VEC_FOR_EACH (allocation, &queue->allocations) {
            if (!(*allocation)->is_claim) {
                VEC_PUSH(entries, (*allocation)->entry);
            }
        }
    }
}

void
objects_destroy(struct sched *sched)
{
    TABLE_FOR_EACH (struct local_queue_state, local_queue, &sched->local_queues) {
        sched_set_local_queue(sched, local_queue->namespace, local_queue->name, NULL);
    }
    TABLE_DESTROY_WITH(&sched->flavors, rc_unref);
    TABLE_DESTROY_WITH(&sched->topologies, rc_unref);
    TABLE_DESTROY_WITH(&sched->checks, rc_unref);
    TABLE_DESTROY_WITH(&sched->namespaces, rc_unref);
}
