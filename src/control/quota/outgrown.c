#include "outgrown.h"

#include "control/devices/device_watches.h"
#include "control/pods/resource_claims.h"
#include "control/workload/assumed.h"
#include "control/workload/child_jobs.h"
#include "control/workload/pod_defaults.h"
#include "usher/jobs/queued_pod.h"

static bool
exceeds_grant(const struct workload_record *record, const struct assignment *assignment,
              const struct pod_demand *pods, atom_t resource)
{
    const struct grant *grant = assignment_find(assignment, resource);
    const struct cluster_queue *queue = record_cluster_queue(record);
    if (!grant && record_config(record)->sched.ignore_undeclared &&
        !(queue && cluster_queue_covers(queue, resource))) {
        return false;
    }
    int64_t asked = amount_multiply(amounts_get(&pods->quota, resource),
                                    assignment_count(assignment, pods->count));
    return asked > (grant ? grant->amount : 0);
}

/* 'amounts' names the resources to compare. */
static bool
exceeds_any(const struct workload_record *record, const struct pod_demand *pods,
            const amount_span *amounts)
{
    const struct assignment *assignment = admission_find(record->workload->admission, pods->name);
    VEC_FOR_EACH (amount, amounts) {
        if (assignment && pods->count &&
            exceeds_grant(record, assignment, pods, amount->resource)) {
            return true;
        }
    }
    return false;
}

static bool
requests_have_grown(const struct workload_record *record, const struct demand *demand)
{
    VEC_FOR_EACH (pods, demand) {
        bool can_change =
            pods->devices ? !pods->devices->error : record_demand_can_change(record, pods->spec);
        if (can_change && exceeds_any(record, pods, &pods->quota)) {
            return true;
        }
    }
    return false;
}

/* Another manager may have admitted resource claims that Usher cannot charge.  They run on. */
static bool
was_chargeable(const struct workload_record *record, const struct pod_demand *pods)
{
    const struct condition *reserved = record_condition(record, WORKLOAD_QUOTA_RESERVED);
    return record->assumed->decided_at ||
           (reserved && record_has_newer_template(record, pods->spec, reserved->since));
}

static bool
devices_have_grown(const struct workload_record *record, const struct demand *demand)
{
    VEC_FOR_EACH (pods, demand) {
        const struct pod_devices *devices = pods->devices;
        if (devices && (exceeds_any(record, pods, &devices->claimed) ||
                        (devices->escapes_charge && was_chargeable(record, pods)))) {
            return true;
        }
    }
    return false;
}

static bool
is_more_constrained(const struct device_need *need, const struct device_need *booked)
{
    const struct device_constraint *now = need->constraint, *old = booked->constraint;
    bool more = now && (!old || now->unknown || need->tie != booked->tie);
    for (size_t i = 0; now && !more && i < now->attributes.n; i++) {
        more = !ATOMS_CONTAIN(&old->attributes, now->attributes.items[i]);
    }
    return more;
}

static bool
is_within(const struct device_need *need, const struct device_need *booked)
{
    bool within = need->options.n == booked->options.n && !is_more_constrained(need, booked);
    for (size_t i = 0; within && i < need->options.n; i++) {
        /* Unsigned, so that ALL_DEVICES is the largest count. */
        const struct device_option *a = &need->options.items[i], *b = &booked->options.items[i];
        within = a->filter == b->filter && (uint64_t) a->count <= (uint64_t) b->count;
    }
    return within;
}

/* Whether new pods would ask their nodes for other devices than the pod set was placed by. */
static bool
needs_other_devices(const struct workload_record *record, const struct pod_demand *pods)
{
    const struct assignment *assignment = admission_find(record->workload->admission, pods->name);
    const struct pod_demand *placed =
        VEC_FIND(sched_workload(record->entry)->demand, name, pods->name);
    const struct pod_devices *now = pods->devices, *booked = placed ? placed->devices : NULL;
    if (!assignment || !assignment->placement || !pods->count || !now || !booked || now->error) {
        return false;
    }
    bool within = now->needs.n <= booked->needs.n;
    for (size_t i = 0; within && i < now->needs.n; i++) {
        within = is_within(&now->needs.items[i], &booked->needs.items[i]);
    }
    return !within && !booked->error;
}

/* Whether the job's own controller makes its pods, from a template that Usher has read. */
static bool
makes_pods(const struct workload_record *record)
{
    return record->owner->managed && !job_is_of_pods(record->owner->job);
}

bool
outgrown_by_new_pods(const struct workload_record *record)
{
    if (!record_holds_quota(record) || !makes_pods(record)) {
        return false;
    }
    const struct demand *demand = record_demand(record, &record->workload->extras->reclaimable);
    bool outgrown = requests_have_grown(record, demand) || devices_have_grown(record, demand);
    rc_unref(demand);
    return outgrown;
}

static bool
is_about_to_make_pods(const struct workload_record *record, const struct demand *demand)
{
    const struct job *job = record->owner->job;
    if (job->suspended || job->lacks_pods || child_jobs_state(record).lacks_pods) {
        return true;
    }
    VEC_FOR_EACH (pods, demand) {
        struct pod_counts own = workload_pods_count_set(record->pods, pods->name);
        if (!job->kind->counts_pods && job->ready != JOB_SAYS_YES &&
            own.wanted + own.succeeded < pods->count) {
            return true;
        }
    }
    return false;
}

/* Whether all pods have their nodes, and so their devices, which larger ones elsewhere do not
 * change.  A job whose template has grown queues again all the same, since its user has asked for
 * more.  Plain pods do not, since their eviction deletes them. */
static bool
keeps_its_devices(const struct workload_record *record, const struct demand *demand)
{
    struct pod_counts counts = workload_pods_count(record->pods);
    if (counts.unbound || counts.wanted > counts.holding - counts.terminating) {
        return false;
    }
    return job_is_of_pods(record->owner->job) ||
           (makes_pods(record) && !sched_workload(record->entry)->excess &&
            !is_about_to_make_pods(record, demand) &&
            resource_claims_match_templates(record, demand));
}

static const char *
find_cause(const struct workload_record *record, const struct demand *demand)
{
    if (devices_have_grown(record, demand) && !keeps_its_devices(record, demand)) {
        return "A ResourceClaimTemplate, a DeviceClass or the published devices have changed, so "
               "that the job's pods could get more than it is charged";
    }
    /* Existing pods keep their requests, so the job runs on until it needs a new pod. */
    if (makes_pods(record) && requests_have_grown(record, demand) &&
        (sched_workload(record->entry)->excess || is_about_to_make_pods(record, demand))) {
        return "A LimitRange, RuntimeClass or DeviceClass has changed, so that the job's next "
               "pods would ask for more than it is charged";
    }
    VEC_FOR_EACH (pods, demand) {
        if (makes_pods(record) && needs_other_devices(record, pods) &&
            (is_about_to_make_pods(record, demand) || workload_pods_count(record->pods).unbound)) {
            return "A ResourceClaimTemplate or a DeviceClass has changed, so that the job's next "
                   "pods need other devices than it was placed by";
        }
    }
    return NULL;
}

static bool
can_grow(const struct workload_record *record)
{
    bool can = table_count(&record->records->devices->objects.backers);
    VEC_FOR_EACH (pods, sched_workload(record->entry)->demand) {
        can |= pods->devices || record_demand_can_change(record, pods->spec);
    }
    return can;
}

void
outgrown_evict(struct workload_record *record, const reclaimable_span *reclaimable)
{
    if (!can_grow(record)) {
        return;
    }
    const struct demand *demand = record_demand(record, reclaimable);
    const char *cause = find_cause(record, demand);
    if (cause) {
        assume_eviction(record, &(struct eviction){EVICTION_REQUESTS_CHANGED, NULL, cause});
    }
    rc_unref(demand);
}
