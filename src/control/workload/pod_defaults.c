#include "pod_defaults.h"

#include <string.h>

STORE_TYPE(limit_range, limit_range_decode, "", "v1", "limitranges", "LimitRange");
STORE_TYPE(runtime_class, runtime_class_decode, "node.k8s.io", "v1", "runtimeclasses",
           "RuntimeClass");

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
pod_defaults_destroy(struct pod_defaults *defaults)
{
    TABLE_DESTROY_WITH(&defaults->by_namespace, limits_destroy);
    free(defaults);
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

static void
on_limit_range(void *aux, const struct store_change *change)
{
    struct records *records = aux;
    struct pod_defaults *defaults = records->pod_defaults;
    atom_t namespace = change->meta->namespace;
    struct namespace_limits *limits = table_find(&defaults->by_namespace, NULL, namespace);
    if (!limits) {
        limits = xcalloc(1, sizeof *limits);
        table_put(&defaults->by_namespace, NULL, namespace, limits);
    }
    size_t i = VEC_INDEX(&limits->ranges, change->old);
    if (i < limits->ranges.n) {
        VEC_REMOVE(&limits->ranges, i);
    }
    if (change->new) {
        VEC_PUSH(&limits->ranges, change->new);
    }
    VEC_SORT(&limits->ranges, compare_names);
    if (!limits->ranges.n) {
        limits_destroy(table_remove(&defaults->by_namespace, NULL, namespace));
    }
    records_enqueue_if(records, is_in_namespace, namespace);
}

static void
on_runtime_class(void *records, const struct store_change *change UNUSED)
{
    records_enqueue_if(records, NULL, NULL);
}

void
pod_defaults_create(struct records *records)
{
    struct pod_defaults *defaults = records->pod_defaults = xcalloc(1, sizeof *defaults);
    defaults->limit_ranges =
        cache_add_watch(records->cache, &limit_range_type, WATCH_REQUIRED, STAGE_FIRST);
    defaults->runtime_classes =
        cache_add_watch(records->cache, &runtime_class_type, WATCH_REQUIRED, STAGE_FIRST);
    store_subscribe(defaults->limit_ranges, on_limit_range, records);
    store_subscribe(defaults->runtime_classes, on_runtime_class, records);
}

bool
record_demand_can_change(const struct workload_record *record, const struct pod_spec *spec)
{
    return spec->runtime_class ||
           table_find(&record->records->pod_defaults->by_namespace, NULL, record->namespace);
}

struct demand_context
existing_pods_context(const struct records *records, atom_t namespace)
{
    return (struct demand_context){
        .rules = &records->runtime->config->resources,
        .devices = records->pod_defaults->devices,
        .namespace = namespace,
        .pods_exist = true,
    };
}

const struct demand *
record_demand(const struct workload_record *record, const reclaimable_span *reclaimable)
{
    const struct pod_defaults *defaults = record->records->pod_defaults;
    struct demand_context context = {
        .rules = &record_config(record)->resources,
        .runtime_classes = &defaults->runtime_classes->objects,
        .devices = defaults->devices,
        .namespace = record->namespace,
        .existing = record_group(record)->claims,
    };
    const struct namespace_limits *limits =
        table_find(&defaults->by_namespace, NULL, record->namespace);
    if (limits) {
        context.limit_ranges.items = limits->ranges.items;
        context.limit_ranges.n = limits->ranges.n;
    }
    if (record->workload) {
        context.failed_flavors = record->workload->extras->failed_flavors;
        if (admission_is_delayed(record->workload->admission)) {
            context.updates = record->workload->extras->updates;
        }
    }
    return demand_compute(record->workload ? record->workload->pod_sets
                                           : record->owner->job->pod_sets,
                          reclaimable, &context);
}
