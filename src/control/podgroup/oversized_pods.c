#include "oversized_pods.h"

#include "control/pods/resource_claims.h"
#include "control/workload/pod_defaults.h"
#include "pod_samples.h"

static const reclaimable_span no_pods;

int64_t
oversized_pods_allowance(const struct workload_record *record, size_t index, atom_t resource)
{
    const struct pod_set *set = &record->workload->pod_sets->items[index];
    const struct admission *admission = record->workload->admission;
    const struct assignment *assignment = admission ? admission_find(admission, set->name) : NULL;
    if (assignment) {
        const struct grant *grant = assignment_find(assignment, resource);
        int32_t count = assignment_count(assignment, set->count);
        return grant ? grant->amount / MAX(count, 1) : 0;
    }
    const struct demand *demand = record_demand(record, &no_pods);
    int64_t amount = amounts_get(&demand->items[index].quota, resource);
    rc_unref(demand);
    return amount;
}

const struct demand *
oversized_pods_demand(const struct records *records, const struct queued_pod *pod)
{
    struct pod_set_claims own = {queued_pod_set(pod)->name,
                                 resource_claims_made_for(records->resource_claims, pod)};
    struct demand_context context = existing_pods_context(records, pod->job.meta.namespace);
    context.existing = &(struct existing_claims){&own, 1};
    const struct demand *demand = demand_compute(pod->job.pod_sets, &no_pods, &context);
    rc_unref(own.claims);
    return demand;
}

static bool
is_oversized(const struct workload_record *record, size_t index, const struct queued_pod *pod)
{
    const struct cluster_queue *queue = record_cluster_queue(record);
    const struct demand *demand = oversized_pods_demand(record->records, pod);
    bool oversized = false;
    VEC_FOR_EACH (amount, &demand->items[0].quota) {
        oversized |= queue && cluster_queue_covers(queue, amount->resource) &&
                     amount->value > oversized_pods_allowance(record, index, amount->resource);
    }
    rc_unref(demand);
    return oversized;
}

/* How the gated pods of one role compare with its pod set. */
struct gated_sizes {
    struct group_member *larger; /* An oversized pod that asks for no less of any resource. */
    bool has_gated;
    bool size_is_needed; /* A pod is oversized, or as large as the pod set or the largest pod. */
};

static struct gated_sizes
measure_role(struct pod_group *group, struct classification *classes, size_t index)
{
    const struct workload_record *record =
        records_find(group->groups->records, group->namespace, group->name);
    const struct role_counts *role = &classes->roles[index];
    const struct queued_pod *largest = group->largest_pods[index];
    const struct pod_usage *last_usage = role->usage;
    bool oversized = false;
    struct gated_sizes sizes = {0};
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        const struct queued_pod *pod = member->pod;
        if (member->state != MEMBER_GATED || classify_role(classes, pod) != role) {
            continue;
        }
        if (pod->usage != last_usage) {
            last_usage = pod->usage;
            oversized = is_oversized(record, index, pod);
        }
        member->oversized = oversized;
        sizes.has_gated = true;
        sizes.size_is_needed |=
            oversized || pod->usage == role->usage || (largest && pod->usage == largest->usage);
        if (oversized && !sizes.larger && pod_usage_covers(pod->usage, role->usage)) {
            sizes.larger = member;
        }
    }
    return sizes;
}

static bool
is_as_in_template(const struct pod_group *group, const struct role_counts *role)
{
    const struct pod_set *own = pod_sets_find(group->summary.owner->job.pod_sets, role->set->name);
    const struct pod_usage *usage = own ? pod_usage_compute(own->spec) : NULL;
    bool same = usage == role->usage;
    rc_unref(usage);
    return same;
}

/* Returns whether the role's pod set should change. */
static bool
reconcile_role(struct pod_group *group, struct classification *classes, size_t index)
{
    const struct role_counts *role = &classes->roles[index];
    struct gated_sizes sizes = measure_role(group, classes, index);
    if (sizes.larger && !samples_find(group, sizes.larger->pod)) {
        sizes.larger->unread = classes->has_unread = true;
    } else if (sizes.larger) {
        RC_SET(group->largest_pods[index], sizes.larger->pod);
    } else if (!classes->workload->admission && sizes.has_gated && !sizes.size_is_needed &&
               !is_as_in_template(group, role)) {
        RC_SET(group->largest_pods[index], NULL);
        return true;
    }
    return group->largest_pods[index] && group->largest_pods[index]->usage != role->usage;
}

bool
oversized_pods_reconcile(struct pod_group *group, struct classification *classes)
{
    bool changed = false, has_largest = false;
    for (size_t i = 0; i < MAX_SERVING_ROLES; i++) {
        changed |= i < classes->n_roles && reconcile_role(group, classes, i);
        has_largest |= group->largest_pods[i] != NULL;
    }
    if (!has_largest) {
        samples_clear(group);
    }
    return changed && !classes->workload->admission;
}

void
oversized_pods_apply(const struct pod_group *group, cJSON *workload)
{
    static const char *const keys[] = {"containers", "initContainers", "overhead", "resources"};
    size_t index = 0;
    JSON_FOR_EACH (set, json_get(workload, "spec.podSets")) {
        const struct queued_pod *largest =
            index < MAX_SERVING_ROLES ? group->largest_pods[index++] : NULL;
        cJSON *pod = largest ? json_parse_string(samples_find(group, largest)) : NULL;
        for (size_t i = 0; pod && i < ARRAY_SIZE(keys); i++) {
            cJSON *spec = json_ensure((cJSON *) set, "template.spec");
            json_remove(spec, keys[i]);
            json_copy_member(spec, keys[i], json_get(pod, "spec"));
        }
        json_free(pod);
    }
}

void
oversized_pods_clear(struct pod_group *group)
{
    for (size_t i = 0; i < MAX_SERVING_ROLES; i++) {
        RC_SET(group->largest_pods[i], NULL);
    }
}
