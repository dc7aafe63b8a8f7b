/* Decoding and validation of every kind, with the selectors, claims and annotations in them. */
#include "control/provisioning/request_source.h"
#include "fuzz.h"
#include "usher/jobs/catalog.h"
#include "usher/jobs/job_patch.h"
#include "usher/jobs/queued_pod.h"
#include "usher/jobs/validate_job.h"
#include "usher/model/device_catalog.h"
#include "usher/model/pod.h"
#include "usher/model/queues.h"
#include "usher/model/validate.h"
#include "usher/model/validate_policy.h"

const bool fuzz_takes_documents = true;

static void
report(struct field_errors *errors)
{
    struct buf message = {0};
    field_errors_format(errors, &message);
    buf_destroy(&message);
    field_errors_destroy(errors);
    *errors = (struct field_errors){0};
}

static void
read_plain_kinds(const cJSON *json, const cJSON *old)
{
    const struct cluster_queue *queue = cluster_queue_decode(json);
    const struct node *node = node_decode(json);
    REQUIRE(node_equal(node, node));
    selector_matches(&queue->namespaces, &node->labels);
    const void *objects[] = {
        queue,
        node,
        cohort_decode(json),
        flavor_decode(json),
        topology_decode(json),
        admission_check_decode(json),
        local_queue_decode(json),
        priority_class_decode(json),
        namespace_decode(json),
        limit_range_decode(json),
        runtime_class_decode(json),
        provisioning_config_decode(json),
        provisioning_request_decode(json),
        provisioning_template_decode(json),
        request_source_decode(json),
    };
    struct pod pod;
    pod_init(&pod, json, fuzz_config());
    pod_destroy(&pod);
    for (size_t i = 0; i < ARRAY_SIZE(objects); i++) {
        rc_unref(objects[i]);
    }
    static void (*const validators[])(const cJSON *, const cJSON *, struct field_errors *) = {
        validate_cluster_queue, validate_cohort, validate_flavor,
        validate_workload,      validate_policy,
    };
    for (size_t i = 0; i < ARRAY_SIZE(validators); i++) {
        struct field_errors errors = {0};
        validators[i](json, old, &errors);
        report(&errors);
    }
}

/* Compares the policy with the document before it, as a queue and as a cohort. */
static void
read_policy(const cJSON *json, const cJSON *old)
{
    const struct cluster_queue *queue = cluster_queue_decode(old);
    const struct cohort *cohort = cohort_decode(old);
    struct table queues = {0}, cohorts = {0}, none = {0};
    if (queue->meta.name) {
        table_put(&queues, NULL, queue->meta.name, queue);
        table_put(&cohorts, NULL, cohort->meta.name, cohort);
    }
    struct field_errors warnings = {0};
    policy_find_warnings(
        json, &(struct policy_context){&queues, &cohorts, &none, &none, .absence = "there is no"},
        &warnings);
    report(&warnings);
    table_destroy(&queues);
    table_destroy(&cohorts);
    rc_unref(queue);
    rc_unref(cohort);
}

static void
read_demand(const struct pod_sets *sets, const reclaimable_span *reclaimable)
{
    const struct demand *demand = demand_compute(sets, reclaimable, &(struct demand_context){0});
    VEC_FOR_EACH (item, demand) {
        REQUIRE(0 <= item->min_count && item->min_count <= item->count);
        VEC_FOR_EACH (amount, &item->quota) {
            REQUIRE(amount->value >= 0);
        }
        pod_spec_affinity_matches(item->spec, "a", &item->spec->node_selector);
    }
    rc_unref(demand);
}

static void
read_claim(const char *text)
{
    const struct claim *claim = claim_decode(text);
    char *encoded = claim ? claim_encode(claim) : NULL;
    rc_unref(claim_decode(encoded));
    free(encoded);
    rc_unref(claim);
}

static void
read_workload(const cJSON *json)
{
    const struct workload *workload = workload_decode(json);
    read_demand(workload->pod_sets, &workload->extras->reclaimable);
    if (workload->admission && !workload->admission->error) {
        cJSON *encoded = admission_encode(workload->admission);
        const struct admission *again = admission_decode(encoded);
        REQUIRE(admission_equal(workload->admission, again));
        rc_unref(again);
        json_free(encoded);
    }
    read_claim(workload->extras->claim_text);
    rc_unref(workload);
}

static void
start_and_stop(const struct job *job, cJSON *composed)
{
    cJSON *admission = json_ensure(composed, "status.admission");
    json_add_string(admission, "clusterQueue", "q");
    cJSON *assignments = json_add_array(admission, "podSetAssignments");
    for (size_t i = 0; i < job->pod_sets->n; i++) {
        json_add_string(json_add_object(assignments, NULL), "name", job->pod_sets->items[i].name);
    }
    const struct workload *admitted = workload_decode(composed);
    struct job_patch start = {0}, stop = {0};
    free(job_start_patch(job, admitted, &(struct table){0}, &start));
    if (!job_is_stopped(job)) {
        job_stop_patch(job, admitted->pod_sets, &stop);
    }
    json_free(start.body);
    json_free(stop.body);
    rc_unref(admitted);
}

static void
read_job(const struct job_kind *kind, const cJSON *json, const cJSON *old)
{
    struct field_errors errors = {0};
    job_validate(kind, json, old, &(struct job_context){.topology_aware = true}, &errors);
    report(&errors);

    const struct job *job = job_decode(kind, json);
    read_demand(job->pod_sets, &job->reclaimable);
    if (!job->meta.error) {
        cJSON *composed = job_compose_workload(job, json, fuzz_config());
        const struct workload *pending = workload_decode(composed);
        /* Or its Workload would be rewritten for ever. */
        REQUIRE(job_matches(job, pending));
        start_and_stop(job, composed);
        rc_unref(pending);
        json_free(composed);
    }
    rc_unref(job);
}

static void
read_pod(const cJSON *json, const cJSON *old)
{
    struct field_errors errors = {0};
    pod_validate(json, old, &(struct job_context){.topology_aware = true}, &errors);
    report(&errors);
    const struct queued_pod *pod = queued_pod_decode(json);
    if (!pod->job.meta.error) {
        json_free(
            pods_compose_workload(&pod->job, &(struct pod_role){pod, json, 1}, 1, fuzz_config()));
    }
    rc_unref(pod);
}

/* Puts the slice in a catalog that is asked about it, and takes it out again. */
static void
read_slice(const cJSON *json)
{
    const struct resource_slice *slice = resource_slice_decode(json);
    const char *selector = "device.attributes[device.driver][true ? 'index' : ''] < 2";
    const struct device_filter *filter =
        device_filter_create(NULL, &(atom_span){&selector, 1}, NULL);
    struct device_source source = {.name = atom_new("memory"), .is_capacity = true};
    struct device_question question = {filter, 1000, &source, &(quantity_t){3 * QUANTITY_ONE}};
    struct device_catalog *catalog = device_catalog_create(NULL, NULL);
    device_catalog_set_slice(catalog, slice->meta.name, slice);
    REQUIRE(device_catalog_ask(catalog, &question).n_devices <= slice->n_devices);
    device_catalog_set_slice(catalog, slice->meta.name, NULL);
    struct device_summary left = device_catalog_ask(catalog, &question);
    REQUIRE(!left.n_devices && !left.most_on_node && left.largest < 0 && !left.error);
    device_catalog_destroy(catalog);
    atom_unref(source.name);
    rc_unref(filter);
    rc_unref(slice);
}

/* Its rows say how to read further kinds.  NULL if 'json' is no configuration that is in order. */
static const struct config *
read_config(const cJSON *json)
{
    char *text = json_to_string(json), *error = NULL;
    const struct config *config = config_load(fuzz_file(text, strlen(text)), NULL, &error);
    free(error);
    free(text);
    return config;
}

void
fuzz_one(char *text, size_t size)
{
    cJSON *documents = fuzz_documents(text, size);
    const cJSON *old = NULL, *first = json_first(documents);
    const struct config *config = json_get(first, "integrations") ? read_config(first) : NULL;
    struct job_catalog *catalog = config ? job_catalog_create(config) : NULL;
    JSON_FOR_EACH (json, documents) {
        const char *version = json_string(json, "apiVersion"), *name = json_string(json, "kind");
        const struct job_kind *kind =
            catalog ? job_catalog_find(catalog, version, name) : job_kind_find(version, name);
        if (kind) {
            read_job(kind, json, old);
        } else if (str_equal(name, "Pod")) {
            read_pod(json, old);
        } else if (str_equal(name, "ResourceSlice")) {
            read_slice(json);
        }
        read_plain_kinds(json, old);
        read_policy(json, old);
        read_workload(json);
        old = json;
    }
    job_catalog_destroy(catalog);
    rc_unref(config);
    json_free(documents);
}
