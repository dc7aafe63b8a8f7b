#include "webhooks.h"

#include "conversion.h"
#include "job_warnings.h"
#include "pod_webhook.h"
#include "policy_webhook.h"
#include "serving_owner_webhook.h"
#include "update_webhook.h"
#include "user_webhook.h"
#include "usher/base/clock.h"
#include "usher/jobs/serving_owner.h"
#include "usher/model/names.h"
#include "usher/model/validate.h"

/* The wait before a recheck.  A queue or class applied just before its job may not be cached
 * yet. */
#define RECHECK_DELAY (50 * USEC_MS)

/* How long the API server waits for a reply, unless an entry says less. */
#define DEFAULT_TIMEOUT (10 * USEC_SECOND)

/* What is done at one URL path.  The handler's 'aux' is a job_webhook.  Every path warns of wrong
 * keys. */
struct webhook_route {
    const char *path;
    review_handler_fn *handler; /* Or NULL. */
    bool sets_user, may_recheck, needs_queued_pods;
};

struct webhook {
    const struct webhook_route *route;
    struct webhooks *all;
};

struct webhooks {
    struct loop *loop;
    struct job_webhook hook;
    struct own_user *own_user;
    struct auth *auth;
    struct owner_users *owners;
    struct list calls;
    struct webhook list[]; /* One for each of 'routes'. */
};

/* One request.  It is reviewed again after each answer that its inquiry has waited for, and once if
 * a review sets 'needs_recheck'. */
struct webhook_call {
    struct webhook *webhook;
    const struct httpd_request *request; /* NULL once it has had its reply. */
    struct user_inquiry inquiry;
    bool may_recheck;
    usec_t deadline;    /* Monotonic. */
    struct timer timer; /* For the deadline while the inquiry waits, and otherwise the recheck. */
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
review_provisioning_config(void *aux UNUSED, struct review *review)
{
    validate_provisioning_config(review->object, review->old, &review->errors);
}

static void
review_workload(void *aux, struct review *review)
{
    validate_workload(review->object, review->old, &review->errors);
    review->is_queued = !job_webhook_is_own_write(aux, review);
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
handle(void *call_, struct review *review)
{
    struct webhook_call *call = call_;
    struct webhook *webhook = call->webhook;
    if (webhook->route->handler) {
        webhook->route->handler(&webhook->all->hook, review);
    }
    if (webhook->route->sets_user) {
        user_webhook_mutate(&webhook->all->hook, &call->inquiry, review);
    }
    /* Policies tell users apart, so these come once the user is known. */
    if (review->is_queued && !call->inquiry.waiting) {
        policy_webhook_limit_pending(&webhook->all->hook, review);
        job_warnings_add_for_queue(&webhook->all->hook, review);
    }
    job_warnings_add_for_keys(&webhook->all->hook, review);
}

/* A call that ran out of time has had its reply, but lasts until its open question is answered. */
static void
finish_call(struct webhook_call *call)
{
    call->request = NULL;
    timer_cancel(call->webhook->all->loop, &call->timer);
    if (!call->inquiry.waiting) {
        list_remove(&call->link);
        user_inquiry_destroy(&call->inquiry);
        free(call);
    }
}

/* Fills in 'response' and returns true, or else has the call run again later. */
static bool
try_call(struct webhook_call *call, struct httpd_response *response)
{
    bool needs_recheck = review_serve(call->request, handle, call, response);
    struct loop *loop = call->webhook->all->loop;
    if (call->inquiry.failed) {
        return true;
    }
    if (call->inquiry.waiting) {
        timer_start(loop, &call->timer, MAX(call->deadline - clock_monotonic(), 0));
    } else if (needs_recheck && call->may_recheck) {
        call->may_recheck = false;
        timer_start(loop, &call->timer, RECHECK_DELAY);
    } else {
        return true;
    }
    buf_destroy(&response->body);
    return false;
}

static void
rerun_call(struct webhook_call *call)
{
    struct httpd_response response = {.status = 200};
    if (!call->request) {
        finish_call(call);
    } else if (try_call(call, &response)) {
        httpd_reply(call->request, &response);
        finish_call(call);
    }
}

static void
on_answer(struct user_inquiry *inquiry)
{
    rerun_call(CONTAINER_OF(inquiry, struct webhook_call, inquiry));
}

static void
on_timer(struct timer *timer)
{
    struct webhook_call *call = CONTAINER_OF(timer, struct webhook_call, timer);
    call->inquiry.failed |= call->inquiry.waiting;
    rerun_call(call);
}

static void
read_timeout(void *timeout, const char *key, const char *value)
{
    usec_t duration;
    if (str_equal(key, "timeout") && value && usec_parse_duration(value, &duration)) {
        *(usec_t *) timeout = MIN(duration, DEFAULT_TIMEOUT);
    }
}

/* The API server lets a job through unqueued if an entry that fails open times out, so the reply
 * must come well before then.  Its query says how long it waits, rounded up to a second. */
static usec_t
deadline_of(const struct httpd_request *request)
{
    usec_t timeout = DEFAULT_TIMEOUT;
    httpd_visit_query(request, read_timeout, &timeout);
    return clock_monotonic() + timeout / 2;
}

static void
serve_webhook(void *webhook_, const struct httpd_request *request, struct httpd_response *response)
{
    struct webhook *webhook = webhook_;
    struct webhook_call *call = xmalloc(sizeof *call);
    *call = (struct webhook_call){
        .webhook = webhook,
        .request = request,
        .inquiry = {webhook->all->auth, webhook->all->owners, on_answer},
        .may_recheck = webhook->route->may_recheck,
        .deadline = deadline_of(request),
        .timer.fire = on_timer,
    };
    list_append(&webhook->all->calls, &call->link);
    if (try_call(call, response)) {
        finish_call(call);
    } else {
        httpd_defer(request);
    }
}

#define KUEUE_PATH(verb, kind) "/" verb "-kueue-x-k8s-io-" KUEUE_VERSION "-" kind

/* The first path that matches a request takes it. */
static const struct webhook_route routes[] = {
    {KUEUE_PATH("mutate", "clusterqueue"), .handler = add_finalizer},
    {KUEUE_PATH("mutate", "resourceflavor"), .handler = add_finalizer},
    {KUEUE_PATH("mutate", "workload"), default_workload, .sets_user = true},
    {KUEUE_PATH("validate", "clusterqueue"), .handler = review_cluster_queue},
    {KUEUE_PATH("validate", "cohort"), .handler = review_cohort},
    {KUEUE_PATH("validate", "provisioningrequestconfig"), .handler = review_provisioning_config},
    {KUEUE_PATH("validate", "resourceflavor"), .handler = review_flavor},
    {KUEUE_PATH("validate", "workload"), review_workload, .may_recheck = true},
    {"/validate-policy", policy_webhook_validate, .may_recheck = true},
    {"/mutate--v1-pod", pod_webhook_mutate, .sets_user = true, .may_recheck = true,
     .needs_queued_pods = true},
    {"/validate--v1-pod", pod_webhook_validate, .may_recheck = true, .needs_queued_pods = true},
    {"/mutate-user", .sets_user = true},
    {"/validate-keys", .handler = NULL},
    {"/validate-started-pod", pod_webhook_validate_started, .may_recheck = true},
    {"/validate-job-scale", update_webhook_validate_scale, .may_recheck = true},
    {"/validate-apps-v1-statefulset-scale", .handler = serving_owner_webhook_validate_scale},

    /* Usher's install calls /mutate-job and /validate-job, and Kueue's a path for each kind. */
    {"/mutate-*", mutate_any_job, .sets_user = true, .may_recheck = true},
    {"/validate-*", serving_owner_webhook_validate, .may_recheck = true},
};

struct webhooks *
webhooks_create(struct kube_client *client, struct httpd *server, const struct config *config,
                const struct control *control, struct auth *auth)
{
    struct webhooks *webhooks =
        xcalloc(1, sizeof *webhooks + ARRAY_SIZE(routes) * sizeof *webhooks->list);
    webhooks->loop = kube_client_loop(client);
    webhooks->own_user = own_user_create(client);
    webhooks->hook = (struct job_webhook){config, control, webhooks->own_user};
    webhooks->auth = auth;
    webhooks->owners = owner_users_create(client);
    list_init(&webhooks->calls);

    for (size_t i = 0; i < ARRAY_SIZE(routes); i++) {
        if (!routes[i].needs_queued_pods || pods_are_queued(config)) {
            webhooks->list[i] = (struct webhook){&routes[i], webhooks};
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
        LIST_FOR_EACH (link, &webhooks->calls) {
            struct webhook_call *call = CONTAINER_OF(link, struct webhook_call, link);
            call->inquiry.closed = true;
            call->may_recheck = false;
            on_timer(&call->timer);
        }
        owner_users_destroy(webhooks->owners);
        own_user_destroy(webhooks->own_user);
        free(webhooks);
    }
}
