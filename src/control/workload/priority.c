#include "priority.h"

#include "usher/model/names.h"

STORE_TYPE(pod_class, priority_class_decode, "scheduling.k8s.io", "v1", "priorityclasses",
           "PriorityClass");
STORE_TYPE(workload_class, priority_class_decode, KUEUE_GROUP, KUEUE_VERSION,
           "workloadpriorityclasses", "WorkloadPriorityClass");

static bool
lacks_workload(const struct workload_record *record, const void *aux UNUSED)
{
    return !record->workload;
}

static void
on_pod_class(void *aux, const struct store_change *change)
{
    struct records *records = aux;
    const struct priority_class *lowest = NULL;
    TABLE_FOR_EACH (const struct priority_class, class, &change->store->objects) {
        if (class->global_default && (!lowest || class->value < lowest->value)) {
            lowest = class;
        }
    }
    records->priority_classes->global_default = lowest;
    records_enqueue_if(records, lacks_workload, NULL);
}

static bool
names_workload_class(const struct workload_record *record, const void *name)
{
    return (record->owner->job && record->owner->job->priority_class == name) ||
           (record->workload && record->workload->priority.class_name == name);
}

static void
on_workload_class(void *aux, const struct store_change *change)
{
    struct records *records = aux;
    const struct priority_class *old = change->old, *new = change->new;
    if (old && new && old->value != new->value) {
        RECORDS_FOR_EACH (record, records) {
            record->class_edited |= names_workload_class(record, change->meta->name);
        }
    }
    records_enqueue_if(records, names_workload_class, change->meta->name);
}

void
priority_classes_create(struct records *records)
{
    struct priority_classes *classes = records->priority_classes = xcalloc(1, sizeof *classes);
    classes->of_pods =
        cache_add_watch(records->cache, &pod_class_type, WATCH_REQUIRED, STAGE_FIRST);
    classes->of_workloads =
        cache_add_watch(records->cache, &workload_class_type, WATCH_REQUIRED, STAGE_FIRST);
    store_subscribe(classes->of_pods, on_pod_class, records);
    store_subscribe(classes->of_workloads, on_workload_class, records);
}

static bool
resolve(const struct priority_classes *classes, enum priority_source source, atom_t name,
        struct priority *priority)
{
    const struct priority_class *class = store_get(
        source == PRIORITY_POD_CLASS ? classes->of_pods : classes->of_workloads, NULL, name);
    *priority = (struct priority){source, class ? class->value : 0, name};
    return class != NULL;
}

static bool
initial_priority(const struct priority_classes *classes, const struct job *job,
                 struct priority *priority)
{
    if (job->priority_class) {
        return resolve(classes, PRIORITY_WORKLOAD_CLASS, job->priority_class, priority);
    }
    if (job->pod_class) {
        return resolve(classes, PRIORITY_POD_CLASS, job->pod_class, priority);
    }
    VEC_FOR_EACH (set, job->pod_sets) {
        if (set->spec->priority_class) {
            return resolve(classes, PRIORITY_POD_CLASS, set->spec->priority_class, priority);
        }
    }
    if (classes->global_default) {
        return resolve(classes, PRIORITY_POD_CLASS, classes->global_default->meta.name, priority);
    }
    *priority = (struct priority){PRIORITY_NO_CLASS};
    return true;
}

/* Whether the job's priority label applies.  The kind of class cannot change under an admission. */
static bool
label_applies(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    return record->owner->job && record->owner->job->priority_class &&
           (workload->priority.source == PRIORITY_WORKLOAD_CLASS || !workload->admission);
}

/* A Workload that Usher did not make has no usher/class-value, so only 'class_edited' can tell. */
bool
record_class_is_edited(const struct workload_record *record)
{
    const struct priority *stored = &record->workload->priority;
    struct priority current;
    if (stored->source != PRIORITY_WORKLOAD_CLASS ||
        !resolve(record->records->priority_classes, PRIORITY_WORKLOAD_CLASS, stored->class_name,
                 &current)) {
        return false;
    }
    int64_t applied;
    return str_to_int64(record->workload->class_value, &applied) ? applied != current.value
                                                                 : record->class_edited;
}

bool
record_priority(const struct workload_record *record, struct priority *priority)
{
    const struct priority_classes *classes = record->records->priority_classes;
    const struct job *job = record->owner->job;
    if (!record->workload) {
        return initial_priority(classes, job, priority);
    }
    const struct priority *stored = &record->workload->priority;
    bool has_class = stored->source == PRIORITY_WORKLOAD_CLASS;
    if (label_applies(record) && (!has_class || job->priority_class != stored->class_name)) {
        return resolve(classes, PRIORITY_WORKLOAD_CLASS, job->priority_class, priority);
    }
    /* Unless the class was edited, a value that differs from it is an admin's edit, and stays. */
    if (record_class_is_edited(record)) {
        return resolve(classes, PRIORITY_WORKLOAD_CLASS, stored->class_name, priority);
    }
    *priority = *stored;
    return true;
}
