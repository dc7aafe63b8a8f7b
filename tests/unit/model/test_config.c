#include "unit/test.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "model/config/config_reader.h"
#include "sample.h"

/* Each header takes two lines, so that a test's own text starts on the third. */
#define V1 "apiVersion: config.kueue.x-k8s.io/v1beta1\nkind: Configuration\n"
#define V2 "apiVersion: config.kueue.x-k8s.io/v1beta2\nkind: Configuration\n"

static const struct config *
load(const char *text, const char *gates)
{
    char *error = NULL;
    const struct config *config = sample_load_config(text, gates, &error);
    if (!config) {
        fail_msg("%s", error);
        abort();
    }
    return config;
}

static void
assert_contains(const char *text, const char *part)
{
    if (!strstr(text, part)) {
        fail_msg("<%s> lacks <%s>", text, part);
    }
}

static void
assert_refused_with(const char *text, const char *gates, const char *expected)
{
    char *error = NULL;
    if (sample_load_config(text, gates, &error)) {
        fail_msg("accepted: %s", text);
    }
    assert_contains(error, expected);
    free(error);
}

static void
assert_refused(const char *text, const char *expected)
{
    assert_refused_with(text, NULL, expected);
}

static bool
manages(const struct config *config, const char *namespace)
{
    struct label label = {atom_new("kubernetes.io/metadata.name"), atom_new(namespace)};
    bool matches = selector_matches(&config->managed_namespaces, &(label_span){&label, 1});
    atom_unref(label.key);
    atom_unref(label.value);
    return matches;
}

TEST(without_a_file_the_defaults_are_kueues)
{
    char *error = NULL;
    unsetenv("KUBERNETES_SERVICE_HOST");
    const struct config *c = config_load(NULL, NULL, &error);
    assert_string_equal(c->namespace, "kueue-system");
    assert_true(c->qps == 300 && c->burst == 500);
    assert_false(c->manage_unlabelled_jobs);
    assert_true(manages(c, "team") && !manages(c, "kube-system") && !manages(c, "kueue-system"));
    assert_true(c->frameworks.n == 1 && config_has_framework(c, "batch/job"));

    const struct pods_ready_policy *ready = &c->pods_ready;
    assert_true(ready->enabled && !ready->requeue_by_creation && !c->sched.block_admission);
    assert_true(ready->timeout == 30 * USEC_MINUTE && ready->recovery_timeout == ready->timeout);
    assert_true(ready->backoff_base == USEC_MINUTE && ready->backoff_max == USEC_HOUR);
    assert_int_equal(ready->backoff_limit, -1);
    assert_true(c->keep_finished == USEC_NEVER && c->keep_deactivated == USEC_NEVER);

    assert_false(c->sched.fair_sharing || c->sched.admission_fair_sharing);
    assert_false(c->sched.ignore_undeclared || c->short_workload_names || c->tls13_only);
    assert_true(c->sched.partial_admission && c->reclaimable_pods && c->topology_aware);
    assert_true(c->replace_failed_nodes && c->replacement_fail_fast);
    assert_int_equal(c->sched.claim_timeout, 10 * USEC_MINUTE);
    assert_int_equal(c->not_ready_timeout, 5 * USEC_MINUTE);

    assert_true(c->lease.enabled && c->lease.duration == 15 * USEC_SECOND);
    assert_true(c->lease.renew_deadline == 10 * USEC_SECOND);
    assert_true(c->lease.retry_period == 2 * USEC_SECOND);
    assert_string_equal(c->lease.name, "c1f6bfd2.kueue.x-k8s.io");
    assert_string_equal(c->lease.namespace, "kueue-system");

    assert_true(!c->health.host && c->health.port == 8081);
    assert_true(!c->webhook.host && c->webhook.port == 9443 && c->manage_certificates);
    assert_string_equal(c->readiness_path, "/readyz");
    assert_string_equal(c->liveness_path, "/healthz");
    assert_string_equal(c->cert_dir, "/tmp/k8s-webhook-server/serving-certs");
    assert_string_equal(c->webhook_service, "kueue-webhook-service");
    assert_string_equal(c->webhook_secret, "kueue-webhook-server-cert");
    assert_int_equal(c->warnings.n, 0);
    rc_unref(c);
    assert_int_equal(atom_count(), 0);
}

TEST(the_shipped_file_loads_without_a_warning)
{
    char *error = NULL;
    const struct config *config = config_load("config/default.yaml", NULL, &error);
    assert_null(error);
    assert_true(config_has_framework(config, "jobset.x-k8s.io/jobset"));
    assert_int_equal(config->warnings.n, 0);
    rc_unref(config);
}

TEST(the_manual_names_every_key_that_is_stored_or_warned_about)
{
    struct buf manual = {0};
    char *error = NULL;
    assert_true(buf_add_file(&manual, "docs/configuration.md", 1, &error));
    for (const struct config_key *key = config_keys; key->path; key++) {
        const char *dot = strrchr(key->path, '.');
        if (key->size || (key->flags & KEY_IGNORED)) {
            char *quoted = xasprintf("%s`", dot ? dot : key->path);
            assert_contains(manual.data, quoted);
            free(quoted);
        }
    }
    buf_destroy(&manual);
}

TEST(the_daemons_settings_are_read)
{
    const struct config *c =
        load(V2 "namespace: ops\n"
                "clientConnection: {qps: -1, burst: 0}\n"
                "leaderElection: {leaderElect: no, resourceName: x, retryPeriod: 1h}\n"
                "health: {healthProbeBindAddress: '[::1]:81', livenessEndpointName: live}\n"
                "webhook: {host: 127.0.0.1, port: 1, certDir: /certs}\n"
                "internalCertManagement: {enable: false}\n"
                "tls: {minVersion: VersionTLS13}\n",
             NULL);
    assert_true(c->qps == -1 && !c->lease.enabled && !c->manage_certificates && c->tls13_only);
    assert_string_equal(c->lease.namespace, "ops");
    assert_true(!manages(c, "ops") && manages(c, "kueue-system"));
    assert_string_equal(c->health.host, "::1");
    assert_string_equal(c->webhook.host, "127.0.0.1");
    assert_true(c->health.port == 81 && c->webhook.port == 1);
    assert_string_equal(c->liveness_path, "/live");
    assert_string_equal(c->cert_dir, "/certs");
    rc_unref(c);
}

TEST(the_policy_settings_are_read)
{
    const struct config *c = load(
        V2
        "waitForPodsReady:\n"
        "  timeout: 90s\n"
        "  blockAdmission: true\n"
        "  requeuingStrategy: {timestamp: Creation, backoffLimitCount: 0, backoffMaxSeconds: 7}\n"
        "objectRetentionPolicies: {workloads: {afterFinished: 0s}}\n"
        "fairSharing: {preemptionStrategies: [LessThanInitialShare]}\n"
        "admissionFairSharing: {usageHalfLifeTime: 1h, resourceWeights: {cpu: 0.5}}\n"
        "preemption: {claimTimeout: 1m}\n"
        "resources: {quotaCheckStrategy: IgnoreUndeclared}\n",
        NULL);
    assert_int_equal(c->pods_ready.recovery_timeout, 90 * USEC_SECOND);
    assert_true(c->sched.block_admission && c->pods_ready.requeue_by_creation);
    assert_true(c->pods_ready.backoff_limit == 0 && c->pods_ready.backoff_max == 7 * USEC_SECOND);
    assert_true(c->keep_finished == 0 && c->keep_deactivated == USEC_NEVER);
    assert_true(c->sched.fair_sharing && c->sched.initial_share_strategy);
    assert_false(c->sched.final_share_strategy);
    assert_true(c->sched.admission_fair_sharing && c->sched.usage_half_life == USEC_HOUR);
    assert_int_equal(c->sched.usage_interval, 5 * USEC_MINUTE);
    assert_true(c->sched.resource_weights.items[0].value == QUANTITY_ONE / 2);
    assert_true(c->sched.claim_timeout == USEC_MINUTE && c->sched.ignore_undeclared);
    rc_unref(c);
}

TEST(usage_history_switches_fair_sharing_on_and_suits_its_interval_to_its_window)
{
    const struct config *config = load(V2 "usageHistory: {}", NULL);
    assert_true(config->sched.fair_sharing && config->sched.initial_share_strategy);
    assert_int_equal(config->sched.history.window, 168 * USEC_HOUR);
    assert_int_equal(config->sched.history.interval, 5 * USEC_MINUTE);
    assert_true(config->sched.history.strength == 0.5);
    RC_MOVE(config, load(V2 "usageHistory: {window: 1m}", NULL));
    assert_int_equal(config->sched.history.interval, 3 * USEC_SECOND);
    RC_MOVE(config, load(V2, NULL));
    assert_int_equal(config->sched.history.window, 0);
    rc_unref(config);
    assert_refused(V2 "usageHistory: {window: 5ms}", "usageHistory.window: must be at least 1s");
    assert_refused(V2 "usageHistory: {strength: -1}", "usageHistory.strength");
}

TEST(lists_are_read)
{
    const struct config *c = load(
        V2 "integrations: {labelKeysToCopy: [a, b]}\n"
           "resources:\n"
           "  excludeResourcePrefixes: [example.com/]\n"
           "  transformations:\n"
           "  - {input: a.io/x, strategy: Replace, multiplyBy: a.io/n, outputs: {m: 1Ki, c: 2}}\n"
           "  - {input: cpu}\n"
           "topology:\n"
           "  ignorePods: [{namespace: checks}, {labelSelector: {matchLabels: {a: ''}}}]\n",
        NULL);
    assert_int_equal(c->label_keys_to_copy.n, 2);
    assert_string_equal(c->label_keys_to_copy.items[1], "b");
    assert_string_equal(c->resources.excluded_prefixes.items[0], "example.com/");

    const struct transformation *rules = c->resources.transformations.items;
    assert_int_equal(c->resources.transformations.n, 2);
    assert_true(rules[0].replace && rules[0].outputs.items[1].value == 1024 * QUANTITY_ONE);
    assert_string_equal(rules[0].multiply_by, "a.io/n");
    assert_true(!rules[1].replace && !rules[1].multiply_by && !rules[1].outputs.n);

    const struct ignored_pods *ignored = c->ignored_pods.items;
    assert_string_equal(ignored[0].namespace, "checks");
    assert_true(selector_matches(&ignored[0].selector, &(label_span){0}));
    assert_null(ignored[1].namespace);
    assert_false(selector_matches(&ignored[1].selector, &(label_span){0}));
    rc_unref(c);
}

TEST(empty_values_are_defaults_and_zero_turns_things_off)
{
    const struct config *c =
        load(V2 "fairSharing:\n"
                "integrations: {frameworks: []}\n"
                "webhook: {host: '', certDir: ''}\n"
                "health: {healthProbeBindAddress: '0'}\n"
                "leaderElection: {leaseDuration: 0s, resourceLock: '', resourceNamespace: ''}\n"
                "waitForPodsReady: {timeout: 0s, recoveryTimeout: 0}\n",
             NULL);
    assert_true(!c->sched.fair_sharing && config_has_framework(c, "batch/job"));
    assert_true(!c->webhook.host && *c->cert_dir && !c->health.port);
    assert_int_equal(c->lease.duration, 15 * USEC_SECOND);
    assert_true(c->pods_ready.timeout == 30 * USEC_MINUTE && !c->pods_ready.recovery_timeout);
    rc_unref(c);
}

TEST(a_v1beta1_file_has_its_own_defaults)
{
    const struct config *c = load(V1 "fairSharing: {}\nwaitForPodsReady: {timeout: 1m}", NULL);
    assert_false(c->sched.fair_sharing || c->pods_ready.enabled || c->sched.block_admission);
    rc_unref(c);

    c = load(V1 "fairSharing: {enable: true}\nwaitForPodsReady: {enable: true}", NULL);
    assert_true(c->sched.final_share_strategy && c->sched.initial_share_strategy);
    assert_true(c->sched.fair_sharing && c->pods_ready.enabled && c->sched.block_admission);
    assert_int_equal(c->pods_ready.timeout, 5 * USEC_MINUTE);
    rc_unref(c);

    assert_refused(V2 "fairSharing: {enable: true}", ":3: fairSharing.enable: unknown key in this");
}

TEST(the_file_must_be_one_configuration)
{
    assert_refused("# nothing\n", ": the file holds no Configuration");
    assert_refused("- a\n", ":1: the file needs kind: Configuration");
    assert_refused("apiVersion: v1\nkind: ConfigMap\n", ":2: kind: the file needs kind");
    assert_refused("kind: Configuration\napiVersion: v1\n", ":2: apiVersion: the file needs");
    assert_refused(V2 "---\n" V2, ":4: a second document");
}

TEST(an_unknown_key_is_named_with_the_likely_one)
{
    assert_refused(V2 "waitForPodsReady:\n  timeuot: 5m",
                   ":4: waitForPodsReady.timeuot: unknown key; did you mean timeout?");
    assert_refused(V2 "webhook:\nport: 1", ":4: port: unknown key; did you mean webhook.port?");
    assert_refused(V2 "webhook.port: 1", ":3: webhook.port: unknown key");
    assert_refused(V2 "multiKueue: {orign: x}", "did you mean origin?");
    assert_refused(V2 "topology:\n  ignorePods:\n  - labelSelector:\n      matchLabel: {a: b}",
                   ":6: topology.ignorePods[0].labelSelector.matchLabel: unknown key; did you");
    assert_refused(V2 "\"a\\e[2Jb\": 1", ":3: \"a\\u001b[2Jb\": unknown key");
    assert_refused(V2 "integrations: {frameworks: [batch/Job]}", "did you mean batch/job?");
}

TEST(a_value_of_the_wrong_type_is_named)
{
    static const char *const cases[][2] = {
        {"webhook: 1", "webhook: must be a map, but is the number 1"},
        {"webhook: {port: '1'}",
         "webhook.port: must be a port, from 1 to 65535, but is the string 1, in quotes"},
        {"webhook: {port: 65536}", "webhook.port: must be a port"},
        {"clientConnection: {burst: 1.5}", "burst: must be a whole number"},
        {"clientConnection: {burst: 4294967297}", "burst: must be a whole number"},
        {"namespace: Ops", "namespace: must be a name"},
        {"namespace: no", "but is the boolean false"},
        {"waitForPodsReady: {timeout: 30}", "timeout: must be a duration"},
        {"waitForPodsReady: {recoveryTimeout: -1s}", "recoveryTimeout: must be a duration"},
        {"waitForPodsReady: {requeuingStrategy: {timestamp: x}}", "must be Eviction or Creation"},
        {"waitForPodsReady: {requeuingStrategy: {backoffMaxSeconds: -1}}", "0 or more"},
        {"preemption: {claimTimeout: 0s}", "more than 0s"},
        {"health: {healthProbeBindAddress: '8081'}", "must be an address"},
        {"health: {healthProbeBindAddress: '::1:80'}", "must be an address"},
        {"integrations: {frameworks: batch/job}", "frameworks: must be a list"},
        {"integrations: {frameworks: [~]}", "frameworks[0]: must be a string, but is empty"},
        {"featureGates: {MultiKueue: 'true'}", "featureGates.MultiKueue: must be true or false"},
        {"admissionFairSharing: {resourceWeights: {cpu: -1}}", "cpu: must be a number, 0 or more"},
        {"resources: {transformations: [{input: a, outputs: {b: 5GB}}]}", "b: must be a quantity"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char *text = xasprintf(V2 "%s", cases[i][0]);
        assert_refused(text, cases[i][1]);
        free(text);
    }
}

TEST(values_must_agree_with_each_other)
{
    static const char *const cases[][2] = {
        {"clientConnection: {qps: 0}", ":3: clientConnection.qps: 0 would allow no requests"},
        {"clientConnection: {burst: 0}", ":3: clientConnection.burst: must be at least 1"},
        {"leaderElection: {renewDeadline: 15s}", "must exceed renewDeadline (15s)"},
        {"managedJobsNamespaceSelector: {}", "must not match the namespace kube-system"},
        {"managedJobsNamespaceSelector: {matchLabels: {kubernetes.io/metadata.name: kueue-system}}",
         "must not match the namespace kueue-system"},
        {"managedJobsNamespaceSelector: {matchExpressions: [{key: a, operator: Is}]}", "operator"},
        {"integrations: {frameworks: [pod, pod]}", "frameworks[1]: pod is listed twice"},
        {"fairSharing: {}", ":3: fairSharing: preemptionStrategies must list"},
        {"fairSharing: {preemptionStrategies: [LessThanInitialShare, LessThanOrEqualToFinalShare]}",
         "preemptionStrategies[1]: "},
        {"resources: {quotaCheckStrategy: IgnoreUndeclared, excludeResourcePrefixes: [a]}",
         "cannot be used together"},
        {"resources: {transformations: [{outputs: {}}]}", "[0]: the key input is required"},
        {"resources:\n  transformations:\n  - input: a\n  - input: a",
         ":6: resources.transformations[1].input: a is already transformed on line 5"},
        {"topology: {ignorePods: [{}]}", "needs a namespace, a labelSelector or both"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        char *text = xasprintf(V2 "%s", cases[i][0]);
        assert_refused(text, cases[i][1]);
        free(text);
    }
}

#define MAPPINGS(text) "resources: {deviceClassMappings: [" text "]}\n"
#define SOURCE(sort, name, cel)                                                                    \
    "{" sort ": {name: " name ", driver: d.io, deviceSelector: {cel: {expression: '" cel "'}}}}"
#define SOURCED(name, sources) "{name: " name ", deviceClassNames: [c], sources: [" sources "]},"
#define COUNTER(name) SOURCE("counter", name, "true")

TEST(device_classes_are_mapped_to_resources)
{
    const struct config *c =
        load(V2 MAPPINGS("{name: x.io/gpu, deviceClassNames: [a, b]}," SOURCED(
                 "m", COUNTER("memory")) SOURCED("k", SOURCE("counter", "cores", "1.5 > 1.0"))),
             NULL);
    const struct device_mapping *mappings = c->sched.resources.device_mappings.items;
    assert_int_equal(c->resources.device_mappings.n, 3);
    assert_string_equal(mappings[0].resource, "x.io/gpu");
    assert_string_equal(mappings[0].classes.items[1], "b");
    assert_string_equal(mappings[1].sources.items[0].name, "memory");
    assert_string_equal(mappings[1].sources.items[0].driver, "d.io");
    assert_string_equal(mappings[1].sources.items[0].selector, "true");
    assert_true(c->resources.claims == CLAIMS_CHARGED && c->resources.extended_devices);
    assert_int_equal(c->warnings.n, 1);
    assert_non_null(strstr(c->warnings.items[0], "does not evaluate a number with a fraction"));
    rc_unref(c);

    c = load(V2 MAPPINGS(SOURCED("m", SOURCE("capacity", "d.io/memory", "true"))),
             "KueueDRAIntegrationConsumableCapacity=true");
    assert_true(c->resources.device_mappings.items[0].sources.items[0].is_capacity);
    rc_unref(c);

    c = load(V2, "KueueDRAIntegration=false");
    assert_true(c->resources.claims == CLAIMS_REFUSED && !c->resources.extended_devices);
    rc_unref(c);

    c = load(V2, "KueueDRAIntegration=false,KueueDRARejectWorkloadsWhenDRADisabled=false");
    assert_int_equal(c->resources.claims, CLAIMS_FREE);
    rc_unref(c);
}

TEST(a_wrong_mapping_is_refused)
{
    static const char *const cases[][2] = {
        {V2 MAPPINGS("{name: a, deviceClassNames: []}"), "must name 1 to 8 DeviceClasses"},
        {V2 MAPPINGS("{name: a, deviceClassNames: [a,b,c,d,e,f,g,h,i]}"), "must name 1 to 8"},
        {V2 MAPPINGS("{name: a, deviceClassNames: [c, c]}"), "Names[1]: c is listed twice"},
        {V2 MAPPINGS("{name: pods, deviceClassNames: [c]}"), "pods is reserved"},
        {V2 MAPPINGS(SOURCED("a", "") "{name: a, deviceClassNames: [d]}"), "an earlier mapping"},
        {V2 MAPPINGS(SOURCED("a", "") SOURCED("b", "")), "c is already mapped to a"},
        {V2 MAPPINGS(SOURCED("a", COUNTER("m")) SOURCED("b", "")), "already mapped"},
        {V2 MAPPINGS(SOURCED("a", COUNTER("m")) SOURCED("b", COUNTER("m"))), "already mapped"},
        {V2 MAPPINGS(SOURCED("a", "{}")), "sources[0]: needs exactly one of counter and capacity"},
        {V2 MAPPINGS(SOURCED("a", "{counter: {name: m}}")), "the key driver is required"},
        {V2 MAPPINGS(SOURCED("a", SOURCE("counter", "m", "a b"))),
         "cel.expression: CEL compilation failed: expected an operator at character 3"},
        {V2 MAPPINGS(SOURCED("a", COUNTER("m") "," SOURCE("capacity", "m", "true"))),
         "cannot have both"},
        {V2 MAPPINGS(SOURCED("a", SOURCE("capacity", "m", "true"))),
         "capacity: needs the feature gate KueueDRAIntegrationConsumableCapacity"},
        {V2 MAPPINGS(SOURCED("a", COUNTER("m"))) "featureGates: {KueueDRAIntegration: false}",
         "counter: needs the feature gate KueueDRAIntegrationPartitionableDevices"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_refused(cases[i][0], cases[i][1]);
    }
}

TEST(what_usher_lacks_gets_one_warning_by_name)
{
    const struct config *c = load(V2 "pprofBindAddress: ':8083'\n"
                                     "multiKueue: {gcInterval: 1m, origin: x}\n"
                                     "integrations: {frameworks: [batch/job, ray.io/rayservice]}\n"
                                     "featureGates: {MultiKueue: true, FlavorFungibility: false}\n",
                                  NULL);
    static const char *const expected[] = {
        ":3: pprofBindAddress: ",
        ":4: multiKueue: ",
        "does not implement ray.io/rayservice",
        ":6: featureGates.FlavorFungibility: ",
        ":6: featureGates.MultiKueue: ",
    };
    assert_int_equal(c->warnings.n, ARRAY_SIZE(expected));
    for (size_t i = 0; i < ARRAY_SIZE(expected); i++) {
        assert_contains(c->warnings.items[i], expected[i]);
    }
    assert_false(config_has_framework(c, "ray.io/rayservice"));
    rc_unref(c);
}

TEST(a_setting_that_states_what_usher_does_gets_no_warning)
{
    const struct config *c = load(
        V2
        "metrics: {bindAddress: '0', enableClusterQueueResources: no}\n"
        "pprofBindAddress: ''\n"
        "multiKueue: {}\n"
        "integrations: {externalFrameworks: []}\n"
        "featureGates: {MultiKueue: false, FlavorFungibility: true, TASCacheTopologyTree: true}\n",
        NULL);
    assert_int_equal(c->warnings.n, 0);
    rc_unref(c);
}

TEST(gates_come_from_the_flag_or_the_file)
{
    const struct config *c =
        load(V2 "waitForPodsReady: {blockAdmission: true}\n"
                "admissionFairSharing: {}\n",
             "DisableWaitForPodsReady=true, AdmissionFairSharing = False,PartialAdmission=0,");
    assert_false(c->pods_ready.enabled || c->sched.block_admission);
    assert_false(c->sched.admission_fair_sharing || c->sched.partial_admission);
    rc_unref(c);

    c = load(V2 "featureGates: {TopologyAwareScheduling: false, ShortWorkloadNames: true}", "");
    assert_false(c->topology_aware || c->replace_failed_nodes || c->replacement_fail_fast);
    assert_true(c->short_workload_names);
    rc_unref(c);

    assert_refused_with(V2 "featureGates: {MultiKueue: false}", "MultiKueue=false",
                        ":3: featureGates: cannot be used together with --feature-gates");
}

TEST(a_wrong_gate_is_named)
{
    assert_refused(V2 "featureGates:\n  MultiQueue: true",
                   ":4: featureGates.MultiQueue: unknown feature gate; did you mean MultiKueue?");
    assert_refused_with(V2, "Nope=true", "--feature-gates: Nope: unknown feature gate");
    assert_refused_with(V2, "MultiKueue", "MultiKueue: must be followed by =true or =false");
    assert_refused_with(V2, "HierarchicalCohorts=false", "this gate is locked on");
    assert_refused_with(V2, "TASFailedNodeReplacement=false,TASFailedNodeReplacementFailFast=true",
                        "FailFast: needs TASFailedNodeReplacement, which is off");
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(without_a_file_the_defaults_are_kueues),
        cmocka_unit_test(the_shipped_file_loads_without_a_warning),
        cmocka_unit_test(the_manual_names_every_key_that_is_stored_or_warned_about),
        cmocka_unit_test(the_daemons_settings_are_read),
        cmocka_unit_test(the_policy_settings_are_read),
        cmocka_unit_test(
            usage_history_switches_fair_sharing_on_and_suits_its_interval_to_its_window),
        cmocka_unit_test(lists_are_read),
        cmocka_unit_test(empty_values_are_defaults_and_zero_turns_things_off),
        cmocka_unit_test(a_v1beta1_file_has_its_own_defaults),
        cmocka_unit_test(the_file_must_be_one_configuration),
        cmocka_unit_test(an_unknown_key_is_named_with_the_likely_one),
        cmocka_unit_test(a_value_of_the_wrong_type_is_named),
        cmocka_unit_test(values_must_agree_with_each_other),
        cmocka_unit_test(device_classes_are_mapped_to_resources),
        cmocka_unit_test(a_wrong_mapping_is_refused),
        cmocka_unit_test(what_usher_lacks_gets_one_warning_by_name),
        cmocka_unit_test(a_setting_that_states_what_usher_does_gets_no_warning),
        cmocka_unit_test(gates_come_from_the_flag_or_the_file),
        cmocka_unit_test(a_wrong_gate_is_named),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
