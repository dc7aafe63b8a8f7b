/* What the servers are asked: admission reviews, and views with their query parameters. */
#include "bench/offline.h"
#include "fuzz.h"
#include "serve/webhook/job_warnings.h"
#include "serve/webhook/pod_webhook.h"
#include "serve/webhook/policy_webhook.h"
#include "serve/webhook/update_webhook.h"
#include "usher/query/views.h"

const bool fuzz_takes_documents = true;

static void
populate(void)
{
    create_control(loop_create(), fuzz_config());
    put(control->cache.namespaces, "{\"metadata\":{\"name\":\"a\"}}");
    put(control->cache.flavors, "{\"metadata\":{\"name\":\"f\"}}");
    put(control->cache.cluster_queues,
        "{\"metadata\":{\"name\":\"q\"},\"spec\":{\"namespaceSelector\":{},\"cohortName\":\"c\","
        "\"resourceGroups\":[{\"coveredResources\":[\"cpu\"],\"flavors\":[{\"name\":\"f\","
        "\"resources\":[{\"name\":\"cpu\",\"nominalQuota\":2}]}]}]}}");
    put(control->cache.local_queues, "{\"metadata\":{\"name\":\"default\",\"namespace\":\"a\"},"
                                     "\"spec\":{\"clusterQueue\":\"q\"}}");
    for (int i = 0; i < 3; i++) {
        put(control->cache.workloads,
            "{\"metadata\":{\"name\":\"w%d\",\"namespace\":\"a\",\"uid\":\"u%d\"},\"spec\":{"
            "\"queueName\":\"default\",\"podSets\":[{\"name\":\"main\",\"count\":1,\"template\":{"
            "\"spec\":{\"containers\":[{\"resources\":{\"requests\":{\"cpu\":2}}}]}}}]}}",
            i, i);
    }
    sync_all();
    control->has_listed = true;
}

static void
require_json(unsigned status, const struct buf *body)
{
    cJSON *json = json_parse(body->data, body->length, NULL);
    REQUIRE(status != 200 || json);
    json_free(json);
}

static void
add_warnings(void *webhook, struct review *review)
{
    job_warnings_add_for_queue(webhook, review);
    job_warnings_add_for_keys(webhook, review);
}

static void
ask_review(const cJSON *review)
{
    struct job_webhook webhook = {fuzz_config(), control, NULL};
    char *body = json_to_string(review);
    review_handler_fn *const handlers[] = {
        job_webhook_mutate,      job_webhook_validate,         pod_webhook_mutate,
        pod_webhook_validate,    pod_webhook_validate_started, update_webhook_validate_scale,
        policy_webhook_validate, policy_webhook_limit_pending, add_warnings};
    for (size_t i = 0; i < ARRAY_SIZE(handlers); i++) {
        struct httpd_response response = {.status = 200};
        review_serve(&(struct httpd_request){"/", body, strlen(body)}, handlers[i], &webhook,
                     &response);
        require_json(response.status, &response.body);
        buf_destroy(&response.body);
    }
    free(body);
}

static void
ask_view(const cJSON *question)
{
    const struct view_type *type = views_find(json_string(question, "view"));
    type = type ? type : &view_pending_workloads;
    if (views_cost(control, type, NULL) == VIEW_SEARCH) {
        return; /* It would spoil the controller, so the daemon gives it a copy. */
    }
    cJSON *parameters = json_new_object(), *scope = json_parse_string("[\"a\"]");
    JSON_FOR_EACH (parameter, question) {
        json_add_string(parameters, parameter->string, json_string(parameter, ""));
    }
    json_set(parameters, "apiVersion", json_add_string(NULL, NULL, VIEWS_GROUP "/" VIEWS_VERSION));
    struct buf body = {0};
    require_json(
        views_render(control, type, parameters, json_get(question, "all") ? NULL : scope, &body),
        &body);
    buf_destroy(&body);
    json_free(scope);
    json_free(parameters);
}

void
fuzz_one(char *text, size_t size)
{
    if (!control) {
        json_pool_pause(true); /* The controller is never destroyed. */
        populate();
        json_pool_pause(false);
    }
    cJSON *documents = fuzz_documents(text, size);
    JSON_FOR_EACH (document, documents) {
        (json_string(document, "view") ? ask_view : ask_review)(document);
    }
    json_free(documents);
}
