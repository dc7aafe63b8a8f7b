/* Every key of the configuration file.  Describe a new key in docs/configuration.md too. */
#include "config_reader.h"

/* NOLINTNEXTLINE(bugprone-macro-parentheses): a member's name cannot be bracketed. */
#define AT(member) offsetof(struct config, member), sizeof(((struct config *) 0)->member)

/* CHECK checks a key's type.  STORE also stores its value in struct config.  WARN is for a key that
 * Usher does not implement; 'harmless' is the value, if any, that describes what Usher does. */
#define CHECK(path, type, flags)                                                                   \
    {                                                                                              \
        path, &type_##type, flags, NULL, 0, 0                                                      \
    }
#define STORE(path, type, flags, fallback, member)                                                 \
    {                                                                                              \
        path, &type_##type, flags, fallback, AT(member)                                            \
    }
#define WARN(path, type, flags, harmless)                                                          \
    {                                                                                              \
        path, &type_##type, KEY_IGNORED | (flags), harmless, 0, 0                                  \
    }

/* clang-format off */
#define SOURCE(path, name_type)                                                                    \
    CHECK(path, section, 0),                                                                       \
    CHECK(path ".name", name_type, KEY_REQUIRED),                                                  \
    CHECK(path ".driver", subdomain, KEY_REQUIRED),                                                \
    CHECK(path ".deviceSelector", section, KEY_REQUIRED),                                          \
    CHECK(path ".deviceSelector.cel", section, KEY_REQUIRED),                                      \
    CHECK(path ".deviceSelector.cel.expression", text, KEY_REQUIRED)

#define MAPPINGS "resources.deviceClassMappings"
#define KINDS "integrations.kinds"
#define REQUEUE "waitForPodsReady.requeuingStrategy"
#define RETENTION "objectRetentionPolicies.workloads"

const struct config_key config_keys[] = {
    CHECK("apiVersion", text, 0),
    CHECK("kind", text, 0),
    STORE("namespace", dns_label, 0, NULL, namespace),
    CHECK("featureGates", bool, KEY_MAP),

    CHECK("clientConnection", section, 0),
    STORE("clientConnection.qps", number, 0, "300", qps),
    STORE("clientConnection.burst", integer, 0, "500", burst),

    STORE("manageJobsWithoutQueueName", bool, 0, "false", manage_unlabelled_jobs),
    CHECK("managedJobsNamespaceSelector", selector, 0),
    CHECK("integrations", section, 0),
    CHECK("integrations.frameworks", text, KEY_LIST),
    STORE("integrations.labelKeysToCopy", text, KEY_LIST, NULL, label_keys_to_copy),
    WARN("integrations.externalFrameworks", text, KEY_LIST, NULL),
    WARN("integrations.podOptions", section, KEY_V1BETA1, NULL),
    CHECK("integrations.podOptions.namespaceSelector", selector, 0),
    CHECK("integrations.podOptions.podSelector", selector, 0),

    CHECK(KINDS, section, KEY_LIST),
    CHECK(KINDS ".apiVersion", api_version, KEY_REQUIRED),
    CHECK(KINDS ".kind", kind, KEY_REQUIRED),
    CHECK(KINDS ".resource", dns_label, KEY_REQUIRED),
    CHECK(KINDS ".suspend", plain_path, KEY_REQUIRED),
    CHECK(KINDS ".podSets", section, KEY_LIST | KEY_REQUIRED),
    CHECK(KINDS ".podSets.name", dns_label, 0),
    CHECK(KINDS ".podSets.forEach", path, 0),
    CHECK(KINDS ".podSets.nameFrom", path, 0),
    CHECK(KINDS ".podSets.order", text, KEY_LIST),
    CHECK(KINDS ".podSets.template", path, 0),
    CHECK(KINDS ".podSets.optional", bool, 0),
    CHECK(KINDS ".podSets.count", section, 0),
    CHECK(KINDS ".podSets.count.path", path, 0),
    CHECK(KINDS ".podSets.count.default", count, 0),
    CHECK(KINDS ".podSets.count.atLeast", path, 0),
    CHECK(KINDS ".podSets.count.atMost", path, 0),
    CHECK(KINDS ".podSets.count.times", path, 0),
    CHECK(KINDS ".podSets.rankLabel", label_key, 0),
    CHECK(KINDS ".podSets.subRankLabel", label_key, 0),
    CHECK(KINDS ".succeeded", test, 0),
    CHECK(KINDS ".failed", test, 0),
    CHECK(KINDS ".message", path, 0),
    CHECK(KINDS ".endTime", path, 0),
    CHECK(KINDS ".ready", test, 0),
    CHECK(KINDS ".stopped", test, 0),
    CHECK(KINDS ".active", test, 0),
    CHECK(KINDS ".priorityClass", plain_path, 0),
    CHECK(KINDS ".deadlineSeconds", plain_path, 0),
    CHECK(KINDS ".ignore", test, 0),
    CHECK(KINDS ".refuse", section, KEY_LIST),
    CHECK(KINDS ".refuse.when", test, KEY_REQUIRED),
    CHECK(KINDS ".refuse.field", path, KEY_REQUIRED),
    CHECK(KINDS ".refuse.message", text, KEY_REQUIRED),

    CHECK("waitForPodsReady", section, 0),
    CHECK("waitForPodsReady.enable", bool, KEY_V1BETA1),
    STORE("waitForPodsReady.timeout", timeout, KEY_V1BETA1, "5m", pods_ready.timeout),
    STORE("waitForPodsReady.timeout", timeout, KEY_V1BETA2 | KEY_ZERO_UNSET, "30m",
          pods_ready.timeout),
    STORE("waitForPodsReady.recoveryTimeout", duration, 0, NULL, pods_ready.recovery_timeout),
    STORE("waitForPodsReady.blockAdmission", bool, KEY_V1BETA1, "true", sched.block_admission),
    STORE("waitForPodsReady.blockAdmission", bool, KEY_V1BETA2, "false", sched.block_admission),
    CHECK(REQUEUE, section, 0),
    STORE(REQUEUE ".timestamp", timestamp, 0, "Eviction", pods_ready.requeue_by_creation),
    STORE(REQUEUE ".backoffLimitCount", count, 0, NULL, pods_ready.backoff_limit),
    STORE(REQUEUE ".backoffBaseSeconds", seconds, 0, "60", pods_ready.backoff_base),
    STORE(REQUEUE ".backoffMaxSeconds", seconds, 0, "3600", pods_ready.backoff_max),

    CHECK("resources", section, 0),
    STORE("resources.excludeResourcePrefixes", text, KEY_LIST, NULL, resources.excluded_prefixes),
    STORE("resources.quotaCheckStrategy", quota_check, KEY_V1BETA2, "BlockUndeclared",
          sched.ignore_undeclared),
    CHECK("resources.transformations", section, KEY_LIST),
    CHECK("resources.transformations.input", label_key, KEY_REQUIRED),
    CHECK("resources.transformations.strategy", strategy, 0),
    CHECK("resources.transformations.multiplyBy", label_key, 0),
    CHECK("resources.transformations.outputs", quantity, KEY_MAP),
    CHECK(MAPPINGS, section, KEY_LIST),
    CHECK(MAPPINGS ".name", label_key, KEY_REQUIRED),
    CHECK(MAPPINGS ".deviceClassNames", label_key, KEY_LIST | KEY_REQUIRED),
    CHECK(MAPPINGS ".sources", section, KEY_LIST | KEY_V1BETA2),
    SOURCE(MAPPINGS ".sources.counter", dns_label),
    SOURCE(MAPPINGS ".sources.capacity", label_key),

    CHECK("objectRetentionPolicies", section, 0),
    CHECK(RETENTION, section, 0),
    STORE(RETENTION ".afterFinished", duration, 0, NULL, keep_finished),
    STORE(RETENTION ".afterDeactivatedByKueue", duration, 0, NULL, keep_deactivated),

    CHECK("fairSharing", section, 0),
    CHECK("fairSharing.enable", bool, KEY_V1BETA1),
    CHECK("fairSharing.preemptionStrategies", text, KEY_LIST),
    CHECK("admissionFairSharing", section, 0),
    STORE("admissionFairSharing.usageHalfLifeTime", duration, 0, "0s", sched.usage_half_life),
    STORE("admissionFairSharing.usageSamplingInterval", timeout, KEY_ZERO_UNSET, "5m",
          sched.usage_interval),
    CHECK("admissionFairSharing.resourceWeights", weight, KEY_MAP),
    CHECK("usageHistory", section, 0),
    STORE("usageHistory.window", timeout, 0, "168h", sched.history.window),
    STORE("usageHistory.halfLife", duration, 0, "0s", sched.history.half_life),
    STORE("usageHistory.strength", weight, 0, "0.5", sched.history.strength),
    STORE("usageHistory.interval", timeout, 0, "5m", sched.history.interval),

    CHECK("users", section, 0),
    STORE("users.trustedSubmitters", text, KEY_LIST, NULL, trusted_submitters),

    CHECK("jobHistory", section, 0),
    STORE("jobHistory.enable", bool, 0, "true", job_history.enabled),
    STORE("jobHistory.maxRecords", count, 0, "100000", job_history.max_records),
    CHECK("jobHistory.postgres", section, 0),
    STORE("jobHistory.postgres.secretName", subdomain, KEY_REQUIRED, NULL, job_history.postgres_secret),

    CHECK("preemption", section, 0),
    STORE("preemption.claimTimeout", timeout, 0, "10m", sched.claim_timeout),
    CHECK("topology", section, 0),
    STORE("topology.notReadyTimeout", timeout, 0, "5m", not_ready_timeout),
    CHECK("topology.ignorePods", section, KEY_LIST),
    CHECK("topology.ignorePods.namespace", dns_label, 0),
    CHECK("topology.ignorePods.labelSelector", selector, 0),

    CHECK("leaderElection", section, 0),
    STORE("leaderElection.leaderElect", bool, 0, "true", lease.enabled),
    CHECK("leaderElection.resourceLock", lock, 0),
    STORE("leaderElection.resourceName", subdomain, 0, "c1f6bfd2.kueue.x-k8s.io", lease.name),
    STORE("leaderElection.resourceNamespace", dns_label, 0, NULL, lease.namespace),
    STORE("leaderElection.leaseDuration", timeout, KEY_ZERO_UNSET, "15s", lease.duration),
    STORE("leaderElection.renewDeadline", timeout, KEY_ZERO_UNSET, "10s", lease.renew_deadline),
    STORE("leaderElection.retryPeriod", timeout, KEY_ZERO_UNSET, "2s", lease.retry_period),

    CHECK("health", section, 0),
    STORE("health.healthProbeBindAddress", address, 0, ":8081", health),
    STORE("health.readinessEndpointName", url_path, 0, "/readyz", readiness_path),
    STORE("health.livenessEndpointName", url_path, 0, "/healthz", liveness_path),

    CHECK("webhook", section, 0),
    STORE("webhook.host", text, 0, NULL, webhook.host),
    STORE("webhook.port", port, KEY_ZERO_UNSET, "9443", webhook.port),
    STORE("webhook.certDir", text, 0, "/tmp/k8s-webhook-server/serving-certs", cert_dir),
    CHECK("internalCertManagement", section, 0),
    STORE("internalCertManagement.enable", bool, 0, "true", manage_certificates),
    STORE("internalCertManagement.webhookServiceName", dns_label, 0, "kueue-webhook-service",
          webhook_service),
    STORE("internalCertManagement.webhookSecretName", subdomain, 0, "kueue-webhook-server-cert",
          webhook_secret),
    CHECK("tls", section, 0),
    STORE("tls.minVersion", tls_version, 0, "VersionTLS12", tls13_only),
    WARN("tls.cipherSuites", text, KEY_LIST, NULL),
    WARN("tls.curvePreferences", count, KEY_LIST, NULL),

    CHECK("metrics", section, 0),
    STORE("metrics.bindAddress", address, 0, ":8443", metrics.address),
    STORE("metrics.enableClusterQueueResources", bool, 0, "false", metrics.resources),
    CHECK("metrics.localQueueMetrics", section, 0),
    STORE("metrics.localQueueMetrics.enable", bool, 0, "true", metrics.local_queues),
    CHECK("metrics.localQueueMetrics.localQueueSelector", selector, 0),
    WARN("metrics.customLabels", section, KEY_LIST, NULL),
    CHECK("metrics.customLabels.name", text, KEY_REQUIRED),
    CHECK("metrics.customLabels.sourceLabelKey", label_key, 0),
    CHECK("metrics.customLabels.sourceAnnotationKey", label_key, 0),
    CHECK("metrics.customLabels.sourceKind", text, KEY_V1BETA2),
    CHECK("metrics.customLabels.trackedValues", text, KEY_LIST | KEY_V1BETA2),

    CHECK("visibilityServer", section, KEY_V1BETA2),
    STORE("visibilityServer.bindAddress", text, 0, NULL, visibility.host),
    STORE("visibilityServer.bindPort", port, KEY_ZERO_UNSET, "8082", visibility.port),
    CHECK("queueVisibility", section, 0),
    CHECK("queueVisibility.clusterQueues", section, 0),
    STORE("queueVisibility.clusterQueues.maxCount", list_size, 0, "10", pending_list.max_count),
    STORE("queueVisibility.updateIntervalSeconds", seconds, KEY_ZERO_UNSET, "5",
          pending_list.interval),

    CHECK("dashboard", section, 0),
    STORE("dashboard.bindAddress", address, 0, "0", dashboard),

    WARN("pprofBindAddress", address, 0, "0"),
    CHECK("controller", section, 0),
    WARN("controller.groupKindConcurrency", count, KEY_MAP, NULL),
    WARN("controller.cacheSyncTimeout", anything, 0, NULL),

    WARN("multiKueue", section, 0, NULL),
    CHECK("multiKueue.gcInterval", duration, 0),
    CHECK("multiKueue.origin", text, 0),
    CHECK("multiKueue.workerLostTimeout", duration, 0),
    CHECK("multiKueue.dispatcherName", text, 0),
    CHECK("multiKueue.incrementalDispatcherConfig", section, KEY_V1BETA2),
    CHECK("multiKueue.incrementalDispatcherConfig.stepSize", count, 0),
    CHECK("multiKueue.externalFrameworks", section, KEY_LIST),
    CHECK("multiKueue.externalFrameworks.name", text, KEY_REQUIRED),
    CHECK("multiKueue.clusterProfile", section, KEY_V1BETA2),
    CHECK("multiKueue.clusterProfile.accessProviders", anything, KEY_LIST),
    CHECK("multiKueue.clusterProfile.credentialsProviders", anything, KEY_LIST),

    CHECK("<test>.path", star_path, 0),
    CHECK("<test>.in", text, KEY_LIST),
    CHECK("<test>.condition", text, 0),
    CHECK("<test>.all", test, KEY_LIST),
    CHECK("<test>.any", test, KEY_LIST),
    CHECK("<test>.not", test, 0),

    CHECK("<selector>.matchLabels", text, KEY_MAP),
    CHECK("<selector>.matchExpressions", section, KEY_LIST),
    CHECK("<selector>.matchExpressions.key", label_key, KEY_REQUIRED),
    CHECK("<selector>.matchExpressions.operator", text, KEY_REQUIRED),
    CHECK("<selector>.matchExpressions.values", text, KEY_LIST),
    {0},
};
/* clang-format on */
