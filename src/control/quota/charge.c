#include "charge.h"

#include "control/pods/workload_pods.h"
#include "control/workload/child_jobs.h"
#include "control/workload/pod_defaults.h"
#include "held_devices.h"
#include "outgrown.h"
#include "release.h"
#include "usher/jobs/queued_pod.h"
#include "usher/model/device_claims.h"

/* Most pods end sooner than this, and their job's quota is then released in one write. */
#define SHRINK_AFTER (2 * USEC_SECOND)

/* Fills 'buffer' with the number of reclaimable pods that 'reclaim' gives for each pod set. */
static const reclaimable_span *
fill(struct reclaimable_buffer *buffer, const struct workload_record *record,
     int64_t (*reclaim)(const struct workload_record *, const struct pod_set *))
{
    size_t n = 0;
    VEC_FOR_EACH (set, record->workload->pod_sets) {
        int64_t count = reclaim(record, set);
        if (count > 0 && set->name && n < MAX_POD_SETS) {
            buffer->items[n++] = (struct reclaimable){set->name, (int32_t) MIN(count, set->count)};
        }
    }
    qsort(buffer->items, n, sizeof *buffer->items, atom_compare);
    buffer->span = (reclaimable_span){buffer->items, n};
    return &buffer->span;
}

static int64_t
as_stored(const struct workload_record *record, const struct pod_set *set)
{
    return reclaimable_get(&record->workload->extras->reclaimable, set->name);
}

/* The job's own count of reclaimable pods, plus those that a partial admission left out. */
static int64_t
as_job_says(const struct workload_record *record, const struct pod_set *set)
{
    const struct pod_set *own = pod_sets_find(record->owner->job->pod_sets, set->name);
    int64_t done = reclaimable_get(&record->owner->job->reclaimable, set->name);
    return done && own ? done + set->count - own->count : 0;
}

static int64_t
still_reclaimed(const struct workload_record *record, const struct pod_set *set)
{
    int64_t stored = as_stored(record, set), wanted = as_job_says(record, set);
    return MIN(stored, wanted);
}

static int64_t
all_but_remaining(const struct workload_record *record, const struct pod_set *set)
{
    const struct workload_pods *pods = record->pods;
    struct pod_counts own = workload_pods_count_set(pods, set->name);
    int64_t remaining = own.wanted + own.terminating + workload_pods_count_set(pods, NULL).holding;
    int64_t to_come = child_jobs_count_pods(record, set->name), stored = as_stored(record, set);
    return MAX(set->count - MAX(remaining, to_come), stored);
}

/* Whether the job's own controller makes no more pods, and those that remain may last. */
static bool
only_pods_remain(const struct workload_record *record)
{
    if (record_condition(record, WORKLOAD_FINISHED)) {
        return true;
    }
    const struct workload_pods *pods = record->pods;
    struct pod_counts counts = workload_pods_count(pods);
    if (job_is_of_pods(record->owner->job)) {
        return counts.stuck && record_group(record)->ending;
    }
    bool lasting =
        counts.stuck || (record_job_is_over(record) && counts.holding > counts.terminating);
    return lasting && release_has_taken(record, SHRINK_AFTER) && release_job_is_done(record);
}

/* A job that is stopping keeps its present charge.  But the write that ends a pod group's eviction
 * also restores its count, or the group would take the reclaimed pods for pods that succeeded. */
static bool
keeps_charge(const struct workload_record *record)
{
    if (record_condition(record, WORKLOAD_EVICTED)) {
        return !job_is_of_pods(record->owner->job) || !release_is_due(record);
    }
    return record->release || record->assumed->eviction || record_group(record)->ending;
}

const reclaimable_span *
charge_reclaimable(const struct workload_record *record, struct reclaimable_buffer *buffer)
{
    static const reclaimable_span none;
    const struct workload *workload = record->workload;
    if (!record_config(record)->reclaimable_pods) {
        return &none;
    }
    if (!workload) {
        return &record->owner->job->reclaimable;
    }
    if (workload->admission && only_pods_remain(record)) {
        return fill(buffer, record, all_but_remaining);
    }
    bool leaving = workload->admission && keeps_charge(record);
    return !record->owner->managed || leaving || record_is_outdated(record)
               ? &workload->extras->reclaimable
               : fill(buffer, record, as_job_says);
}

/* Returns a new reference to the demand of a Workload that has an admission.  Its pods may exist,
 * so they keep the devices that the scheduler knows of.  Pods that await nodes are placed by the
 * templates and classes as they are now, since a class may come with the nodes' driver. */
static const struct demand *
admitted_demand(const struct workload_record *record, const reclaimable_span *reclaimable)
{
    const struct demand *demand = record_demand(record, reclaimable);
    const struct sched_workload *known = record->entry ? sched_workload(record->entry) : NULL;
    if (known && known->admission &&
        (!admission_awaits_nodes(known->admission) || demand_device_error(demand))) {
        RC_MOVE(demand, demand_keep_devices(demand, known->demand));
    }
    return demand;
}

/* Returns a new reference to the demand of a running job that needs pods again that it had given
 * back, as a JobSet does when it restarts; or NULL if it needs none. */
static const struct demand *
regrown_demand(const struct workload_record *record)
{
    struct reclaimable_buffer buffer;
    const reclaimable_span *still = fill(&buffer, record, still_reclaimed);
    return reclaimable_equal(still, &record->workload->extras->reclaimable)
               ? NULL
               : admitted_demand(record, still);
}

static bool
can_regrow(const struct workload_record *record, const struct demand *demand)
{
    return demand == sched_workload(record->entry)->demand ||
           sched_can_regrow(record->records->sched, record->entry, demand);
}

/* Whether this replica decides, and the Workload holds quota and is neither evicted nor stopping.
 */
static bool
keeps_quota(const struct workload_record *record)
{
    return runtime_decides(record_runtime(record)) && record_holds_quota(record) && record->entry &&
           !record->assumed->eviction && !record_condition(record, WORKLOAD_EVICTED) &&
           !release_is_under_way(record);
}

static bool
is_running(const struct workload_record *record)
{
    return keeps_quota(record) && record_job_is_live(record);
}

void
charge_evict_if_outgrown(struct workload_record *record)
{
    const struct demand *regrown = is_running(record) ? regrown_demand(record) : NULL;
    if (regrown && !can_regrow(record, regrown)) {
        const char *why = "The job restarted pods that had finished, and their quota is in use";
        assume_eviction(record, &(struct eviction){EVICTION_JOB_RESTARTED, NULL, why});
    }
    if (is_running(record) || (keeps_quota(record) && !record->owner->job)) {
        struct reclaimable_buffer buffer;
        outgrown_evict(record, regrown ? fill(&buffer, record, still_reclaimed)
                                       : &record->workload->extras->reclaimable);
    }
    rc_unref(regrown);
}

static bool
same_counts(const struct demand *a, const struct demand *b)
{
    for (size_t i = 0; i < a->n && a->n == b->n; i++) {
        if (a->items[i].count != b->items[i].count) {
            return false;
        }
    }
    return a->n == b->n;
}

const struct demand *
charge_demand(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    if (!workload || !workload->admission || record_condition(record, WORKLOAD_FINISHED)) {
        struct reclaimable_buffer buffer;
        return record_demand(record, charge_reclaimable(record, &buffer));
    }
    const struct demand *demand = is_running(record) ? regrown_demand(record) : NULL;
    if (demand && !can_regrow(record, demand)) {
        RC_SET(demand, NULL);
    }
    if (!demand) {
        demand = admitted_demand(record, &workload->extras->reclaimable);
    }
    /* The job's pods exist, so later edits of a LimitRange or RuntimeClass do not affect them.  But
     * delayed pods are placed as the checks' updates will make them. */
    const struct sched_workload *known = record->entry ? sched_workload(record->entry) : NULL;
    if (known && (known->admitted_at || !admission_is_delayed(workload->admission)) &&
        same_counts(demand, known->demand) && !demand_device_error(known->demand)) {
        RC_SET(demand, known->demand);
    }
    return demand;
}

typedef VEC(struct grant) grant_vec;

static struct grant *
find_pair(const grant_vec *sums, atom_t flavor, atom_t resource)
{
    VEC_FOR_EACH (sum, sums) {
        if (sum->flavor == flavor && sum->resource == resource) {
            return sum;
        }
    }
    return NULL;
}

/* Of the queue's flavors for 'resource', one that the admission has, or else the first; or NULL. */
static atom_t
flavor_in_queue(const struct cluster_queue *queue, const struct admission *admission,
                atom_t resource)
{
    atom_t found = NULL;
    VEC_FOR_EACH (group, &queue->member.groups) {
        VEC_FOR_EACH (quotas, &group->flavors) {
            if (ATOMS_CONTAIN(&group->resources, resource) &&
                (!found || admission_has_flavor(admission, quotas->flavor))) {
                found = quotas->flavor;
            }
        }
    }
    return found;
}

/* The flavor that a pod of this pod set takes 'resource' from.  The pod set may have no grant of
 * that resource, or 'pod_set' may be NULL, so other pod sets and then the queue are tried. */
static atom_t
find_flavor(const struct workload_record *record, const struct admission *admission, atom_t pod_set,
            atom_t resource)
{
    const struct assignment *own = admission_find(admission, pod_set);
    const struct grant *grant = own ? assignment_find(own, resource) : NULL;
    for (size_t i = 0; !grant && i < admission->assignments.n; i++) {
        grant = assignment_find(&admission->assignments.items[i], resource);
    }
    if (grant) {
        return grant->flavor;
    }
    const struct cluster_queue *queue =
        store_get(record->records->cache->cluster_queues, NULL, admission->cluster_queue);
    return queue ? flavor_in_queue(queue, admission, resource) : NULL;
}

static void
add_asked(const struct workload_record *record, const struct admission *admission,
          const struct pod_bucket *bucket, int32_t n_pods, struct amount per_pod, grant_vec *sums)
{
    atom_t flavor = find_flavor(record, admission, bucket->pod_set, per_pod.resource);
    if (!flavor) {
        return;
    }
    if (!find_pair(sums, flavor, per_pod.resource)) {
        VEC_PUSH(sums, (struct grant){per_pod.resource, flavor, 0});
    }
    struct grant *sum = find_pair(sums, flavor, per_pod.resource);
    sum->amount = amount_add(sum->amount, amount_multiply(per_pod.value, n_pods));
}

/* Whether the assignment charges the need's extended resource under the name of its mapping. */
static bool
is_moved(const struct device_need *need, const struct assignment *assignment)
{
    return need && need->extended_resource && assignment_find(assignment, need->charged_as) &&
           (need->charged_as == need->extended_resource ||
            !assignment_find(assignment, need->extended_resource));
}

/* The same for a resource whose DeviceClass is gone or cannot be listed, so that only the admission
 * shows it: the pod set asks for the resource, and has a mapping's grant in its place. */
static bool
was_moved(const struct workload_record *record, const struct pod_demand *pods,
          const struct assignment *assignment, atom_t resource)
{
    VEC_FOR_EACH (mapping, &record_config(record)->resources.device_mappings) {
        if (pods && assignment && assignment_find(assignment, mapping->resource)) {
            return strchr(resource, '/') && amounts_get(&pods->node, resource) &&
                   !assignment_find(assignment, resource);
        }
    }
    return false;
}

/* A pod's usage has extended resources under their own names.  They count as they were admitted. */
static void
add_bucket(const struct workload_record *record, const struct admission *admission,
           const struct demand *demand, const struct pod_bucket *bucket, int32_t n, grant_vec *sums)
{
    static const struct pod_devices no_devices;
    const struct pod_demand *pods = VEC_FIND(demand, name, bucket->pod_set);
    const struct assignment *assignment = admission_find(admission, bucket->pod_set);
    const struct pod_devices *devices =
        pods && pods->devices && assignment ? pods->devices : &no_devices;
    amount_vec pod = {0};
    VEC_FOR_EACH (amount, &bucket->usage->quota) {
        if (!is_moved(VEC_FIND(&devices->needs, extended_resource, amount->resource), assignment) &&
            !was_moved(record, pods, assignment, amount->resource)) {
            VEC_PUSH(&pod, *amount);
        }
    }
    VEC_FOR_EACH (need, &devices->needs) {
        if (is_moved(need, assignment)) {
            int64_t asked = amounts_get(&bucket->usage->amounts, need->extended_resource);
            VEC_PUSH(&pod, (struct amount){need->charged_as, asked});
        }
    }
    held_devices_add(bucket, pods, assignment, &pod);
    VEC_FOR_EACH (amount, &pod) {
        add_asked(record, admission, bucket, n, *amount, sums);
    }
    add_asked(record, admission, bucket, n, (struct amount){atom_find("pods"), 1}, sums);
    VEC_DESTROY(&pod);
}

/* Adds the requests of the pods that have a node if 'bound', or else of those that wait for one. */
static void
add_pods(const struct workload_record *record, const struct admission *admission,
         const struct demand *demand, bool bound, grant_vec *sums)
{
    VEC_FOR_EACH (bucket, &record->pods->buckets) {
        int32_t n =
            bound ? bucket->counts.holding - bucket->counts.unbound : bucket->counts.unbound;
        if (n) {
            add_bucket(record, admission, demand, bucket, n, sums);
        }
    }
}

static int64_t
sum_grants(const struct admission *admission, const struct grant *pair)
{
    int64_t sum = 0;
    VEC_FOR_EACH (assignment, &admission->assignments) {
        const struct grant *grant = assignment_find(assignment, pair->resource);
        sum = amount_add(sum, grant && grant->flavor == pair->flavor ? grant->amount : 0);
    }
    return sum;
}

const struct excess *
charge_excess(const struct workload_record *record, const struct admission *admission,
              const struct demand *demand)
{
    if (!record->pods) {
        return NULL;
    }
    /* Pods with no node count for no more than the admission.  Otherwise a pod that asks for more
     * than any node has would fill the whole cohort, and never run. */
    grant_vec sums = {0};
    add_pods(record, admission, demand, false, &sums);
    VEC_FOR_EACH (sum, &sums) {
        sum->amount = MIN(sum->amount, sum_grants(admission, sum));
    }
    add_pods(record, admission, demand, true, &sums);
    VEC_FOR_EACH (assignment, &admission->assignments) {
        VEC_FOR_EACH (grant, &assignment->grants) {
            struct grant *sum = find_pair(&sums, grant->flavor, grant->resource);
            if (sum) {
                int64_t charged = sched_charged_amount(assignment, grant, demand);
                sum->amount = MAX(sum->amount - charged, 0);
            }
        }
    }
    const struct excess *excess = excess_create(sums.items, sums.n);
    VEC_DESTROY(&sums);
    return excess;
}
