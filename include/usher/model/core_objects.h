/* core_objects.h: what admission needs of Namespaces, LimitRanges, RuntimeClasses and Nodes. */
#pragma once

#include "usher/model/pod_spec.h"

struct namespace_info {
    struct meta meta;
    label_span labels;
};

struct limit_range_item {
    bool for_pod; /* Otherwise for containers; items of other types are left out. */
    quantity_span min, max, default_limits, default_requests;
    quantity_span max_ratios; /* maxLimitRequestRatio. */
};

struct limit_range {
    struct meta meta;
    SPAN(struct limit_range_item) items;
};

struct runtime_class {
    struct meta meta;
    quantity_span overhead;
    label_span node_selector;
    toleration_span tolerations;
};

struct node {
    struct meta meta;
    label_span labels;
    taint_span taints;
    amount_span allocatable;
    bool cordoned;
    bool ready;
    bool reports_readiness; /* The node has a Ready condition, true or not. */
};

const struct namespace_info *namespace_decode(const cJSON *object);
const struct limit_range *limit_range_decode(const cJSON *object);
const struct runtime_class *runtime_class_decode(const cJSON *object);
const struct node *node_decode(const cJSON *object);

/* Whether two versions of a node differ only in 'meta', as after a heartbeat. */
bool node_equal(const struct node *a, const struct node *b);
