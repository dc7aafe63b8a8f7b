#include "defaults.h"

#include <string.h>

/* The LimitRanges of one namespace, sorted by name.  The store keeps them alive. */
struct namespace_limits {
    VEC(const struct limit_range *) ranges;
};

static void
limits_destroy(struct namespace_limits *limits)
{
    VEC_DESTROY(&limits->ranges);
    free(limits);
}

void
defaults_destroy(struct control *control)
{
    TABLE_FOR_EACH (struct namespace_limits, limits, &control->limit_ranges) {
        limits_destroy(limits);
    }
    table_destroy(&control->limit_ranges);
}

static int
compare_names(const void *a, const void *b)
{
    return strcmp((*(const struct meta *const *) a)->name, (*(const struct meta *const *) b)->name);
}

static bool
is_in_namespace(const struct workload_record *record, const void *namespace)
{
    return record->namespace == namespace;
}

void
defaults_limit_range_changed(struct control *control, const struct store_change *change)
{
    atom_t namespace = change->meta->namespace;
    struct namespace_limits *limits = table_find(&control->limit_ranges, NULL, namespace);
    if (!limits) {
        limits = xcalloc(1, sizeof *limits);
        table_put(&control->limit_ranges, NULL, namespace, limits);
    }
    for (size_t i = 0; i < limits->ranges.n; i++) {
        if (limits->ranges.items[i] == change->old) {
            limits->ranges.items[i] = limits->ranges.items[--limits->ranges.n];
        }
    }
    if (change->new) {
        VEC_PUSH(&limits->ranges, change->new);
    }
    VEC_SORT(&limits->ranges, compare_names);
    if (!limits->ranges.n) {
        limits_destroy(table_remove(&control->limit_ranges, NULL, namespace));
    }
    records_enqueue_if(control, is_in_namespace, namespace);
}

void
defaults_runtime_class_changed(struct control *control, const struct store_change *change UNUSED)
{
    records_enqueue_if(control, NULL, NULL);
}

bool
record_demand_can_change(const struct workload_record *record, const struct pod_spec *spec)
{
    return spec->runtime_class ||
           table_find(&record->control->limit_ranges, NULL, record->namespace);
}

const struct demand *
record_demand(const struct workload_record *record, const reclaimable_span *reclaimable)
{
    const struct control *control = record->control;
    struct demand_context context = {
        .rules = &control->config->resources,
        .runtime_classes = &control->stores[STORE_RUNTIME_CLASSES].objects,
    };
    const struct namespace_limits *limits =
        table_find(&control->limit_ranges, NULL, record->namespace);
    if (limits) {
        context.limit_ranges.items = limits->ranges.items;
        context.limit_ranges.n = limits->ranges.n;
    }
    return demand_compute(record->workload ? record->workload->pod_sets : record->job->pod_sets,
                          reclaimable, &context);
}

static bool
lacks_workload(const struct workload_record *record, const void *aux UNUSED)
{
    return !record->workload;
}

void
defaults_pod_class_changed(struct control *control, const struct store_change *change)
{
    const struct priority_class *lowest = NULL;
    TABLE_FOR_EACH (const struct priority_class, class, &change->store->objects) {
        if (class->global_default && (!lowest || class->value < lowest->value)) {
            lowest = class;
        }
    }
    control->default_pod_class = lowest;
    records_enqueue_if(control, lacks_workload, NULL);
}

static bool
names_workload_class(const struct workload_record *record, const void *name)
{
    return (record->job && record->job->priority_class == name) ||
           (record->workload && record->workload->priority.class_name == name);
}

void
defaults_workload_class_changed(struct control *control, const struct store_change *change)
{
    const struct priority_class *old = change->old, *new = change->new;
    if (old && new && old->value != new->value) {
        LIST_FOR_EACH (link, &control->records) {
            struct workload_record *record = CONTAINER_OF(link, struct workload_record, link);
            record->class_edited |= names_workload_class(record, change->meta->name);
        }
    }
    records_enqueue_if(control, names_workload_class, change->meta->name);
}

static bool
resolve(const struct control *control, enum priority_source source, atom_t name,
        struct priority *priority)
{
    enum store_id id = source == PRIORITY_POD_CLASS ? STORE_POD_CLASSES : STORE_WORKLOAD_CLASSES;
    const struct priority_class *class = control_get(control, id, NULL, name);
    *priority = (struct priority){source, class ? class->value : 0, name};
    return class != NULL;
}

static bool
initial_priority(const struct control *control, const struct job *job, struct priority *priority)
{
    if (job->priority_class) {
        return resolve(control, PRIORITY_WORKLOAD_CLASS, job->priority_class, priority);
    }
    if (job->pod_class) {
        return resolve(control, PRIORITY_POD_CLASS, job->pod_class, priority);
    }
    VEC_FOR_EACH (set, job->pod_sets) {
        if (set->spec->priority_class) {
            return resolve(control, PRIORITY_POD_CLASS, set->spec->priority_class, priority);
        }
    }
    if (control->default_pod_class) {
        return resolve(control, PRIORITY_POD_CLASS, control->default_pod_class->meta.name,
                       priority);
    }
    *priority = (struct priority){PRIORITY_NO_CLASS};
    return true;
}

/* The kind of class is frozen while quota is reserved. */
static bool
label_applies(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    return record->job && record->job->priority_class &&
           (workload->priority.source == PRIORITY_WORKLOAD_CLASS || !workload->admission);
}

/* For a Workload that Usher did not make, only an edit that this process saw can be told. */
bool
record_class_is_edited(const struct workload_record *record)
{
    const struct priority *stored = &record->workload->priority;
    struct priority current;
    if (stored->source != PRIORITY_WORKLOAD_CLASS ||
        !resolve(record->control, PRIORITY_WORKLOAD_CLASS, stored->class_name, &current)) {
        return false;
    }
    int64_t applied;
    return str_to_int64(record->workload->class_value, &applied) ? applied != current.value
                                                                 : record->class_edited;
}

bool
record_priority(const struct workload_record *record, struct priority *priority)
{
    if (!record->workload) {
        return initial_priority(record->control, record->job, priority);
    }
    const struct priority *stored = &record->workload->priority;
    bool has_class = stored->source == PRIORITY_WORKLOAD_CLASS;
    if (label_applies(record) &&
        (!has_class || record->job->priority_class != stored->class_name)) {
        return resolve(record->control, PRIORITY_WORKLOAD_CLASS, record->job->priority_class,
                       priority);
    }
    /* Otherwise a value that differs from its class's is an admin's own edit, and stays. */
    if (record_class_is_edited(record)) {
        return resolve(record->control, PRIORITY_WORKLOAD_CLASS, stored->class_name, priority);
    }
    *priority = *stored;
    return true;
}
