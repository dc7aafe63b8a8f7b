#include "usher/serve/serve.h"

#include "serve/certs/certificates.h"
#include "serve/dashboard/shared_dashboard.h"
#include "serve/http/auth.h"
#include "serve/metrics/metrics_server.h"
#include "serve/visibility/visibility.h"
#include "serve/webhook/webhooks.h"

/* The API server takes objects of up to 3 MiB, and the review of an update holds two. */
#define MAX_REVIEW_SIZE ((size_t) 7 * 1024 * 1024)

/* A connection carries one request at a time. */
#define MAX_WEBHOOK_CONNECTIONS 512
#define MAX_PROBE_CONNECTIONS 32

struct serve {
    const struct control *control;
    struct httpd *health_server, *webhook_server; /* NULL if switched off. */
    struct auth *auth;
    struct visibility *visibility;
    struct webhooks *webhooks;
    struct certificates *certificates;
    struct shared_dashboard *dashboard;
    struct metrics_server *metrics;

    /* Stays true, because a later relist must not take this replica out of the webhooks'
     * Service. */
    bool has_synced;
    bool draining;
};

static void
answer_liveness(void *aux UNUSED, const struct httpd_request *request UNUSED,
                struct httpd_response *response)
{
    buf_add_string(&response->body, "ok");
}

static void
note_exclusion(void *excludes_watches, const char *key, const char *value)
{
    *(bool *) excludes_watches |= str_equal(key, "exclude") && str_equal(value, "watches");
}

static void
answer_readiness(void *aux, const struct httpd_request *request, struct httpd_response *response)
{
    struct serve *serve = aux;
    serve->has_synced |= control_is_watching(serve->control);
    const char *reason = serve->draining       ? "this replica is stopping"
                         : !serve->has_synced  ? "the cluster's objects have not been read yet"
                         : serve->certificates ? certificates_unready_reason(serve->certificates)
                                               : NULL;
    /* The kubelet's probe excludes the watches.  Otherwise one kind that cannot be watched would
     * take every replica out of the webhooks' Service, and so stop every other kind too. */
    bool excludes_watches = false;
    httpd_visit_query(request, note_exclusion, &excludes_watches);
    if (!reason && !excludes_watches) {
        control_describe_watch_failures(serve->control, &response->body);
    }
    response->status = reason || response->body.length ? 503 : 200;
    if (!response->body.length) {
        buf_add_string(&response->body, str_or(reason, "ok"));
    }
}

static bool
start_health(struct serve *serve, struct loop *loop, const struct config *config, char **error)
{
    struct httpd_options options = {
        .host = config->health.host,
        .port = (uint16_t) config->health.port,
        .max_connections = MAX_PROBE_CONNECTIONS,
    };
    serve->health_server = httpd_create(loop, &options, error);
    if (serve->health_server) {
        httpd_route(serve->health_server, "GET", config->liveness_path, answer_liveness, NULL);
        httpd_route(serve->health_server, "GET", config->readiness_path, answer_readiness, serve);
    }
    return serve->health_server != NULL;
}

static bool
start_webhooks(struct serve *serve, struct kube_client *client, const struct config *config,
               char **error)
{
    struct httpd_options options = {
        .host = config->webhook.host,
        .port = (uint16_t) config->webhook.port,
        .tls = true,
        .tls13_only = config->tls13_only,
        .max_body_size = MAX_REVIEW_SIZE,
        .max_connections = MAX_WEBHOOK_CONNECTIONS,
    };
    serve->webhook_server = httpd_create(kube_client_loop(client), &options, error);
    if (serve->webhook_server) {
        serve->webhooks =
            webhooks_create(client, serve->webhook_server, config, serve->control, serve->auth);
        serve->certificates = certificates_create(client, config, serve->webhook_server);
    }
    return serve->webhook_server != NULL;
}

/* Destroys 'serve', and says in '*error' which setting to look at. */
static struct serve *
give_up(struct serve *serve, const char *key, char **error)
{
    char *cause = *error;
    *error = xasprintf("%s: %s", key, cause);
    free(cause);
    serve_destroy(serve);
    return NULL;
}

struct serve *
serve_create(struct kube_client *client, const struct config *config, struct control *control,
             char **error)
{
    struct serve *serve = xcalloc(1, sizeof *serve);
    serve->control = control;
    serve->auth = auth_create(client);
    serve->visibility = visibility_create(client, config, control, serve->auth);
    if (config->health.port && !start_health(serve, kube_client_loop(client), config, error)) {
        return give_up(serve, "health.healthProbeBindAddress", error);
    }
    if (config->webhook.port && !start_webhooks(serve, client, config, error)) {
        return give_up(serve, "webhook.port", error);
    }
    if (config->metrics.address.port) {
        serve->metrics = metrics_server_create(kube_client_loop(client), config,
                                               serve->webhook_server, serve->auth, control, error);
        if (!serve->metrics) {
            return give_up(serve, "metrics.bindAddress", error);
        }
    }
    if (config->dashboard.port) {
        serve->dashboard =
            shared_dashboard_create(kube_client_loop(client), config, serve->webhook_server,
                                    serve->auth, serve->visibility, error);
        if (!serve->dashboard) {
            return give_up(serve, "dashboard.bindAddress", error);
        }
    }
    return serve;
}

void
serve_destroy(struct serve *serve)
{
    if (serve) {
        auth_destroy(serve->auth);
        visibility_destroy(serve->visibility);
        shared_dashboard_destroy(serve->dashboard);
        metrics_server_destroy(serve->metrics);
        certificates_destroy(serve->certificates);
        webhooks_destroy(serve->webhooks);
        httpd_destroy(serve->webhook_server);
        httpd_destroy(serve->health_server);
        free(serve);
    }
}

void
serve_drain(struct serve *serve)
{
    serve->draining = true;
    if (serve->webhook_server) {
        httpd_drain(serve->webhook_server);
    }
}

bool
serve_is_busy(const struct serve *serve)
{
    return serve->webhook_server && httpd_is_busy(serve->webhook_server);
}
