#include "group.h"

#include <string.h>

#include "control/cache/kinds.h"
#include "control/reconcile/pairing.h"
#include "control/report/counters.h"
#include "group_job.h"
#include "member_writes.h"
#include "oversized_pods.h"
#include "pod_actions.h"
#include "replica_set_backoff.h"
#include "samples.h"
#include "start_failures.h"
#include "unqueued_pods.h"
#include "usher/base/clock.h"
#include "workload_owners.h"

#define REVIEWS_PER_TURN 1000

/* A pod with a shorter name has only one spelling of its Workload's. */
#define SHORT_ENOUGH 50

/* A group rests this long for each pod between two reviews, some fifty times what a review takes.
 * So a burst of changes to all its pods costs a bounded share of the CPU, whatever its size. */
#define REST_PER_POD 20

struct pod_group *
group_find(const struct control *control, atom_t namespace, atom_t name)
{
    return table_find(&control->groups, namespace, name);
}

struct workload_record *
group_record(const struct pod_group *group)
{
    struct workload_record *record = records_find(group->control, group->namespace, group->name);
    return record && job_is_of_pods(record->job) ? record : NULL;
}

void
group_enqueue_now(struct pod_group *group)
{
    if (!list_is_linked(&group->work_queue)) {
        list_append(&group->control->group_work_queue, &group->work_queue);
        control_wake(group->control);
    }
}

void
group_enqueue_after(struct pod_group *group, usec_t delay)
{
    if (!timer_is_armed(&group->timer) || group->timer.due > clock_monotonic() + delay) {
        timer_start(group->control->loop, &group->timer, delay);
    }
}

void
group_enqueue(struct pod_group *group)
{
    usec_t rest = group->rested_at - clock_monotonic();
    if (rest > USEC_MS) {
        group_enqueue_after(group, rest);
    } else {
        group_enqueue_now(group);
    }
}

static void
on_timer(struct timer *timer)
{
    group_enqueue_now(CONTAINER_OF(timer, struct pod_group, timer));
}

struct pod_group *
group_ensure(struct control *control, atom_t namespace, atom_t name)
{
    struct pod_group *group = group_find(control, namespace, name);
    if (!group) {
        group = xcalloc(1, sizeof *group);
        group->control = control;
        group->namespace = atom_ref(namespace);
        group->name = atom_ref(name);
        group->timer.fire = on_timer;
        list_init(&group->waiting);
        table_put(&control->groups, namespace, name, group);
    }
    return group;
}

static void
group_destroy(struct pod_group *group)
{
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        member_writes_drop(member);
        free(member);
    }
    table_remove(&group->control->groups, group->namespace, group->name);
    timer_cancel(group->control->loop, &group->timer);
    list_remove(&group->work_queue);
    table_destroy(&group->members);
    backoff_leave(group);
    sizes_clear(group);
    samples_clear(group);
    owners_clear(group);
    rc_unref(group->leader);
    rc_unref(group->owner);
    atom_unref(group->namespace);
    atom_unref(group->name);
    free(group);
}

void
pod_groups_destroy(struct control *control)
{
    TABLE_FOR_EACH (struct pod_group, group, &control->groups) {
        group_destroy(group);
    }
    backoffs_destroy(control);
}

struct event_subject
group_subject(const struct queued_pod *pod)
{
    const struct meta *meta = &pod->job.meta;
    return (struct event_subject){&store_types[STORE_QUEUED_PODS].resource, meta->namespace,
                                  meta->name, meta->uid};
}

void
group_warn(struct pod_group *group, const struct queued_pod *pod, const char *reason,
           const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *note = xvasprintf(format, args);
    va_end(args);
    uint32_t last_warning = (uint32_t) hash_string(note, 0);
    if (last_warning != group->last_warning) {
        struct event_subject subject = group_subject(pod);
        event_emit(group->control->events, &subject, EVENT_WARNING, reason, "%s", note);
        group->last_warning = last_warning;
    }
    free(note);
}

static atom_t
spell_name(const struct queued_pod *pod, bool short_names)
{
    char *text =
        job_workload_name(&pod->job, &(struct config){.short_workload_names = short_names});
    atom_t name = atom_new(text);
    free(text);
    return name;
}

static bool
is_member(const struct control *control, atom_t name, const struct queued_pod *pod)
{
    const struct pod_group *group = group_find(control, pod->job.meta.namespace, name);
    return group && table_find(&group->members, NULL, pod->job.meta.uid);
}

/* Returns a new reference, or NULL if there is no such pod to queue. */
static atom_t
workload_name(const struct control *control, const struct queued_pod *pod)
{
    if (!pod || !pod->managed) {
        return NULL;
    }
    if (pod->group || pod->job.prebuilt_workload) {
        return atom_ref(str_or(pod->group, pod->job.prebuilt_workload));
    }
    atom_t name = spell_name(pod, control->config->short_workload_names);
    if (strlen(str_or(pod->job.meta.name, "")) < SHORT_ENOUGH || is_member(control, name, pod)) {
        return name;
    }
    /* Its Workload may have been named before ShortWorkloadNames was switched. */
    atom_t other = spell_name(pod, !control->config->short_workload_names);
    const struct workload *stored =
        control_get(control, STORE_WORKLOADS, pod->job.meta.namespace, other);
    bool is_older =
        is_member(control, other, pod) || (stored && stored->owner.uid == pod->job.meta.uid);
    atom_unref(is_older ? name : other);
    return is_older ? other : name;
}

static struct group_member *
join(struct pod_group *group, const struct queued_pod *pod)
{
    struct group_member *member = xcalloc(1, sizeof *member);
    member->group = group;
    member->arrived = job_arrival_time(&pod->job, &group->control->stores[STORE_QUEUED_PODS]);
    if (!member->arrived) {
        member->arrived = MIN(pod->job.meta.created + USEC_SECOND - USEC_MS, clock_stamp());
    }
    group->shuffled |= member->arrived < group->last_arrival;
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
        counters_add_ungating(group_record(group), GATE_ADMISSION, pod->group != NULL);
    }
    if (pod->job.ready == JOB_SAYS_YES && member->pod && member->pod->job.ready != JOB_SAYS_YES &&
        !pod->termination_target) {
        backoff_end(group);
    }
    member->pod = pod;
    member_writes_pod_changed(member);
    samples_offer(group, pod, json);
    group_enqueue(group);
}

void
pod_groups_changed(struct control *control, const struct store_change *change)
{
    atom_t namespace = change->meta->namespace;
    atom_t old = workload_name(control, change->old), new = workload_name(control, change->new);
    if (old && old != new) {
        leave(group_find(control, namespace, old), change->old);
    }
    if (new) {
        update(group_ensure(control, namespace, new), change->new, change->json);
    }
    atom_unref(old);
    atom_unref(new);
}

bool
pod_groups_workload_changed(struct workload_record *record, const cJSON *json)
{
    struct control *control = record->control;
    struct pod_group *group = group_find(control, record->namespace, record->name);
    if (!group && !(json && owners_speak_of_pods(json) && pods_are_queued(control->config))) {
        return false;
    }
    group = group_ensure(control, record->namespace, record->name);
    group->workload_changed = true;
    group_enqueue_now(group);
    if (json) {
        owners_read(group, record->workload, json);
    }
    if (!job_watch_of_owner(control, &record->workload->owner)) {
        return !record->job || job_is_of_pods(record->job);
    }
    if (job_is_of_pods(record->job)) {
        record_drop_job(record);
    }
    return false;
}

void
pod_groups_enqueue_namespace(struct control *control, atom_t namespace)
{
    unqueued_resume(control, namespace);
    TABLE_FOR_EACH (struct pod_group, group, &control->groups) {
        if (!namespace || group->namespace == namespace) {
            group_enqueue_now(group);
        }
    }
}

void
pod_groups_enqueue(struct control *control, atom_t namespace, atom_t name)
{
    struct pod_group *group = group_find(control, namespace, name);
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
put_in_order(struct pod_group *group)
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
    group->shuffled = false;
}

static void
review(struct pod_group *group)
{
    timer_cancel(group->control->loop, &group->timer);
    group->workload_changed = false;
    if (group->shuffled) {
        put_in_order(group);
    }
    struct classification classes;
    classify_pods(group, &classes);
    summary_update(group, &classes);
    pod_actions_assign(group, &classes);
    classification_destroy(&classes);

    size_t n = table_count(&group->members);
    group->rested_at = clock_monotonic() + (usec_t) n * REST_PER_POD;
    const struct workload_record *record =
        records_find(group->control, group->namespace, group->name);
    if (!n && !(record && record->workload) && !group_record(group) && !group->owner) {
        group_destroy(group);
    }
}

bool
pod_groups_reconcile(struct control *control)
{
    struct list *work_queue = &control->group_work_queue;
    for (size_t i = 0; i < REVIEWS_PER_TURN && !list_is_empty(work_queue); i++) {
        review(CONTAINER_OF(list_pop(work_queue), struct pod_group, work_queue));
    }
    return list_is_empty(work_queue);
}

static struct pod_group *
group_of(const struct workload_record *record)
{
    return group_find(record->control, record->namespace, record->name);
}

void
pod_groups_follow(const struct workload_record *record)
{
    if (!job_is_of_pods(record->job)) {
        return;
    }
    struct pod_group *group = group_of(record);
    if (group->may_start != pod_actions_may_start(record)) {
        group_enqueue_now(group);
    } else {
        member_writes_send(group);
    }
}

struct workload_record *
pod_groups_record_of_pod(const struct control *control, atom_t namespace, atom_t pod)
{
    atom_t name = workload_name(control, control_get(control, STORE_QUEUED_PODS, namespace, pod));
    const struct pod_group *group = group_find(control, namespace, name);
    atom_unref(name);
    return group ? group_record(group) : NULL;
}

const struct queued_pod *
record_leader_pod(const struct workload_record *record)
{
    return group_of(record)->leader;
}

bool
pods_speak_for_themselves(const struct workload_record *record)
{
    return !group_of(record)->has_serving_owner;
}

void
pod_groups_print_selection(const struct workload_record *record, struct buf *out)
{
    const struct pod_group *group = group_of(record);
    if (group->leader && group->leader->group_is_label) {
        buf_printf(out, " -l " LABEL_POD_GROUP "=%s", group->name);
        return;
    }
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        if (member->state != MEMBER_RETIRED) {
            buf_printf(out, " %s", member->pod->job.meta.name);
        }
    }
}

bool
record_pods_are_ending(const struct workload_record *record)
{
    return job_is_of_pods(record->job) && group_of(record)->ending;
}

bool
record_workload_is_outlived(const struct workload_record *record)
{
    return job_is_of_pods(record->job) && group_of(record)->outlived;
}

void
pod_groups_plan_owners(const struct workload_record *record, cJSON **patch)
{
    const struct pod_group *group = record->job->kind == &pod_group_kind ? group_of(record) : NULL;
    if (group && group->owner && record->workload) {
        owners_adopt(group, record->workload, patch);
    } else if (group && !group->has_serving_owner && (!record->workload || group->lacks_owners)) {
        owners_write(group, patch);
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
    if (job_is_of_pods(edit->record->job)) {
        refusals_report(edit);
        backoff_report(group_of(edit->record), edit);
        report_missing_pods(edit);
    }
}
