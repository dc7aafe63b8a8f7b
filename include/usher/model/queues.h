/* queues.h: ClusterQueues, Cohorts, LocalQueues, ResourceFlavors and an admin's other objects. */
#pragma once

#include "usher/model/labels.h"
#include "usher/model/resources.h"

struct flavor {
    struct meta meta;
    label_span node_labels;
    taint_span taints;
    toleration_span tolerations;
    atom_t topology;
    bool quota_from_nodes;
};

struct topology {
    struct meta meta;
    atom_span levels; /* Node labels, widest first. */
};

struct admission_check {
    struct meta meta;
    atom_t controller;
    atom_t config;    /* The ProvisioningRequestConfig that its parameters name, or NULL. */
    bool provisions;  /* Its controller is CONTROLLER_PROVISIONING. */
    bool unsupported; /* Its controller is a part of Kueue that Usher lacks. */
    bool active;
};

/* Takes the names of an unsupported check and of its controller. */
#define UNSUPPORTED_CHECK_FORMAT                                                                   \
    "AdmissionCheck %s needs the controller %s, which Usher does not implement"

#define LIMIT_UNSET (-1)

struct quota {
    int64_t nominal, borrowing_limit, lending_limit;
};

struct flavor_quotas {
    atom_t flavor;
    const struct quota *quotas; /* One for each of the group's resources, in that order. */
};

struct resource_group {
    atom_span resources;
    SPAN(struct flavor_quotas) flavors;
};

/* What a ClusterQueue and a Cohort have in common, as members of a tree. */
struct tree_member {
    atom_t parent; /* cohortName or parentName. */
    SPAN(struct resource_group) groups;
    double weight;
    usec_t min_runtime; /* usher/min-runtime, or -1 to inherit. */
};

struct cohort {
    struct meta meta;
    struct tree_member member;
    bool preemption_fence;
};

enum stop_policy {
    STOP_NONE,
    STOP_HOLD,
    STOP_HOLD_AND_DRAIN,
};

enum preemption_policy {
    PREEMPT_NEVER,
    PREEMPT_LOWER_PRIORITY,
    PREEMPT_LOWER_OR_NEWER_EQUAL,
    PREEMPT_ANY,
};

struct check_rule {
    atom_t check;
    atom_span flavors; /* Empty means all flavors. */
};

struct cluster_queue {
    struct meta meta;
    struct tree_member member;
    struct selector namespaces;
    bool strict_fifo;
    bool backfill;
    usec_t default_runtime, max_runtime; /* 0 if unset. */
    bool usage_based_admission;
    enum stop_policy stop_policy;

    /* flavorFungibility. */
    bool borrow_stops_search;  /* whenCanBorrow is MayStopSearch. */
    bool preempt_stops_search; /* whenCanPreempt is MayStopSearch. */
    bool prefer_preemption;    /* The preference is PreemptionOverBorrowing. */

    enum preemption_policy within_queue, reclaim, borrow;
    int32_t borrow_priority_threshold; /* INT32_MAX if unset. */

    SPAN(struct check_rule) checks;
};

struct local_queue {
    struct meta meta;
    label_span labels;
    atom_t cluster_queue;
    enum stop_policy stop_policy;
    double weight;
    quantity_span consumed; /* From the status, for admission fair sharing to resume from. */
};

/* A WorkloadPriorityClass or a PriorityClass. */
struct priority_class {
    struct meta meta;
    int32_t value;
    bool global_default;
};

const struct flavor *flavor_decode(const cJSON *object);
const struct topology *topology_decode(const cJSON *object);
const struct admission_check *admission_check_decode(const cJSON *object);
const struct cohort *cohort_decode(const cJSON *object);
const struct cluster_queue *cluster_queue_decode(const cJSON *object);
const struct local_queue *local_queue_decode(const cJSON *object);
const struct priority_class *priority_class_decode(const cJSON *object);

bool check_rule_covers(const struct check_rule *rule, atom_t flavor);

struct admission;
bool check_rule_applies(const struct check_rule *rule, const struct admission *admission);

/* The time limit that a workload gets in this queue, if its own is 'limit'.  0 is none. */
usec_t cluster_queue_time_limit(const struct cluster_queue *queue, usec_t limit);

bool cluster_queue_has_flavor(const struct cluster_queue *queue, atom_t flavor);

bool cluster_queue_covers(const struct cluster_queue *queue, atom_t resource);
