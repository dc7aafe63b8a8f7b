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
is_in_namespace(const struct unit *unit, const void *namespace)
{
    return unit->namespace == namespace;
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
    units_touch_if(control, is_in_namespace, namespace);
}

void
defaults_runtime_class_changed(struct control *control, const struct store_change *change UNUSED)
{
    units_touch_if(control, NULL, NULL);
}

bool
defaults_can_change(const struct unit *unit, const struct pod_spec *spec)
{
    return spec->runtime_class || table_find(&unit->control->limit_ranges, NULL, unit->namespace);
}

const struct demand *
defaults_demand(const struct unit *unit, const reclaimable_span *reclaimable)
{
    const struct control *control = unit->control;
    struct demand_context context = {
        .rules = &control->config->resources,
        .runtime_classes = &control->stores[STORE_RUNTIME_CLASSES].objects,
    };
    const struct namespace_limits *limits =
        table_find(&control->limit_ranges, NULL, unit->namespace);
    if (limits) {
        context.limit_ranges.items = limits->ranges.items;
        context.limit_ranges.n = limits->ranges.n;
    }
    return demand_compute(unit->workload ? unit->workload->pod_sets : unit->job->pod_sets,
                          reclaimable, &context);
}

static bool
lacks_workload(const struct unit *unit, const void *aux UNUSED)
{
    return !unit->workload;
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
    units_touch_if(control, lacks_workload, NULL);
}

static bool
names_workload_class(const struct unit *unit, const void *name)
{
    return (unit->job && unit->job->priority_class == name) ||
           (unit->workload && unit->workload->priority.class_name == name);
}

void
defaults_workload_class_changed(struct control *control, const struct store_change *change)
{
    const struct priority_class *old = change->old, *new = change->new;
    if (old && new && old->value != new->value) {
        LIST_FOR_EACH (link, &control->units) {
            struct unit *unit = CONTAINER_OF(link, struct unit, link);
            unit->class_edited |= names_workload_class(unit, change->meta->name);
        }
    }
    units_touch_if(control, names_workload_class, change->meta->name);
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
label_applies(const struct unit *unit)
{
    const struct workload *workload = unit->workload;
    return unit->job && unit->job->priority_class &&
           (workload->priority.source == PRIORITY_WORKLOAD_CLASS || !workload->admission);
}

/* For a Workload that Usher did not make, only an edit that this process saw can be told. */
bool
defaults_class_is_edited(const struct unit *unit)
{
    const struct priority *stored = &unit->workload->priority;
    struct priority current;
    if (stored->source != PRIORITY_WORKLOAD_CLASS ||
        !resolve(unit->control, PRIORITY_WORKLOAD_CLASS, stored->class_name, &current)) {
        return false;
    }
    int64_t applied;
    return str_to_int64(unit->workload->class_value, &applied) ? applied != current.value
                                                               : unit->class_edited;
}

bool
defaults_priority(const struct unit *unit, struct priority *priority)
{
    if (!unit->workload) {
        return initial_priority(unit->control, unit->job, priority);
    }
    const struct priority *stored = &unit->workload->priority;
    bool has_class = stored->source == PRIORITY_WORKLOAD_CLASS;
    if (label_applies(unit) && (!has_class || unit->job->priority_class != stored->class_name)) {
        return resolve(unit->control, PRIORITY_WORKLOAD_CLASS, unit->job->priority_class, priority);
    }
    /* Otherwise a value that differs from its class's is an admin's own edit, and stays. */
    if (defaults_class_is_edited(unit)) {
        return resolve(unit->control, PRIORITY_WORKLOAD_CLASS, stored->class_name, priority);
    }
    *priority = *stored;
    return true;
}
