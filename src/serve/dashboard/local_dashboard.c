#include "usher/serve/local_dashboard.h"

#include <errno.h>
#include <openssl/crypto.h>
#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

#include "pages.h"
#include "serve/http/status_reply.h"

#define LOOPBACK "127.0.0.1"
#define SECRET_SIZE 16
#define MAX_CONNECTIONS 64

struct local_dashboard {
    struct kube_client *client;
    struct httpd *server;
    struct buf prefix; /* "/SECRET/". */
    char *url;
    struct list relays;
};

/* A request for a view that has been passed on to the API server and awaits its reply. */
struct relayed_request {
    struct list link;
    struct kube_writer writer;
    const struct httpd_request *request;
    struct buf path;
};

static void
relay_destroy(struct relayed_request *relay)
{
    list_remove(&relay->link);
    buf_destroy(&relay->path);
    free(relay);
}

static bool
relay_compose(struct kube_writer *writer, struct kube_request *request)
{
    request->verb = KUBE_GET;
    buf_add_string(&request->path, CONTAINER_OF(writer, struct relayed_request, writer)->path.data);
    return true;
}

static void
relay_finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct relayed_request *relay = CONTAINER_OF(writer, struct relayed_request, writer);
    if (reply->outcome == KUBE_OK) {
        struct buf text = {0};
        json_print(reply->body, &text);
        httpd_reply_json(relay->request, &text);
    } else if (reply->status == 404 && !json_string(reply->body, "message")) {
        /* A view's own 404 has a JSON message.  The API server's 404 for an unknown group has
         * none. */
        status_reply(relay->request, 503, "this cluster does not serve Usher's visibility API");
    } else {
        unsigned status = reply->status >= 400 ? (unsigned) reply->status : 503;
        status_reply(relay->request, status, "%s", reply->message);
    }
    relay_destroy(relay);
}

static void
add_parameter(void *path, const char *key, const char *value)
{
    kube_query(path, key, value);
}

/* Takes 'path'. */
static void
relay_start(struct local_dashboard *dashboard, const struct httpd_request *request, struct buf path)
{
    static const struct kube_writer_ops ops = {.compose = relay_compose, .finish = relay_finish};
    struct relayed_request *relay = xmalloc(sizeof *relay);
    *relay = (struct relayed_request){.writer.ops = &ops, .request = request, .path = path};
    httpd_visit_query(request, add_parameter, &relay->path);
    list_append(&dashboard->relays, &relay->link);
    httpd_defer(request);
    kube_writer_queue(dashboard->client, &relay->writer, KUBE_URGENT);
}

/* Any port in 'host' is accepted, so that the dashboard can be reached through "ssh -L". */
static bool
is_loopback(const char *host)
{
    const char *colon = strrchr(host, ':');
    int64_t port;
    char *name = colon && str_to_int64(colon + 1, &port) ? xstrndup(host, (size_t) (colon - host))
                                                         : xstrdup(host);
    bool found =
        str_equal(name, LOOPBACK) || str_equal(name, "localhost") || str_equal(name, "[::1]");
    free(name);
    return found;
}

static bool
has_secret(const struct local_dashboard *dashboard, const char *path)
{
    const struct buf *prefix = &dashboard->prefix;
    return strlen(path) >= prefix->length && !CRYPTO_memcmp(path, prefix->data, prefix->length);
}

static void
answer(void *dashboard_, const struct httpd_request *request, struct httpd_response *response)
{
    struct local_dashboard *dashboard = dashboard_;
    if (!is_loopback(str_or(httpd_header(request, "Host"), "")) ||
        !has_secret(dashboard, request->path)) {
        response->status = 403;
        buf_add_string(&response->body, "Open the whole address that the dashboard printed when it "
                                        "started. It is new each time.\n");
        return;
    }
    const char *address = request->path + dashboard->prefix.length;
    struct buf path = {0};
    if (pages_view_path(address, &path)) {
        relay_start(dashboard, request, path);
    } else {
        pages_reply(request, address);
    }
}

struct local_dashboard *
local_dashboard_create(struct kube_client *client, uint16_t port, char **error)
{
    unsigned char secret[SECRET_SIZE];
    if (getentropy(secret, sizeof secret)) {
        *error = xasprintf("cannot make a secret for the address: %s", strerror(errno));
        return NULL;
    }
    struct httpd_options options = {
        .host = LOOPBACK,
        .port = port,
        .max_connections = MAX_CONNECTIONS,
    };
    struct httpd *server = httpd_create(kube_client_loop(client), &options, error);
    if (!server) {
        return NULL;
    }

    struct local_dashboard *dashboard = xmalloc(sizeof *dashboard);
    *dashboard = (struct local_dashboard){.client = client, .server = server};
    list_init(&dashboard->relays);
    buf_add_char(&dashboard->prefix, '/');
    for (size_t i = 0; i < sizeof secret; i++) {
        buf_printf(&dashboard->prefix, "%02x", secret[i]);
    }
    buf_add_char(&dashboard->prefix, '/');
    dashboard->url =
        xasprintf("http://" LOOPBACK ":%u%s", httpd_port(server), dashboard->prefix.data);
    httpd_route(server, "GET", "*", answer, dashboard);
    return dashboard;
}

void
local_dashboard_destroy(struct local_dashboard *dashboard)
{
    if (!dashboard) {
        return;
    }
    LIST_FOR_EACH (link, &dashboard->relays) {
        struct relayed_request *relay = CONTAINER_OF(link, struct relayed_request, link);
        kube_writer_cancel(dashboard->client, &relay->writer);
        status_reply(relay->request, 503, "the dashboard is stopping");
        relay_destroy(relay);
    }
    httpd_destroy(dashboard->server);
    buf_destroy(&dashboard->prefix);
    free(dashboard->url);
    free(dashboard);
}

const char *
local_dashboard_url(const struct local_dashboard *dashboard)
{
    return dashboard->url;
}
