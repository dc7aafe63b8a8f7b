/* Kueue's feature gates, and what each means to Usher. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#include "config_reader.h"
#include "usher/base/spell.h"

enum gate_kind {
    GATE_IMPLEMENTED, /* Both values are implemented. */
    GATE_FIXED,       /* Usher always acts as with 'value', and warns of the other. */
    GATE_LOCKED,      /* As in Kueue, any value but 'value' is an error. */
    GATE_NO_EFFECT,   /* Chooses between Kueue's internals, so either value will do. */
};

struct feature_gate {
    const char *name;
    enum gate_kind kind;
    bool value;        /* The default. */
    const char *needs; /* The gate without which this one is off, or NULL. */
};

#define DRA "KueueDRAIntegration"
#define TAS "TopologyAwareScheduling"
#define REPLACEMENT "TASFailedNodeReplacement"

static const struct feature_gate gates[] = {
    {"AdmissionFairSharing", GATE_IMPLEMENTED, true, NULL},
    {"AdmissionGatedBy", GATE_FIXED, true, NULL},
    {"AllAlpha", GATE_FIXED, false, NULL},
    {"AllBeta", GATE_FIXED, true, NULL},
    {"AssignQueueLabelsForPods", GATE_FIXED, true, NULL},
    {"CleanupProvisioningRequestsOnEviction", GATE_IMPLEMENTED, true, NULL},
    {"ConcurrentAdmission", GATE_FIXED, false, NULL},
    {"CustomMetricLabels", GATE_FIXED, false, NULL},
    {"DeferRayServiceFinalizationForRedisCleanup", GATE_FIXED, false, NULL},
    {"DisableWaitForPodsReady", GATE_IMPLEMENTED, false, NULL},
    {"ElasticJobsViaWorkloadSlices", GATE_FIXED, false, NULL},
    {"ElasticJobsViaWorkloadSlicesWithTAS", GATE_FIXED, false, NULL},
    {"FailureRecoveryPolicy", GATE_FIXED, false, NULL},
    {"FairSharingPreemptWithinNominal", GATE_FIXED, true, NULL},
    {"FairSharingPrioritizeNonBorrowing", GATE_FIXED, true, NULL},
    {"FastQuotaReleaseInPodIntegration", GATE_FIXED, false, NULL},
    {"FinishOrphanedWorkloads", GATE_FIXED, true, NULL},
    {"FlavorFungibility", GATE_FIXED, true, NULL},
    {"FlavorFungibilityPreserveScanProgress", GATE_FIXED, true, NULL},
    {"HierarchicalCohorts", GATE_LOCKED, true, NULL},
    {"KueueDRAIntegration", GATE_IMPLEMENTED, true, NULL},
    {"KueueDRAIntegrationConsumableCapacity", GATE_IMPLEMENTED, false, DRA},
    {"KueueDRAIntegrationExtendedResource", GATE_IMPLEMENTED, true, DRA},
    {"KueueDRAIntegrationPartitionableDevices", GATE_IMPLEMENTED, true, DRA},
    {"KueueDRARejectWorkloadsWhenDRADisabled", GATE_IMPLEMENTED, true, NULL},
    {"LocalQueueMetrics", GATE_IMPLEMENTED, true, NULL},
    {"LWSImmutableGroupSize", GATE_FIXED, false, NULL},
    {"ManagedJobsNamespaceSelectorAlwaysRespected", GATE_LOCKED, true, NULL},
    {"MetricForWorkloadCreationLatency", GATE_IMPLEMENTED, true, NULL},
    {"MetricsForCohorts", GATE_IMPLEMENTED, true, NULL},
    {"MultiKueue", GATE_FIXED, false, NULL},
    {"MultiKueueAdaptersForCustomJobs", GATE_FIXED, false, NULL},
    {"MultiKueueAllowInsecureKubeconfigs", GATE_LOCKED, false, NULL},
    {"MultiKueueClusterProfile", GATE_FIXED, false, NULL},
    {"MultiKueueIncrementalDispatcherConfig", GATE_FIXED, false, NULL},
    {"MultiKueueIncrementalDispatcherRespectConfigOrder", GATE_FIXED, false, NULL},
    {"MultiKueueKubeConfigPathValidation", GATE_FIXED, false, NULL},
    {"MultiKueueManagerQuotaAutomation", GATE_FIXED, false, NULL},
    {"MultiKueueOrchestratedPreemption", GATE_FIXED, false, NULL},
    {"MultiKueueRedoAdmissionOnEvictionInWorker", GATE_LOCKED, true, NULL},
    {"MultiKueueRemoteSpecSync", GATE_FIXED, false, NULL},
    {"MultiKueueWaitForWorkloadAdmitted", GATE_LOCKED, true, NULL},
    {"ObjectRetentionPolicies", GATE_LOCKED, true, NULL},
    {"PartialAdmission", GATE_IMPLEMENTED, true, NULL},
    {"PodIntegrationValidateGroupOwner", GATE_FIXED, false, NULL},
    {"PrioritizePreemptorWorkloads", GATE_FIXED, false, NULL},
    {"PriorityBoost", GATE_FIXED, false, NULL},
    {"PrioritySortingWithinCohort", GATE_FIXED, true, NULL},
    {"PropagateBatchJobLabelsToWorkload", GATE_LOCKED, true, NULL},
    {"QueueVisibility", GATE_IMPLEMENTED, true, NULL},
    {"QuotaCheckStrategy", GATE_IMPLEMENTED, true, NULL},
    {"ReclaimablePods", GATE_IMPLEMENTED, true, NULL},
    {"RecomputeAssignmentUponPreemptionTargetsOverlap", GATE_FIXED, false, NULL},
    {"RejectUpdatesToCQWithInvalidOnFlavors", GATE_FIXED, false, NULL},
    {"RemoveFinalizersWithStrictPatch", GATE_NO_EFFECT, true, NULL},
    {"SchedulerLibraryIntegration", GATE_FIXED, false, NULL},
    {"SchedulerLongRequeueInterval", GATE_FIXED, false, NULL},
    {"SchedulerTimestampPreemptionBuffer", GATE_FIXED, false, NULL},
    {"SchedulingEquivalenceHashing", GATE_NO_EFFECT, true, NULL},
    {"ShortWorkloadNames", GATE_IMPLEMENTED, false, NULL},
    {"SkipAncestorCheckForDeletedWorkloads", GATE_FIXED, true, NULL},
    {"SkipFinalizersForPodsSuspendedByParent", GATE_LOCKED, true, NULL},
    {"SkipReassignmentForPodOwnedWorkloads", GATE_NO_EFFECT, true, NULL},
    {"SparkApplicationIntegration", GATE_FIXED, false, NULL},
    {"TASAssignmentsEncodingByHostnamePrefix", GATE_NO_EFFECT, true, NULL},
    {"TASBalancedPlacement", GATE_FIXED, false, TAS},
    {"TASCacheNodeMatchResults", GATE_NO_EFFECT, true, NULL},
    {"TASCacheTopologyTree", GATE_NO_EFFECT, false, NULL},
    {"TASCachingRemainingResources", GATE_NO_EFFECT, true, NULL},
    {"TASFailedNodeReplacement", GATE_IMPLEMENTED, true, TAS},
    {"TASFailedNodeReplacementFailFast", GATE_IMPLEMENTED, true, REPLACEMENT},
    {"TASHandleOverlappingFlavors", GATE_FIXED, true, TAS},
    {"TASMultiLayerTopology", GATE_FIXED, true, TAS},
    {"TASProfileMixed", GATE_FIXED, true, TAS},
    {"TASRecomputeAssignmentWithinSchedulingCycle", GATE_FIXED, true, TAS},
    {"TASReplaceNodeDueToNotReadyOverFixedTime", GATE_FIXED, false, REPLACEMENT},
    {"TASReplaceNodeOnNodeTaints", GATE_FIXED, true, TAS},
    {"TASReplaceNodeOnPodTermination", GATE_FIXED, true, REPLACEMENT},
    {"TASRespectNodeAffinityPreferred", GATE_FIXED, false, TAS},
    {"TASValidateWorkloadSliceSize", GATE_FIXED, true, NULL},
    {"TLSOptions", GATE_IMPLEMENTED, true, NULL},
    {"TopologyAwareScheduling", GATE_IMPLEMENTED, true, NULL},
    {"UnadmittedWorkloadsExplicitStatus", GATE_FIXED, false, NULL},
    {"UnadmittedWorkloadsObservability", GATE_FIXED, false, NULL},
    {"ValidateRayAndSparkJobUpdates", GATE_FIXED, false, NULL},
    {"VectorizedResourceRequests", GATE_NO_EFFECT, true, NULL},
    {"VisibilityOnDemand", GATE_IMPLEMENTED, true, NULL},
    {"WorkloadIdentifierAnnotations", GATE_FIXED, true, NULL},
    {"WorkloadPriorityClassDefaulting", GATE_FIXED, false, NULL},
    {"WorkloadRequestUseMergePatch", GATE_NO_EFFECT, false, NULL},
    {"WorkloadValidateResourcesAreNonNegative", GATE_FIXED, true, NULL},
    {"WorkloadValidationForPodSetMetadata", GATE_FIXED, true, NULL},
};

struct gate_setting {
    bool is_set, value;
    const cJSON *source; /* NULL if it came from the flag. */
};

struct gate_settings {
    struct config_reader *reader;
    struct gate_setting of[ARRAY_SIZE(gates)];
};

/* Returns an index into 'gates', or ARRAY_SIZE(gates) if 'name' is unknown. */
static size_t
find_gate(const char *name)
{
    size_t i = 0;
    while (i < ARRAY_SIZE(gates) && !str_equal(gates[i].name, name)) {
        i++;
    }
    return i;
}

static bool
is_on(const struct gate_settings *settings, const char *name)
{
    size_t i = find_gate(name);
    assert(i < ARRAY_SIZE(gates));
    return (settings->of[i].is_set ? settings->of[i].value : gates[i].value) &&
           (!gates[i].needs || is_on(settings, gates[i].needs));
}

/* Returns the start of a message about a gate.  For a gate that the file sets, that is "", because
 * config_fail() and config_warn() name the place of 'source'. */
static const char *
message_prefix(const struct gate_settings *settings, const cJSON *source, const char *name)
{
    struct buf text = {0};
    if (!source) {
        buf_add_string(&text, "--feature-gates: ");
        config_print_word(name, &text);
        buf_add_string(&text, ": ");
    }
    return rc_adopt_string(settings->reader->config, buf_steal(&text));
}

static void
set_gate(struct gate_settings *settings, const char *name, bool value, const cJSON *source)
{
    size_t index = find_gate(name);
    if (index < ARRAY_SIZE(gates)) {
        settings->of[index] = (struct gate_setting){true, value, source};
        return;
    }
    struct spelling spelling = {.typed = name};
    for (size_t i = 0; i < ARRAY_SIZE(gates); i++) {
        spell_consider(&spelling, gates[i].name);
    }
    struct buf hint = {0};
    spell_suggest(&spelling, &hint);
    config_fail(settings->reader, source, "%sunknown feature gate%s",
                message_prefix(settings, source, name), buf_string(&hint));
    buf_destroy(&hint);
}

static char *
trim(char *text)
{
    text += strspn(text, " \t\r\n");
    size_t length = strlen(text);
    while (length && strchr(" \t\r\n", text[length - 1])) {
        text[--length] = '\0';
    }
    return text;
}

/* Reads "Name=true". */
static void
set_from_pair(struct gate_settings *settings, char *pair)
{
    const char *name = trim(strsep(&pair, "="));
    const char *value = pair ? trim(pair) : "";
    bool on = !strcasecmp(value, "true") || !strcasecmp(value, "t") || str_equal(value, "1");
    if (on || !strcasecmp(value, "false") || !strcasecmp(value, "f") || str_equal(value, "0")) {
        set_gate(settings, name, on, NULL);
    } else if (*name || pair) {
        config_fail(settings->reader, NULL, "%smust be followed by =true or =false",
                    message_prefix(settings, NULL, name));
    }
}

static void
read_settings(struct gate_settings *settings, const char *flag)
{
    struct config_reader *reader = settings->reader;
    const cJSON *map = json_get(reader->root, "featureGates");
    if (*flag && json_first(map)) {
        config_fail(reader, map, "cannot be used together with --feature-gates");
    }
    for (const cJSON *entry = json_first(map); entry && !reader->error; entry = entry->next) {
        set_gate(settings, entry->string, json_bool(entry, "", false), entry);
    }
    char *pairs = xstrdup(flag);
    for (char *rest = pairs; rest && !reader->error;) {
        set_from_pair(settings, strsep(&rest, ","));
    }
    free(pairs);
}

static void
check_setting(const struct gate_settings *settings, const struct feature_gate *gate,
              const struct gate_setting *setting)
{
    struct config_reader *reader = settings->reader;
    const char *start = message_prefix(settings, setting->source, gate->name);
    const char *state = gate->value ? "on" : "off";
    bool can_be_on = !gate->needs || is_on(settings, gate->needs);
    if (setting->value && !can_be_on) {
        config_fail(reader, setting->source, "%sneeds %s, which is off", start, gate->needs);
    } else if (setting->value != gate->value && gate->kind == GATE_LOCKED) {
        config_fail(reader, setting->source, "%sthis gate is locked %s", start, state);
    } else if (setting->value != gate->value && gate->kind == GATE_FIXED && can_be_on) {
        config_warn(reader, setting->source,
                    "%sUsher does not implement this value, and acts as with the gate %s", start,
                    state);
    }
}

static void
apply_device_gates(const struct gate_settings *settings)
{
    static const char *const sources[][2] = {
        {"counter", DRA "PartitionableDevices"},
        {"capacity", DRA "ConsumableCapacity"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(sources); i++) {
        if (!is_on(settings, sources[i][1])) {
            config_refuse_device_sources(settings->reader, sources[i][0], sources[i][1]);
        }
    }
    struct resource_rules *rules = &settings->reader->config->resources;
    rules->extended_devices = is_on(settings, DRA "ExtendedResource");
    if (!is_on(settings, DRA)) {
        rules->device_mappings.n = 0;
        rules->claims = is_on(settings, "KueueDRARejectWorkloadsWhenDRADisabled") ? CLAIMS_REFUSED
                                                                                  : CLAIMS_FREE;
    }
}

void
config_apply_gates(struct config_reader *reader, const char *flag)
{
    struct gate_settings settings = {.reader = reader};
    read_settings(&settings, str_or(flag, ""));
    for (size_t i = 0; i < ARRAY_SIZE(gates); i++) {
        if (settings.of[i].is_set) {
            check_setting(&settings, &gates[i], &settings.of[i]);
        }
    }

    struct config *config = reader->config;
    config->pods_ready.enabled &= !is_on(&settings, "DisableWaitForPodsReady");
    config->sched.block_admission &= config->pods_ready.enabled;
    config->sched.admission_fair_sharing &= is_on(&settings, "AdmissionFairSharing");
    config->sched.ignore_undeclared &= is_on(&settings, "QuotaCheckStrategy");
    config->sched.partial_admission = is_on(&settings, "PartialAdmission");
    config->reclaimable_pods = is_on(&settings, "ReclaimablePods");
    config->short_workload_names = is_on(&settings, "ShortWorkloadNames");
    config->clean_up_requests = is_on(&settings, "CleanupProvisioningRequestsOnEviction");
    config->topology_aware = is_on(&settings, TAS);
    config->replace_failed_nodes = is_on(&settings, REPLACEMENT);
    config->replacement_fail_fast = is_on(&settings, "TASFailedNodeReplacementFailFast");
    config->visibility.port *= is_on(&settings, "VisibilityOnDemand");
    config->pending_list.max_count *= is_on(&settings, "QueueVisibility");
    config->metrics.local_queues &= is_on(&settings, "LocalQueueMetrics");
    config->metrics.cohorts = is_on(&settings, "MetricsForCohorts");
    config->metrics.creation_latency = is_on(&settings, "MetricForWorkloadCreationLatency");
    config->tls13_only &= is_on(&settings, "TLSOptions");
    apply_device_gates(&settings);
}
