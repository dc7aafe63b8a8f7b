#include "pod_groups.h"

#include <string.h>

#include "control/pods/resource_claims.h"
#include "group_job.h"
#include "member_writes.h"
#include "oversized_pods.h"
#include "pod_actions.h"
#include "pod_replacement.h"
#include "pod_samples.h"
#include "replica_set_backoff.h"
#include "serving_owners.h"
#include "start_failures.h"
#include "unqueued_pods.h"
#include "usher/base/clock.h"
#include "workload_owners.h"

#define GROUPS_PER_TURN 1000

/* For a pod with a shorter name, ShortWorkloadNames does not change the Workload's name. */
#define MIN_TRUNCATED_NAME 50

/* Between two reconciles a group waits this many microseconds per pod, some fifty times what one
 * takes.  So a burst of changes costs a bounded share of the CPU, whatever the group's size. */
#define INTERVAL_PER_POD 20

static void
group_destroy(struct pod_group *group)
{
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        member_writes_drop(member);
        free(member);
    }
    table_remove(&group->groups->by_name, group->namespace, group->name);
    timer_cancel(group->runtime->loop, &group->timer);
    list_remove(&group->work_link);
    table_destroy(&group->members);
    replica_set_backoff_leave(group);
    oversized_pods_clear(group);
    samples_clear(group);
    workload_owners_clear(group);
    rc_unref(group->summary.leader);
    rc_unref(group->summary.owner);
    rc_unref(group->summary.claims);
    atom_unref(group->namespace);
    atom_unref(group->name);
    free(group);
}

void
pod_groups_destroy(struct pod_groups *groups)
{
    TABLE_FOR_EACH (struct pod_group, group, &groups->by_name) {
        group_destroy(group);
    }
    replica_set_backoff_destroy_all(groups);
    pod_replacement_destroy_all(groups);
    table_destroy(&groups->owners_with_groups);
    table_destroy(&groups->replicas);
}

static atom_t
generate_name(const struct queued_pod *pod, bool short_names)
{
    char *text =
        job_workload_name(&pod->job, &(struct config){.short_workload_names = short_names});
    atom_t name = atom_new(text);
    free(text);
    return name;
}

static bool
is_member(const struct pod_groups *groups, atom_t name, const struct queued_pod *pod)
{
    const struct pod_group *group = group_find(groups, pod->job.meta.namespace, name);
    return group && table_find(&group->members, NULL, pod->job.meta.uid);
}

/* The name of the pod's Workload, as a new reference, or NULL if the pod is not queued. */
static atom_t
workload_name(const struct pod_groups *groups, const struct queued_pod *pod)
{
    if (!pod || !pod->managed) {
        return NULL;
    }
    if (pod->group || pod->job.prebuilt_workload) {
        return atom_ref(str_or(pod->group, pod->job.prebuilt_workload));
    }
    atom_t name = generate_name(pod, groups->runtime->config->short_workload_names);
    if (strlen(str_or(pod->job.meta.name, "")) < MIN_TRUNCATED_NAME ||
        is_member(groups, name, pod)) {
        return name;
    }
    /* Its Workload may have been named before ShortWorkloadNames was switched. */
    atom_t other = generate_name(pod, !groups->runtime->config->short_workload_names);
    const struct workload *stored =
        store_get(groups->cache->workloads, pod->job.meta.namespace, other);
    bool is_older =
        is_member(groups, other, pod) || (stored && stored->owner.uid == pod->job.meta.uid);
    atom_unref(is_older ? name : other);
    return is_older ? other : name;
}

static struct group_member *
join(struct pod_group *group, const struct queued_pod *pod)
{
    struct group_member *member = xcalloc(1, sizeof *member);
    member->group = group;
    member->arrived = job_arrival_time(&pod->job, group->cache->pods);
    if (!member->arrived) {
        member->arrived = MIN(pod->job.meta.created + USEC_SECOND - USEC_MS, clock_stamp());
    }
    group->unsorted |= member->arrived < group->last_arrival;
    group->last_arrival = MAX(group->last_arrival, member->arrived);
    table_put(&group->members, NULL, pod->job.meta.uid, member);
    return member;
}

static void
leave(struct pod_group *group, const struct queued_pod *pod)
{
    struct group_member *member = table_remove(&group->members, NULL, pod->job.meta.uid);
    member_writes_drop(member);
    free(member);
    group_enqueue(group);
}

static void
update(struct pod_group *group, const struct queued_pod *pod, const cJSON *json)
{
    struct group_member *member = table_find(&group->members, NULL, pod->job.meta.uid);
    if (!member) {
        member = join(group, pod);
    } else if (member->pod->job.suspended && !pod->job.suspended) {
        counters_add_ungating(group->groups->counters, group_record(group), GATE_ADMISSION,
                              pod->group != NULL);
    }
    if (pod->job.ready == JOB_SAYS_YES && member->pod && member->pod->job.ready != JOB_SAYS_YES &&
        !pod->termination_target) {
        replica_set_backoff_end(group);
    }
    member->pod = pod;
    member_writes_pod_changed(member);
    samples_offer(group, pod, json);
    group_enqueue(group);
}

static void
on_pod(void *aux, const struct store_change *change)
{
    struct pod_groups *groups = aux;
    atom_t namespace = change->meta->namespace;
    atom_t old = workload_name(groups, change->old), new = workload_name(groups, change->new);
    if (old && old != new) {
        leave(group_find(groups, namespace, old), change->old);
    }
    if (new) {
        update(group_ensure(groups, namespace, new), change->new, change->json);
    }
    atom_unref(old);
    atom_unref(new);
}

static void
on_namespace(void *aux, const struct store_change *change)
{
    struct pod_groups *groups = aux;
    if (change->meta->deleting || namespace_change_toggles_management(groups->cache, change)) {
        pod_groups_enqueue_namespace(groups, change->meta->name);
    }
}

static void
on_overdue(void *groups, atom_t namespace, atom_t workload)
{
    pod_groups_enqueue(groups, namespace, workload);
}

static struct pod_group *
group_of_pod(const struct pod_groups *groups, atom_t namespace, atom_t pod)
{
    atom_t name = workload_name(groups, store_get(groups->cache->pods, namespace, pod));
    struct pod_group *group = group_find(groups, namespace, name);
    atom_unref(name);
    return group;
}

static void
on_resource_claim(void *groups, atom_t namespace, atom_t pod)
{
    struct pod_group *group = group_of_pod(groups, namespace, pod);
    if (group) {
        group_enqueue(group);
    }
}

void
pod_groups_init(struct pod_groups *groups, struct pod_index *pod_index)
{
    struct records *records = pod_index->records;
    *groups = (struct pod_groups){records->runtime, records->cache, records, pod_index->counters,
                                  .pod_index = pod_index};
    list_init(&groups->work_queue);
    pod_index->other_pod_changed = unqueued_pods_observe;
    pod_index->overdue_changed = on_overdue;
    pod_index->aux = groups;
    records->resource_claims->claim_changed = on_resource_claim;
    records->resource_claims->aux = groups;
    store_subscribe(records->cache->pods, on_pod, groups);
    store_subscribe(records->cache->namespaces, on_namespace, groups);
    serving_owners_subscribe(groups);
}

bool
pod_groups_workload_changed(struct pod_groups *groups, const struct workload_record *record,
                            const cJSON *json)
{
    if (!group_find(groups, record->namespace, record->name) &&
        !(json && workload_owners_name_pods(json) && pods_are_queued(record_config(record)))) {
        return false;
    }
    struct pod_group *group = group_ensure(groups, record->namespace, record->name);
    group->workload_changed = true;
    group_enqueue_now(group);
    if (json) {
        workload_owners_read(group, record->workload, json);
    }
    return true;
}

void
pod_groups_enqueue_namespace(struct pod_groups *groups, atom_t namespace)
{
    pod_replacement_resume(groups, namespace);
    group_enqueue_namespace(groups, namespace);
}

void
pod_groups_enqueue(struct pod_groups *groups, atom_t namespace, atom_t name)
{
    struct pod_group *group = group_find(groups, namespace, name);
    if (group) {
        group_enqueue_now(group);
    }
}

static int
compare_arrivals(const void *a, const void *b)
{
    const struct group_member *x = *(struct group_member *const *) a;
    const struct group_member *y = *(struct group_member *const *) b;
    return x->arrived != y->arrived ? COMPARE(x->arrived, y->arrived)
                                    : COMPARE(x->pod->job.meta.version, y->pod->job.meta.version);
}

static void
sort_members(struct pod_group *group)
{
    VEC(struct group_member *) members = {0};
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        VEC_PUSH(&members, member);
    }
    VEC_SORT(&members, compare_arrivals);
    table_destroy(&group->members);
    VEC_FOR_EACH (member, &members) {
        table_put(&group->members, NULL, (*member)->pod->job.meta.uid, *member);
    }
    VEC_DESTROY(&members);
    group->unsorted = false;
}

static void
reconcile(struct pod_group *group)
{
    timer_cancel(group->runtime->loop, &group->timer);
    group->workload_changed = false;
    if (group->unsorted) {
        sort_members(group);
    }
    struct classification classes;
    classify_pods(group, &classes);
    group_job_update(group, &classes);
    pod_actions_assign(group, &classes);
    classify_destroy(&classes);

    size_t n = table_count(&group->members);
    group->next_reconcile = clock_monotonic() + (usec_t) n * INTERVAL_PER_POD;
    const struct workload_record *record =
        records_find(group->groups->records, group->namespace, group->name);
    if (!n && !(record && record->workload) && !group_record(group) && !group->summary.owner) {
        group_destroy(group);
    }
}

bool
pod_groups_reconcile(struct pod_groups *groups)
{
    struct list *work_queue = &groups->work_queue;
    for (size_t i = 0; i < GROUPS_PER_TURN && !list_is_empty(work_queue); i++) {
        reconcile(CONTAINER_OF(list_pop(work_queue), struct pod_group, work_link));
    }
    return list_is_empty(work_queue);
}

static struct pod_group *
group_of(const struct workload_record *record)
{
    return CONTAINER_OF(record->owner->group, struct pod_group, summary);
}

void
pod_groups_follow(const struct workload_record *record)
{
    if (!job_is_of_pods(record->owner->job)) {
        return;
    }
    struct pod_group *group = group_of(record);
    if (group->may_start != group_may_start(record)) {
        group_enqueue_now(group);
    } else {
        member_writes_send(group);
    }
}

struct workload_record *
pod_groups_record_of_pod(const struct pod_groups *groups, atom_t namespace, atom_t pod)
{
    const struct pod_group *group = group_of_pod(groups, namespace, pod);
    return group ? group_record(group) : NULL;
}

void
pod_groups_print_selection(const struct workload_record *record, struct buf *out)
{
    const struct pod_group *group = group_of(record);
    if (group->summary.leader && group->summary.leader->group_is_label) {
        buf_printf(out, " -l " LABEL_POD_GROUP "=%s", group->name);
        return;
    }
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        if (member->state != MEMBER_RETIRED) {
            buf_printf(out, " %s", member->pod->job.meta.name);
        }
    }
}

void
pod_groups_plan_owners(const struct workload_record *record, cJSON **patch)
{
    const struct pod_group *group =
        record->owner->job->kind == &pod_group_kind ? group_of(record) : NULL;
    if (group && group->summary.owner && record->workload) {
        workload_owners_adopt(group, record->workload, patch);
    } else if (group && !group->summary.has_serving_owner &&
               (!record->workload || group->lacks_owners)) {
        workload_owners_write(group, patch);
    }
}

static void
report_missing_pods(struct status_edit *edit)
{
    static const char type[] = "WaitingForReplacementPods";
    const struct condition *evicted = conditions_if_true(&edit->conditions, WORKLOAD_EVICTED);
    if (!group_of(edit->record)->needs_replacements) {
        if (conditions_get(&edit->conditions, type)) {
            conditions_set(&edit->conditions, type, false, WORKLOAD_PODS_READY,
                           "No pods need replacement");
        }
    } else if (evicted) {
        conditions_set(&edit->conditions, type, true, evicted->reason, "%s",
                       str_or(evicted->message, ""));
    } else {
        conditions_set(&edit->conditions, type, true, "PodsFailed",
                       "Some Failed pods need replacement");
    }
}

void
pod_groups_report(struct status_edit *edit)
{
    if (job_is_of_pods(edit->record->owner->job)) {
        start_failures_report(edit);
        replica_set_backoff_report(group_of(edit->record), edit);
        report_missing_pods(edit);
    }
}
