/* Loads the configuration, and applies the rules that involve more than one value. */
#include "usher/model/config.h"

#include "model/decode.h"

#include <stdlib.h>
#include <string.h>

#include "config_reader.h"
#include "usher/base/table.h"
#include "usher/base/yaml.h"

#define API_GROUP "config.kueue.x-k8s.io"
#define DEFAULT_NAMESPACE "kueue-system"
#define POD_NAMESPACE_FILE "/var/run/secrets/kubernetes.io/serviceaccount/namespace"
#define NAMESPACE_LABEL "kubernetes.io/metadata.name"

#define MIN_UPDATES_PER_WINDOW 20
#define FINAL_SHARE "LessThanOrEqualToFinalShare"
#define INITIAL_SHARE "LessThanInitialShare"

/* Returns the value at 'path', or else 'fallback', as the place that a message should name. */
static const cJSON *
place_of(const cJSON *json, const char *path, const cJSON *fallback)
{
    return json_get(json, path) ? json_get(json, path) : fallback;
}

static void
read_header(struct config_reader *reader, const cJSON *documents)
{
    const cJSON *root = reader->root = json_first(documents);
    const char *version = json_string(root, "apiVersion");
    if (!root) {
        config_fail(reader, NULL, "%s: the file holds no Configuration", reader->path);
    } else if (root->next) {
        config_fail(reader, root->next, "a second document; the file must hold only one");
    } else if (!str_equal(json_string(root, "kind"), "Configuration")) {
        config_fail(reader, place_of(root, "kind", root), "the file needs kind: Configuration");
    } else if (str_equal(version, API_GROUP "/v1beta1")) {
        reader->version = KEY_V1BETA1;
    } else if (!str_equal(version, API_GROUP "/v1beta2")) {
        config_fail(reader, place_of(root, "apiVersion", root),
                    "the file needs apiVersion: " API_GROUP "/v1beta2, or v1beta1");
    }
}

static atom_t
default_namespace(struct config *config)
{
    struct buf text = {0};
    char *error = NULL;
    if (getenv("KUBERNETES_SERVICE_HOST") && buf_add_file(&text, POD_NAMESPACE_FILE, 1, &error)) {
        buf_truncate(&text, strcspn(buf_string(&text), " \r\n"));
    }
    atom_t namespace = rc_atom(config, text.length ? text.data : DEFAULT_NAMESPACE);
    buf_destroy(&text);
    free(error);
    return namespace;
}

static void
check_client(struct config_reader *reader)
{
    const struct config *config = reader->config;
    if (config->qps == 0) {
        config_fail(reader, json_get(reader->root, "clientConnection.qps"),
                    "0 would allow no requests; a negative number lifts the limit");
    } else if (config->qps > 0 && config->burst < 1) {
        config_fail(reader, json_get(reader->root, "clientConnection.burst"), "must be at least 1");
    }
}

static void
read_lease(struct config_reader *reader)
{
    struct config *config = reader->config;
    config->lease.namespace = str_or(config->lease.namespace, config->namespace);
    if (config->lease.enabled && (config->lease.duration <= config->lease.renew_deadline ||
                                  config->lease.renew_deadline <= config->lease.retry_period)) {
        config_fail(reader, json_get(reader->root, "leaderElection"),
                    "leaseDuration (%s) must exceed renewDeadline (%s), and that retryPeriod (%s)",
                    usec_format_duration(config->lease.duration).text,
                    usec_format_duration(config->lease.renew_deadline).text,
                    usec_format_duration(config->lease.retry_period).text);
    }
}

static void
read_selector(struct config_reader *reader, const cJSON *json, struct selector *selector)
{
    atom_t error = selector_decode(reader->config, json, selector);
    if (error) {
        config_fail(reader, json, "%s", error);
    }
}

static void
read_managed_namespaces(struct config_reader *reader)
{
    struct config *config = reader->config;
    atom_t key = rc_atom(config, NAMESPACE_LABEL);
    const atom_t unmanaged[] = {rc_atom(config, "kube-system"), config->namespace};
    const cJSON *json = json_get(reader->root, "managedJobsNamespaceSelector");
    if (!json_is_object(json)) {
        atom_span values = {rc_copy(config, unmanaged, ARRAY_SIZE(unmanaged), sizeof *unmanaged),
                            ARRAY_SIZE(unmanaged)};
        struct requirement rule = {key, MATCH_NOT_IN, values};
        config->managed_namespaces =
            (struct selector){true, {rc_copy(config, &rule, 1, sizeof rule), 1}};
        return;
    }
    read_selector(reader, json, &config->managed_namespaces);
    for (size_t i = 0; i < ARRAY_SIZE(unmanaged) && !reader->error; i++) {
        struct label label = {key, unmanaged[i]};
        if (selector_matches(&config->managed_namespaces, &(label_span){&label, 1})) {
            config_fail(reader, json, "must not match the namespace %s", unmanaged[i]);
        }
    }
}

static void
read_quantities(struct config_reader *reader, const cJSON *map, quantity_span *quantities)
{
    atom_t error = quantities_decode(reader->config, map, quantities);
    if (error) {
        config_fail(reader, map, "%s", error);
    }
}

static void
read_resources(struct config_reader *reader)
{
    struct config *config = reader->config;
    if (config->sched.ignore_undeclared && config->resources.excluded_prefixes.n) {
        config_fail(reader, json_get(reader->root, "resources.quotaCheckStrategy"),
                    "IgnoreUndeclared cannot be used together with excludeResourcePrefixes");
    }

    const cJSON *list = json_get(reader->root, "resources.transformations");
    struct transformation *next = rc_array(config, json_count(list), sizeof *next);
    config->resources.transformations.items = next;
    config->resources.transformations.n = json_count(list);
    struct table by_input = {0};
    JSON_FOR_EACH (item, list) {
        next->input = decode_atom(config, item, "input");
        next->multiply_by = decode_atom(config, item, "multiplyBy");
        next->replace = str_equal(json_string(item, "strategy"), "Replace");
        read_quantities(reader, json_get(item, "outputs"), &next->outputs);
        const cJSON *earlier = table_put(&by_input, NULL, next->input, item);
        if (earlier) {
            config_fail(reader, json_get(item, "input"), "%s is already transformed on line %d",
                        next->input, yaml_line(earlier));
        }
        next++;
    }
    table_destroy(&by_input);
}

static void
read_pods_ready(struct config_reader *reader)
{
    struct pods_ready_policy *policy = &reader->config->pods_ready;
    policy->enabled =
        json_bool(reader->root, "waitForPodsReady.enable", reader->version != KEY_V1BETA1);
    if (policy->recovery_timeout == USEC_NEVER) {
        policy->recovery_timeout = policy->timeout;
    }
}

static void
read_fair_sharing(struct config_reader *reader)
{
    struct sched_policy *policy = &reader->config->sched;
    const cJSON *json = json_get(reader->root, "fairSharing");
    bool is_v1beta1 = reader->version == KEY_V1BETA1;
    policy->fair_sharing = is_v1beta1 ? json_bool(json, "enable", false) : json_is_object(json);
    if (!policy->fair_sharing) {
        return;
    }
    const cJSON *first = json_first(json_get(json, "preemptionStrategies")), *next = first;
    if (!first && is_v1beta1) {
        policy->final_share_strategy = policy->initial_share_strategy = true;
        return;
    }
    if (next && str_equal(json_string(next, ""), FINAL_SHARE)) {
        policy->final_share_strategy = true;
        next = next->next;
    }
    if (next && str_equal(json_string(next, ""), INITIAL_SHARE)) {
        policy->initial_share_strategy = true;
        next = next->next;
    }
    if (!first || next) {
        config_fail(reader, next ? next : json,
                    "preemptionStrategies must list " FINAL_SHARE ", " INITIAL_SHARE
                    ", or both in that order");
    }
}

static void
read_admission_fair_sharing(struct config_reader *reader)
{
    struct sched_policy *policy = &reader->config->sched;
    const cJSON *json = json_get(reader->root, "admissionFairSharing");
    policy->admission_fair_sharing = json_is_object(json);
    read_quantities(reader, json_get(json, "resourceWeights"), &policy->resource_weights);
}

static void
read_usage_history(struct config_reader *reader)
{
    struct sched_policy *policy = &reader->config->sched;
    struct history_policy *history = &policy->history;
    const cJSON *json = json_get(reader->root, "usageHistory");
    if (!json_is_object(json)) {
        *history = (struct history_policy){0};
        return;
    }
    if (history->window < USEC_SECOND) {
        config_fail(reader, json_get(json, "window"), "must be at least 1s");
    }
    /* A short window needs more frequent updates than the default.  Each costs a write, so they are
     * at least a second apart. */
    history->interval = MIN(history->interval, history->window / MIN_UPDATES_PER_WINDOW);
    history->interval = MAX(history->interval / USEC_SECOND, 1) * USEC_SECOND;
    if (!policy->fair_sharing) {
        policy->fair_sharing = policy->final_share_strategy = policy->initial_share_strategy = true;
    }
}

static void
read_ignored_pods(struct config_reader *reader)
{
    struct config *config = reader->config;
    const cJSON *list = json_get(reader->root, "topology.ignorePods");
    struct ignored_pods *next = rc_array(config, json_count(list), sizeof *next);
    config->ignored_pods.items = next;
    config->ignored_pods.n = json_count(list);
    JSON_FOR_EACH (item, list) {
        const cJSON *selector = json_get(item, "labelSelector");
        next->namespace = decode_atom(config, item, "namespace");
        next->selector.present = true;
        if (json_is_object(selector)) {
            read_selector(reader, selector, &next->selector);
        } else if (!next->namespace) {
            config_fail(reader, item, "needs a namespace, a labelSelector or both");
        }
        next++;
    }
}

static void
read_metrics(struct config_reader *reader)
{
    const cJSON *selector = json_get(reader->root, "metrics.localQueueMetrics.localQueueSelector");
    if (json_is_object(selector)) {
        read_selector(reader, selector, &reader->config->metrics.local_queue_selector);
    }
}

static void
read_settings(struct config_reader *reader, const char *gates)
{
    static void (*const steps[])(struct config_reader *) = {
        config_read_keys,
        check_client,
        read_lease,
        read_managed_namespaces,
        config_read_integrations,
        read_resources,
        config_read_device_mappings,
        read_pods_ready,
        read_fair_sharing,
        read_admission_fair_sharing,
        read_usage_history,
        read_ignored_pods,
        read_metrics,
    };
    /* These defaults cannot be written as values in config_keys. */
    struct config *config = reader->config;
    config->namespace = default_namespace(config);
    config->keep_finished = config->keep_deactivated = USEC_NEVER;
    config->pods_ready.recovery_timeout = USEC_NEVER;
    config->pods_ready.backoff_limit = -1;

    for (size_t i = 0; i < ARRAY_SIZE(steps) && !reader->error; i++) {
        steps[i](reader);
    }
    if (!reader->error) {
        config_apply_gates(reader, gates);
    }
    config->warnings.n = reader->warnings.n;
    config->warnings.items =
        rc_copy(config, reader->warnings.items, reader->warnings.n, sizeof(atom_t));
}

const struct config *
config_load(const char *path, const char *gates, char **error)
{
    cJSON *documents = path ? yaml_load_file(path, error) : NULL;
    if (path && !documents) {
        return NULL;
    }
    struct config_reader reader = {
        .config = rc_new(sizeof(struct config)),
        .path = path,
        .version = KEY_V1BETA2,
    };
    if (path) {
        read_header(&reader, documents);
    }
    read_settings(&reader, gates);
    reader.config->sched.resources = reader.config->resources;
    VEC_DESTROY(&reader.warnings);
    json_free(documents);
    if (reader.error) {
        *error = reader.error;
        rc_unref(reader.config);
        return NULL;
    }
    return reader.config;
}

bool
config_has_framework(const struct config *config, const char *framework)
{
    return str_index(framework, config->frameworks.items, config->frameworks.n) >= 0;
}
