#include "webhooks.h"

#include "conversion.h"
#include "job_warnings.h"
#include "pod_webhook.h"
#include "serving_owner_webhook.h"
#include "update_webhook.h"
#include "usher/jobs/serving_owner.h"
#include "usher/model/names.h"
#include "usher/model/validate.h"

/* The wait before a recheck.  A queue or class applied just before its job may not be cached
 * yet. */
#define RECHECK_DELAY (50 * USEC_MS)

/* The webhook at one URL path.  The handler's 'aux' is 'hook'.  With no handler, it only warns of
 * wrong keys. */
struct webhook {
    review_handler_fn *handler;
    struct job_webhook hook;
    bool may_recheck;
    struct webhooks *all;
};

struct webhooks {
    struct loop *loop;
    struct own_user *own_user;
    struct list rechecks;
    struct webhook list[]; /* One for each of 'routes'. */
};

/* A request whose review set 'needs_recheck', and that waits to be handled once more. */
struct webhook_recheck {
    struct webhook *webhook;
    const struct httpd_request *request;
    struct timer timer;
    struct list link;
};

/* Adding the finalizer here protects a new queue or flavor at once, and saves a write. */
static void
add_finalizer(void *aux UNUSED, struct review *review)
{
    if (review->old) {
        return;
    }
    cJSON *finalizers = json_new_array();
    JSON_FOR_EACH (finalizer, json_get(review->object, "metadata.finalizers")) {
        if (!str_equal(json_string(finalizer, ""), FINALIZER_IN_USE)) {
            json_add(finalizers, NULL, json_copy(finalizer));
        }
    }
    json_add_string(finalizers, NULL, FINALIZER_IN_USE);
    review_set(review, "metadata", "finalizers", finalizers);
}

static void
default_workload(void *aux, struct review *review)
{
    const struct job_webhook *hook = aux;
    if (review->old || hook->config->sched.partial_admission) {
        return;
    }
    size_t index = 0;
    JSON_FOR_EACH (pod_set, json_get(review->object, "spec.podSets")) {
        if (json_get(pod_set, "minCount")) {
            char *pointer = xasprintf("/spec/podSets/%zu", index);
            json_patch_add(review->patch, "remove", pointer, "minCount", NULL);
            free(pointer);
        }
        index++;
    }
}

static void
review_cluster_queue(void *aux UNUSED, struct review *review)
{
    validate_cluster_queue(review->object, review->old, &review->errors);
    if (!json_get(review->object, "spec.namespaceSelector")) {
        review_warn(review, "without spec.namespaceSelector the ClusterQueue admits nothing; {} "
                            "selects every namespace");
    }
}

static void
review_cohort(void *aux UNUSED, struct review *review)
{
    validate_cohort(review->object, review->old, &review->errors);
}

static void
review_flavor(void *aux UNUSED, struct review *review)
{
    validate_flavor(review->object, review->old, &review->errors);
}

static void
review_workload(void *aux, struct review *review)
{
    validate_workload(review->object, review->old, &review->errors);
    if (!job_webhook_is_own_write(aux, review)) {
        job_warnings_add_for_queue(aux, review);
    }
}

static void
mutate_any_job(void *aux, struct review *review)
{
    /* Validate here: the validating webhook sees no unlabelled Deployment or StatefulSet. */
    const struct job_kind *kind = serving_kind_of(review->object);
    if (kind && kind->built_in && review->old && job_webhook_is_child(aux, review)) {
        update_webhook_validate_child(aux, kind, review);
    }
    serving_owner_webhook_mutate(aux, review);
}

/* The API server shows a warning once, even if several webhooks give it. */
static void
handle(void *aux, struct review *review)
{
    struct webhook *webhook = aux;
    if (webhook->handler) {
        webhook->handler(&webhook->hook, review);
    }
    job_warnings_add_for_keys(&webhook->hook, review);
}

static void
run_recheck(struct timer *timer)
{
    struct webhook_recheck *recheck = CONTAINER_OF(timer, struct webhook_recheck, timer);
    struct httpd_response response = {.status = 200};
    review_serve(recheck->request, handle, recheck->webhook, &response);
    httpd_reply(recheck->request, &response);
    timer_cancel(recheck->webhook->all->loop, timer);
    list_remove(&recheck->link);
    free(recheck);
}

static void
serve_webhook(void *aux, const struct httpd_request *request, struct httpd_response *response)
{
    struct webhook *webhook = aux;
    if (!review_serve(request, handle, webhook, response) || !webhook->may_recheck) {
        return;
    }
    buf_destroy(&response->body);
    httpd_defer(request);
    struct webhook_recheck *recheck = xmalloc(sizeof *recheck);
    *recheck = (struct webhook_recheck){webhook, request, .timer.fire = run_recheck};
    list_append(&webhook->all->rechecks, &recheck->link);
    timer_start(webhook->all->loop, &recheck->timer, RECHECK_DELAY);
}

#define KUEUE_PATH(verb, kind) "/" verb "-kueue-x-k8s-io-" KUEUE_VERSION "-" kind

/* The first path that matches a request takes it. */
static const struct {
    const char *path;
    review_handler_fn *handler;
    bool may_recheck, needs_queued_pods;
} routes[] = {
    {KUEUE_PATH("mutate", "clusterqueue"), .handler = add_finalizer},
    {KUEUE_PATH("mutate", "resourceflavor"), .handler = add_finalizer},
    {KUEUE_PATH("mutate", "workload"), .handler = default_workload},
    {KUEUE_PATH("validate", "clusterqueue"), .handler = review_cluster_queue},
    {KUEUE_PATH("validate", "cohort"), .handler = review_cohort},
    {KUEUE_PATH("validate", "resourceflavor"), .handler = review_flavor},
    {KUEUE_PATH("validate", "workload"), review_workload, .may_recheck = true},
    {"/mutate--v1-pod", pod_webhook_mutate, .may_recheck = true, .needs_queued_pods = true},
    {"/validate--v1-pod", pod_webhook_validate, .may_recheck = true, .needs_queued_pods = true},
    {"/validate-keys", .handler = NULL},
    {"/validate-started-pod", pod_webhook_validate_started, .may_recheck = true},
    {"/validate-job-scale", update_webhook_validate_scale, .may_recheck = true},
    {"/validate-apps-v1-statefulset-scale", .handler = serving_owner_webhook_validate_scale},

    /* Usher's install calls /mutate-job and /validate-job, and Kueue's a path for each kind. */
    {"/mutate-*", mutate_any_job, .may_recheck = true},
    {"/validate-*", serving_owner_webhook_validate, .may_recheck = true},
};

struct webhooks *
webhooks_create(struct kube_client *client, struct httpd *server, const struct config *config,
                const struct control *control)
{
    struct webhooks *webhooks =
        xcalloc(1, sizeof *webhooks + ARRAY_SIZE(routes) * sizeof *webhooks->list);
    webhooks->loop = kube_client_loop(client);
    webhooks->own_user = own_user_create(client);
    list_init(&webhooks->rechecks);
    const struct job_webhook hook = {config, control, webhooks->own_user};

    for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
        if (!routes[i].needs_queued_pods || pods_are_queued(config)) {
            webhooks->list[i] =
                (struct webhook){routes[i].handler, hook, routes[i].may_recheck, webhooks};
            httpd_route(server, "POST", routes[i].path, serve_webhook, &webhooks->list[i]);
        }
    }
    httpd_route(server, "POST", "/convert", conversion_serve, NULL);
    return webhooks;
}

void
webhooks_destroy(struct webhooks *webhooks)
{
    if (webhooks) {
        LIST_FOR_EACH (link, &webhooks->rechecks) {
            run_recheck(&CONTAINER_OF(link, struct webhook_recheck, link)->timer);
        }
        own_user_destroy(webhooks->own_user);
        free(webhooks);
    }
}
