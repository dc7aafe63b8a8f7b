/* demand.h: what a workload asks for, counted as Kubernetes will count its pods. */
#pragma once

#include "usher/base/table.h"
#include "usher/model/config.h"
#include "usher/model/core_objects.h"
#include "usher/model/pod_sets.h"

struct pod_demand {
    atom_t name;
    int32_t count;     /* Less the reclaimable pods. */
    int32_t min_count; /* At most 'count'; 0 without partial admission. */
    amount_span quota; /* Per pod, after exclusions and transformations; without "pods". */
    amount_span node;  /* Per pod, as a node sees it; without "pods". */
    const struct pod_spec *spec; /* With the constraints of its RuntimeClass and its updates. */
    const struct topology_request *topology;
    const struct pod_devices *devices; /* See device_claims.h.  NULL if the pods take none. */
};

/* Interned: workloads of one shape have the same pointer. */
struct demand {
    const struct pod_demand *items; /* One for each pod set, in order. */
    size_t n;
    atom_t error; /* NULL, or the whole message on why it cannot be admitted. */
    atom_span
        failed_flavors; /* Where provisioning has failed, latest last.  They are tried last. */
};

struct demand_context {
    const struct resource_rules *rules;
    SPAN(const struct limit_range *) limit_ranges; /* Of the namespace, sorted by name. */
    const struct table *runtime_classes;           /* By (NULL, name). */

    /* DeviceClasses, claim templates and slices; NULL where resource.k8s.io/v1 is not served. */
    const struct device_objects *devices;
    atom_t namespace;
    const struct existing_claims *existing; /* See resource_claim.h.  Or NULL. */

    atom_span failed_flavors;
    pod_set_update_span updates;

    /* The templates are those of pods that the API server has already accepted and completed, so
     * no LimitRange or RuntimeClass applies to them again. */
    bool pods_exist;
};

const struct demand *demand_compute(const struct pod_sets *sets,
                                    const reclaimable_span *reclaimable,
                                    const struct demand_context *context);

/* What one pod takes, without "pods".  Interned. */
struct pod_usage {
    amount_span amounts; /* What the pod takes of its node. */
    amount_span quota;   /* After exclusions and transformations. */
};

/* Counts a pod that exists.  During a resize in place, a pod takes the larger of its requests and
 * what the kubelet has allocated, as in kube-scheduler.  'rules' may be NULL. */
const struct pod_usage *pod_usage_decode(const cJSON *pod, const struct resource_rules *rules);

/* Counts a template as it stands: no LimitRange, RuntimeClass or resource rule applies. */
const struct pod_usage *pod_usage_compute(const struct pod_spec *spec);
