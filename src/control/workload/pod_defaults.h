/* pod_defaults.h: what a workload asks for, with LimitRanges, RuntimeClasses and devices. */
#pragma once

#include "record_queries.h"

struct pod_defaults {
    struct store *limit_ranges, *runtime_classes;
    struct table by_namespace;            /* Each struct namespace_limits, by (NULL, namespace). */
    const struct device_objects *devices; /* Set by devices/device_watches.h. */
};

/* Sets 'records->pod_defaults', and registers both watches. */
void pod_defaults_create(struct records *records);
void pod_defaults_destroy(struct pod_defaults *defaults);

/* For counting pods that exist in 'namespace', or their resource claims. */
struct demand_context existing_pods_context(const struct records *records, atom_t namespace);

/* Returns a new reference to the demand of the record's pod sets, less the 'reclaimable' pods. */
const struct demand *record_demand(const struct workload_record *record,
                                   const reclaimable_span *reclaimable);

/* Whether an edit of a LimitRange or a RuntimeClass could change what such a pod asks for. */
bool record_demand_can_change(const struct workload_record *record, const struct pod_spec *spec);
