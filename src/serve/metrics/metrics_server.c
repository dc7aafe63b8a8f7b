#include "metrics_server.h"

#include "process_metrics.h"
#include "serve/certs/certificates.h"
#include "serve/http/accept_encoding.h"
#include "serve/http/status_reply.h"
#include "usher/base/exposition.h"
#include "usher/base/gzip.h"
#include "usher/base/log.h"
#include "usher/base/offload.h"
#include "usher/query/metrics.h"

#define MAX_CONNECTIONS 32
#define MAX_WAITING 16
#define TIME_LIMIT (30 * USEC_SECOND)

/* Scrapes that get the same answer. */
struct scrape_batch {
    VEC(const struct httpd_request *) requests;
    bool gzip;
};

struct metrics_server {
    struct loop *loop;
    struct httpd *server;
    struct auth *auth;
    struct control *control;

    struct scrape_batch waiting[2]; /* Indexed by 'gzip'. */
    struct scrape_batch current;
    struct offload *offload; /* For 'current', or NULL. */
    struct buf process_text; /* Process metrics, which only the parent can measure. */
};

static void
render(void *metrics_, struct buf *output)
{
    struct metrics_server *metrics = metrics_;
    if (!metrics->current.gzip) {
        buf_add_string(output, buf_string(&metrics->process_text));
        metrics_render(metrics->control, &(struct exposition){.text = output});
        return;
    }
    /* The text can be tens of megabytes, so it is compressed as it is rendered. */
    struct gzip *gzip = gzip_start(output);
    struct buf *text = &metrics->process_text;
    metrics_render(metrics->control,
                   &(struct exposition){.text = text, .drain = gzip_drain, .aux = gzip});
    gzip_drain(gzip, text);
    gzip_finish(gzip);
}

static void
refuse(struct scrape_batch *batch, const char *problem)
{
    VEC_FOR_EACH (request, &batch->requests) {
        status_reply(*request, 503, "the metrics are not available: %s", problem);
    }
    VEC_DESTROY(&batch->requests);
}

/* Empties 'body'. */
static void
answer(struct scrape_batch *batch, struct buf *body)
{
    for (size_t i = 0; i < batch->requests.n; i++) {
        struct httpd_response response = {.status = 200, .content_type = EXPOSITION_CONTENT_TYPE};
        if (batch->gzip) {
            httpd_add_header(&response, "Content-Encoding", "gzip");
        }
        if (i + 1 < batch->requests.n) {
            buf_add(&response.body, body->data, body->length);
        } else {
            response.body = *body;
            *body = (struct buf){0};
        }
        httpd_reply(batch->requests.items[i], &response);
    }
    VEC_DESTROY(&batch->requests);
}

static void serve_waiting(struct metrics_server *metrics);

static void
on_rendered(void *metrics_, struct buf *output, const char *problem)
{
    struct metrics_server *metrics = metrics_;
    metrics->offload = NULL;
    if (problem) {
        LOG_WARN("a scrape of the metrics failed", "error", problem);
        refuse(&metrics->current, problem);
    } else {
        answer(&metrics->current, output);
    }
    serve_waiting(metrics);
}

/* The two encodings take turns. */
static void
serve_waiting(struct metrics_server *metrics)
{
    bool gzip = !metrics->current.gzip;
    for (int i = 0; i < 2 && !metrics->offload; i++, gzip = !gzip) {
        if (!metrics->waiting[gzip].requests.n) {
            continue;
        }
        metrics->current = metrics->waiting[gzip];
        metrics->current.gzip = gzip;
        metrics->waiting[gzip] = (struct scrape_batch){0};
        buf_truncate(&metrics->process_text, 0);
        process_metrics_render(&metrics->process_text);
        if (metrics_are_quick(metrics->control)) {
            struct buf body = {0};
            render(metrics, &body);
            answer(&metrics->current, &body);
        } else {
            metrics->offload =
                offload_start(metrics->loop, TIME_LIMIT, render, on_rendered, metrics);
        }
    }
}

static void
on_allowed(void *metrics_, const struct httpd_request *request)
{
    struct metrics_server *metrics = metrics_;
    struct scrape_batch *batch =
        &metrics->waiting[gzip_is_accepted(httpd_header(request, "Accept-Encoding"))];
    if (batch->requests.n == MAX_WAITING) {
        status_reply(request, 503, "too many scrapes are waiting");
        return;
    }
    VEC_PUSH(&batch->requests, request);
    serve_waiting(metrics);
}

static void
on_request(void *metrics_, const struct httpd_request *request,
           struct httpd_response *response UNUSED)
{
    struct metrics_server *metrics = metrics_;
    auth_guard(metrics->auth, request, on_allowed, metrics);
}

struct metrics_server *
metrics_server_create(struct loop *loop, const struct config *config,
                      const struct httpd *webhook_server, struct auth *auth,
                      struct control *control, char **error)
{
    struct httpd_options options = {
        .host = config->metrics.address.host,
        .port = (uint16_t) config->metrics.address.port,
        .tls = true,
        .tls13_only = config->tls13_only,
        .certificate_source = webhook_server,
        .max_connections = MAX_CONNECTIONS,
    };
    struct httpd *server = httpd_create(loop, &options, error);
    if (!server) {
        return NULL;
    }
    *error = certificates_self_sign(server, "kueue-controller-manager-metrics-service", config);
    if (*error) {
        httpd_destroy(server);
        return NULL;
    }
    struct metrics_server *metrics = xmalloc(sizeof *metrics);
    *metrics =
        (struct metrics_server){.loop = loop, .server = server, .auth = auth, .control = control};
    httpd_route(server, "GET", "/metrics", on_request, metrics);
    return metrics;
}

void
metrics_server_destroy(struct metrics_server *metrics)
{
    if (metrics) {
        offload_cancel(metrics->offload);
        struct scrape_batch *open[] = {&metrics->current, &metrics->waiting[0],
                                       &metrics->waiting[1]};
        for (size_t i = 0; i < ARRAY_SIZE(open); i++) {
            refuse(open[i], "Usher is stopping");
        }
        httpd_destroy(metrics->server);
        buf_destroy(&metrics->process_text);
        free(metrics);
    }
}
