#include "group_state.h"

#include "usher/base/clock.h"

struct pod_group *
group_find(const struct pod_groups *groups, atom_t namespace, atom_t name)
{
    return table_find(&groups->by_name, namespace, name);
}

struct workload_record *
group_record(const struct pod_group *group)
{
    struct workload_record *record =
        records_find(group->groups->records, group->namespace, group->name);
    return record && record->owner->group ? record : NULL;
}

void
group_enqueue_now(struct pod_group *group)
{
    if (!list_is_linked(&group->work_link)) {
        list_append(&group->groups->work_queue, &group->work_link);
        runtime_wake(group->runtime);
    }
}

void
group_enqueue_after(struct pod_group *group, usec_t delay)
{
    timer_start_by(group->runtime->loop, &group->timer, delay);
}

void
group_enqueue(struct pod_group *group)
{
    usec_t wait = group->next_reconcile - clock_monotonic();
    if (wait > USEC_MS) {
        group_enqueue_after(group, wait);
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
group_ensure(struct pod_groups *groups, atom_t namespace, atom_t name)
{
    struct pod_group *group = group_find(groups, namespace, name);
    if (!group) {
        group = xcalloc(1, sizeof *group);
        group->groups = groups;
        group->runtime = groups->runtime;
        group->cache = groups->cache;
        group->namespace = atom_ref(namespace);
        group->name = atom_ref(name);
        group->timer.fire = on_timer;
        list_init(&group->waiting);
        table_put(&groups->by_name, namespace, name, group);
    }
    return group;
}

struct event_subject
group_subject(const struct pod_group *group, const struct queued_pod *pod)
{
    const struct meta *meta = &pod->job.meta;
    return (struct event_subject){&group->cache->pods->type->resource, meta->namespace, meta->name,
                                  meta->uid};
}

void
group_warn(struct pod_group *group, const struct queued_pod *pod, const char *reason,
           const char *format, ...)
{
    char *note = FORMAT_VARARGS(format);
    uint32_t hash = (uint32_t) hash_string(note, 0);
    if (hash != group->last_warning) {
        struct event_subject subject = group_subject(group, pod);
        event_emit(group->runtime->events, &subject, EVENT_WARNING, reason, "%s", note);
        group->last_warning = hash;
    }
    free(note);
}

void
group_enqueue_namespace(struct pod_groups *groups, atom_t namespace)
{
    TABLE_FOR_EACH (struct pod_group, group, &groups->by_name) {
        if (!namespace || group->namespace == namespace) {
            group_enqueue_now(group);
        }
    }
}

bool
group_may_start(const struct workload_record *record)
{
    return record && record->owner->managed && record_job_is_live(record) &&
           record_may_run(record) && !record->assumed->eviction &&
           !record->assumed->start_failure && !record_group(record)->scaled_to_zero &&
           !record_group(record)->outlived;
}
