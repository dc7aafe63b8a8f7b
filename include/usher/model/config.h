/* config.h: the configuration file, which is Kueue's with a few more keys. */
#pragma once

#include "usher/model/labels.h"
#include "usher/model/resources.h"

struct transformation {
    atom_t input, multiply_by;
    bool replace;
    quantity_span outputs;
};

/* A figure of each device that is charged in place of the number of devices. */
struct device_source {
    atom_t name, driver;
    atom_t selector;  /* CEL. */
    bool is_capacity; /* Otherwise 'name' is a counter. */
};

/* An entry of resources.deviceClassMappings. */
struct device_mapping {
    atom_t resource;
    atom_span classes;
    SPAN(struct device_source) sources;
};

/* What becomes of a pod's resourceClaims, by the feature gates. */
enum claim_policy {
    CLAIMS_CHARGED,
    CLAIMS_REFUSED,
    CLAIMS_FREE,
};

struct resource_rules {
    atom_span excluded_prefixes;
    SPAN(struct transformation) transformations;
    SPAN(struct device_mapping) device_mappings;
    enum claim_policy claims;
    bool extended_devices; /* The gate KueueDRAIntegrationExtendedResource. */
};

/* usageHistory. */
struct history_policy {
    usec_t window;    /* 0 if history is off. */
    usec_t half_life; /* 0 for none. */
    usec_t interval;  /* How often the weights are updated and stored. */
    double strength;
};

/* What the scheduler's decisions depend on. */
struct sched_policy {
    bool ignore_undeclared; /* resources.quotaCheckStrategy. */
    bool block_admission;   /* waitForPodsReady.blockAdmission. */
    bool partial_admission; /* The gate PartialAdmission. */
    usec_t claim_timeout;   /* preemption.claimTimeout. */

    bool fair_sharing;
    bool final_share_strategy, initial_share_strategy; /* Tried in this order. */

    bool admission_fair_sharing;
    usec_t usage_half_life, usage_interval;
    quantity_span resource_weights;

    struct history_policy history;
    struct resource_rules resources; /* As in struct config. */
};

struct pods_ready_policy {
    bool enabled;
    usec_t timeout;
    usec_t recovery_timeout; /* 0 for none. */
    bool requeue_by_creation;
    int32_t backoff_limit; /* -1 for none. */
    usec_t backoff_base, backoff_max;
};

struct ignored_pods {
    atom_t namespace;         /* NULL for any. */
    struct selector selector; /* Matches all pods if the file gives none. */
};

struct listen_address {
    atom_t host; /* NULL for every interface. */
    int port;    /* 0 for off. */
};

struct config {
    atom_t namespace;
    double qps; /* Negative for no limit. */
    int burst;

    bool manage_unlabelled_jobs;
    struct selector managed_namespaces;
    atom_span frameworks; /* Like "batch/job".  Includes the frameworks of 'kinds'. */
    atom_span kinds;      /* The definitions in integrations.kinds, as JSON. */
    atom_span label_keys_to_copy;

    struct resource_rules resources;
    struct sched_policy sched;
    struct pods_ready_policy pods_ready;
    usec_t keep_finished, keep_deactivated; /* USEC_NEVER if unset. */

    bool reclaimable_pods;     /* The gate ReclaimablePods. */
    bool short_workload_names; /* The gate ShortWorkloadNames. */
    bool clean_up_requests;    /* The gate CleanupProvisioningRequestsOnEviction. */

    bool topology_aware;        /* The gate TopologyAwareScheduling. */
    bool replace_failed_nodes;  /* The gate TASFailedNodeReplacement. */
    bool replacement_fail_fast; /* The gate TASFailedNodeReplacementFailFast. */
    usec_t not_ready_timeout;   /* A node has failed once it is not ready for this long. */
    SPAN(struct ignored_pods) ignored_pods;

    struct {
        bool enabled;
        atom_t name, namespace;
        usec_t duration, renew_deadline, retry_period;
    } lease;

    struct listen_address health, webhook, dashboard;
    struct listen_address visibility;
    atom_t readiness_path, liveness_path;
    bool tls13_only;
    bool manage_certificates;
    atom_t cert_dir, webhook_service, webhook_secret;

    struct {
        struct listen_address address;
        bool resources; /* enableClusterQueueResources. */
        bool local_queues;
        struct selector local_queue_selector; /* If absent, all are selected. */
        bool cohorts, creation_latency;       /* From their feature gates. */
    } metrics;

    atom_span trusted_submitters; /* The users who may submit jobs in others' names. */

    struct {
        bool enabled;
        int32_t max_records;
        atom_t postgres_secret; /* NULL without PostgreSQL. */
    } job_history;

    /* queueVisibility. */
    struct {
        int32_t max_count; /* 0 for off. */
        usec_t interval;
    } pending_list;

    /* One line for each of Kueue's settings in the file that Usher does not implement. */
    atom_span warnings;
};

/* Reads 'path', or takes the defaults if it is NULL.  'gates' is the value of --feature-gates, or
 * NULL.  Returns a counted object; or NULL and, in '*error', which the caller frees, a message
 * with the file, line and key. */
const struct config *config_load(const char *path, const char *gates, char **error);

bool config_has_framework(const struct config *config, const char *framework);

/* Whether Kueue can queue the kind with this name, whether or not Usher can. */
bool config_is_known_framework(const char *name);

/* Returns a kind's name in integrations.frameworks, which the caller frees. */
char *config_framework_name(const char *api_version, const char *kind);
