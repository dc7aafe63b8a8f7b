#include "group.h"

#include <string.h>

#include "backoff.h"
#include "control/intake.h"
#include "control/kinds.h"
#include "control/metrics/record.h"
#include "duties.h"
#include "errands.h"
#include "owners.h"
#include "refusals.h"
#include "samples.h"
#include "sizes.h"
#include "summary.h"
#include "unqueued.h"
#include "usher/base/clock.h"

#define REVIEWS_PER_TURN 1000

/* A pod with a shorter name has only one spelling of its Workload's. */
#define SHORT_ENOUGH 50

/* A group rests this long for each pod between two reviews, some fifty times what a review takes.
 * So a burst of changes to all its pods costs a bounded share of the CPU, whatever its size. */
#define REST_PER_POD 20

struct group *
group_find(const struct control *control, atom_t namespace, atom_t name)
{
    return table_find(&control->groups, namespace, name);
}

struct unit *
group_unit(const struct group *group)
{
    struct unit *unit = unit_find(group->control, group->namespace, group->name);
    return unit && job_is_of_pods(unit->job) ? unit : NULL;
}

void
group_touch_now(struct group *group)
{
    if (!list_is_linked(&group->touched)) {
        list_append(&group->control->touched_groups, &group->touched);
        control_wake(group->control);
    }
}

void
group_touch_after(struct group *group, usec_t delay)
{
    if (!timer_is_armed(&group->timer) || group->timer.due > clock_monotonic() + delay) {
        timer_start(group->control->loop, &group->timer, delay);
    }
}

void
group_touch(struct group *group)
{
    usec_t rest = group->rested_at - clock_monotonic();
    if (rest > USEC_MS) {
        group_touch_after(group, rest);
    } else {
        group_touch_now(group);
    }
}

static void
on_timer(struct timer *timer)
{
    group_touch_now(CONTAINER_OF(timer, struct group, timer));
}

struct group *
group_ensure(struct control *control, atom_t namespace, atom_t name)
{
    struct group *group = group_find(control, namespace, name);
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
group_destroy(struct group *group)
{
    TABLE_FOR_EACH (struct group_member, member, &group->members) {
        errands_drop(member);
        free(member);
    }
    table_remove(&group->control->groups, group->namespace, group->name);
    timer_cancel(group->control->loop, &group->timer);
    list_remove(&group->touched);
    table_destroy(&group->members);
    backoff_leave(group);
    sizes_clear(group);
    samples_clear(group);
    owners_clear(group);
    rc_unref(group->leader);
    rc_unref(group->parent);
    atom_unref(group->namespace);
    atom_unref(group->name);
    free(group);
}

void
pods_destroy(struct control *control)
{
    TABLE_FOR_EACH (struct group, group, &control->groups) {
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
group_warn(struct group *group, const struct queued_pod *pod, const char *reason,
           const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *note = xvasprintf(format, args);
    va_end(args);
    uint32_t complaint = (uint32_t) hash_string(note, 0);
    if (complaint != group->complaint) {
        struct event_subject subject = group_subject(pod);
        event_emit(group->control->events, &subject, EVENT_WARNING, reason, "%s", note);
        group->complaint = complaint;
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
    const struct group *group = group_find(control, pod->job.meta.namespace, name);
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
join(struct group *group, const struct queued_pod *pod)
{
    struct group_member *member = xcalloc(1, sizeof *member);
    member->group = group;
    member->arrived = intake_arrival_time(&pod->job, &group->control->stores[STORE_QUEUED_PODS]);
    if (!member->arrived) {
        member->arrived = MIN(pod->job.meta.created + USEC_SECOND - USEC_MS, clock_stamp());
    }
    group->shuffled |= member->arrived < group->last_arrival;
    group->last_arrival = MAX(group->last_arrival, member->arrived);
    table_put(&group->members, NULL, pod->job.meta.uid, member);
    return member;
}

static void
leave(struct group *group, const struct queued_pod *pod)
{
    struct group_member *member = table_remove(&group->members, NULL, pod->job.meta.uid);
    errands_drop(member);
    free(member);
    group_touch(group);
}

static void
update(struct group *group, const struct queued_pod *pod, const cJSON *json)
{
    struct group_member *member = table_find(&group->members, NULL, pod->job.meta.uid);
    if (!member) {
        member = join(group, pod);
    } else if (member->pod->job.suspended && !pod->job.suspended) {
        record_ungating(group_unit(group), GATE_ADMISSION, pod->group != NULL);
    }
    if (pod->job.ready == JOB_SAYS_YES && member->pod && member->pod->job.ready != JOB_SAYS_YES &&
        !pod->termination_target) {
        backoff_end(group);
    }
    member->pod = pod;
    errands_pod_changed(member);
    samples_offer(group, pod, json);
    group_touch(group);
}

void
pods_changed(struct control *control, const struct store_change *change)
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
pods_workload_changed(struct unit *unit, const cJSON *json)
{
    struct control *control = unit->control;
    struct group *group = group_find(control, unit->namespace, unit->name);
    if (!group && !(json && owners_speak_of_pods(json) && pods_are_queued(control->config))) {
        return false;
    }
    group = group_ensure(control, unit->namespace, unit->name);
    group->workload_changed = true;
    group_touch_now(group);
    if (json) {
        owners_read(group, unit->workload, json);
    }
    if (!intake_owner_store(control, &unit->workload->owner)) {
        return !unit->job || job_is_of_pods(unit->job);
    }
    if (job_is_of_pods(unit->job)) {
        unit_drop_job(unit);
    }
    return false;
}

void
pods_touch(struct control *control, atom_t namespace)
{
    unqueued_resume(control, namespace);
    TABLE_FOR_EACH (struct group, group, &control->groups) {
        if (!namespace || group->namespace == namespace) {
            group_touch_now(group);
        }
    }
}

void
pods_touch_name(struct control *control, atom_t namespace, atom_t name)
{
    struct group *group = group_find(control, namespace, name);
    if (group) {
        group_touch_now(group);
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
put_in_order(struct group *group)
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
review(struct group *group)
{
    timer_cancel(group->control->loop, &group->timer);
    group->workload_changed = false;
    if (group->shuffled) {
        put_in_order(group);
    }
    struct census census;
    census_take(group, &census);
    summary_update(group, &census);
    duties_assign(group, &census);
    census_destroy(&census);

    size_t n = table_count(&group->members);
    group->rested_at = clock_monotonic() + (usec_t) n * REST_PER_POD;
    const struct unit *unit = unit_find(group->control, group->namespace, group->name);
    if (!n && !(unit && unit->workload) && !group_unit(group) && !group->parent) {
        group_destroy(group);
    }
}

bool
pods_settle(struct control *control)
{
    struct list *touched = &control->touched_groups;
    for (size_t i = 0; i < REVIEWS_PER_TURN && !list_is_empty(touched); i++) {
        review(CONTAINER_OF(list_pop(touched), struct group, touched));
    }
    return list_is_empty(touched);
}

static struct group *
group_of(const struct unit *unit)
{
    return group_find(unit->control, unit->namespace, unit->name);
}

void
pods_follow(const struct unit *unit)
{
    if (!job_is_of_pods(unit->job)) {
        return;
    }
    struct group *group = group_of(unit);
    if (group->may_start != duties_may_start(unit)) {
        group_touch_now(group);
    } else {
        errands_send(group);
    }
}

struct unit *
pods_unit_of(const struct control *control, atom_t namespace, atom_t pod)
{
    atom_t name = workload_name(control, control_get(control, STORE_QUEUED_PODS, namespace, pod));
    const struct group *group = group_find(control, namespace, name);
    atom_unref(name);
    return group ? group_unit(group) : NULL;
}

const struct queued_pod *
pods_leader(const struct unit *unit)
{
    return group_of(unit)->leader;
}

bool
pods_speak_for_themselves(const struct unit *unit)
{
    return !group_of(unit)->parented;
}

void
pods_print_selection(const struct unit *unit, struct buf *out)
{
    const struct group *group = group_of(unit);
    if (group->leader && group->leader->group_is_label) {
        buf_printf(out, " -l " LABEL_POD_GROUP "=%s", group->name);
        return;
    }
    TABLE_FOR_EACH (const struct group_member, member, &group->members) {
        if (member->standing != STANDING_RETIRED) {
            buf_printf(out, " %s", member->pod->job.meta.name);
        }
    }
}

bool
pods_are_ending(const struct unit *unit)
{
    return job_is_of_pods(unit->job) && group_of(unit)->ending;
}

bool
pods_outlived_workload(const struct unit *unit)
{
    return job_is_of_pods(unit->job) && group_of(unit)->outlived;
}

void
pods_plan_owners(const struct unit *unit, cJSON **patch)
{
    const struct group *group = unit->job->kind == &pod_group_kind ? group_of(unit) : NULL;
    if (group && group->parent && unit->workload) {
        owners_adopt(group, unit->workload, patch);
    } else if (group && !group->parented && (!unit->workload || group->lacks_owners)) {
        owners_write(group, patch);
    }
}

static void
report_missing_pods(struct status_edit *edit)
{
    static const char type[] = "WaitingForReplacementPods";
    const struct condition *evicted = conditions_if_true(&edit->conditions, WORKLOAD_EVICTED);
    if (!group_of(edit->unit)->needs_replacements) {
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
pods_report(struct status_edit *edit)
{
    if (job_is_of_pods(edit->unit->job)) {
        refusals_report(edit);
        backoff_report(group_of(edit->unit), edit);
        report_missing_pods(edit);
    }
}
