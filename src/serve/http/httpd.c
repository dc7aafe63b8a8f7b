#include "httpd.h"

#include <gnutls/abstract.h>
#include <gnutls/gnutls.h>
#include <microhttpd.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "connection_slots.h"
#include "listener.h"

/* From a request's first line to the end of its body.  The API server's timeout is the same. */
#define REQUEST_TIME (10 * USEC_SECOND)

/* A list of 50,000 workloads takes tens of megabytes, which stay until its client has read them. */
#define MAX_UNSENT_SIZE ((size_t) 256 << 20)
#define SMALL_REPLY_SIZE ((size_t) 1 << 20)

/* Bodies above SMALL_BODY_SIZE share a budget of LARGE_BODIES times the limit for one. */
#define SMALL_BODY_SIZE ((size_t) 64 * 1024)
#define LARGE_BODIES 8

/* libmicrohttpd gives each connection one block for its headers, at 64 bytes a header beyond
 * the text.  It clears the whole block after a request, which makes all of it resident until the
 * connection closes.  So only a few connections with a large block are kept between requests. */
#define SMALL_HEADERS_SIZE ((intptr_t) 32 * 1024)
#define LARGE_HEADERS_SIZE ((intptr_t) 512 * 1024)
#define MAX_LARGE_KEPT 8

#define TLS13 "NORMAL:-VERS-ALL:+VERS-TLS1.3"
#define TLS12_AND_13 TLS13 ":+VERS-TLS1.2"

struct httpd_route {
    char *method, *path;
    httpd_handler_fn *handler;
    void *aux;
};

/* A certificate and key, which must outlive every TLS session that uses them. */
struct tls_credentials {
    gnutls_certificate_credentials_t tls;
    unsigned references;
};

struct connection {
    struct connection_slot slot;
    struct tls_credentials *credentials;
};

enum stage {
    STAGE_RECEIVING,
    STAGE_DEFERRED,  /* Deferred by a handler that has not returned yet. */
    STAGE_SUSPENDED, /* The connection is suspended until httpd_reply(). */
    STAGE_ANSWERED,
};

/* A request, from its headers until its response is sent. */
struct exchange {
    struct httpd_request request;
    struct httpd_response response;
    struct httpd *server;
    struct MHD_Connection *mhd;
    enum stage stage;
    size_t unsent_size; /* Its part of the server's. */
    struct buf body;
    unsigned refusal; /* An HTTP status.  Once set, the rest of the body is discarded. */
};

struct httpd {
    struct loop *loop;
    struct MHD_Daemon *daemon;
    int epoll_fd;
    struct timer timer;
    uint16_t port;
    VEC(struct httpd_route) routes;
    struct tls_credentials *credentials;
    const struct httpd *certificate_source; /* This server, unless the options name another. */
    bool asks_for_certificates, large_headers;
    bool draining;

    struct connection_slots slots;
    usec_t request_time;
    unsigned n_exchanges;
    size_t buffered_size, max_body_size;
    size_t unsent_size, max_unsent_size; /* Of large JSON replies. */
};

static void
credentials_unref(struct tls_credentials *credentials)
{
    if (credentials && !--credentials->references) {
        gnutls_certificate_free_credentials(credentials->tls);
        free(credentials);
    }
}

/* libmicrohttpd insists on a certificate or a callback.  Only a session that was opened before the
 * first certificate gets here: the others are given credentials of their own. */
static int
no_certificate(gnutls_session_t session UNUSED, const gnutls_datum_t *authorities UNUSED,
               int n_authorities UNUSED, const gnutls_pk_algorithm_t *algorithms UNUSED,
               int n_algorithms UNUSED, gnutls_pcert_st **chain UNUSED, unsigned *length UNUSED,
               gnutls_privkey_t *key UNUSED)
{
    return -1;
}

static gnutls_session_t
session_of(struct MHD_Connection *mhd)
{
    return MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_GNUTLS_SESSION)->tls_session;
}

static struct connection *
connection_create(struct httpd *server, struct MHD_Connection *mhd)
{
    struct connection *connection = xcalloc(1, sizeof *connection);
    slot_open(&connection->slot, &server->slots,
              MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd);
    struct tls_credentials *shared = server->certificate_source->credentials;
    connection->credentials = shared ? shared : server->credentials;
    if (connection->credentials) {
        connection->credentials->references++;
        gnutls_credentials_set(session_of(mhd), GNUTLS_CRD_CERTIFICATE,
                               connection->credentials->tls);
        if (server->asks_for_certificates) {
            gnutls_certificate_server_set_request(session_of(mhd), GNUTLS_CERT_REQUEST);
        }
    }
    return connection;
}

static void
connection_destroy(struct connection *connection)
{
    slot_close(&connection->slot);
    credentials_unref(connection->credentials);
    free(connection);
}

static struct connection_slot *
slot_of(struct MHD_Connection *mhd)
{
    struct connection *connection =
        MHD_get_connection_info(mhd, MHD_CONNECTION_INFO_SOCKET_CONTEXT)->socket_context;
    return &connection->slot;
}

static void
on_connection(void *server, struct MHD_Connection *mhd, void **connection,
              enum MHD_ConnectionNotificationCode code)
{
    if (code == MHD_CONNECTION_NOTIFY_STARTED) {
        *connection = connection_create(server, mhd);
    } else {
        connection_destroy(*connection);
    }
}

static void
upload_discard(struct httpd *server, struct exchange *exchange)
{
    server->buffered_size -= exchange->body.length;
    buf_destroy(&exchange->body);
}

static void
upload_add(struct httpd *server, struct exchange *exchange, const char *bytes, size_t size)
{
    size_t total = exchange->body.length + size;
    if (exchange->refusal) {
        return;
    }
    if (total > server->max_body_size) {
        exchange->refusal = MHD_HTTP_CONTENT_TOO_LARGE;
        upload_discard(server, exchange);
    } else if (total > SMALL_BODY_SIZE &&
               server->buffered_size + size > LARGE_BODIES * server->max_body_size) {
        exchange->refusal = MHD_HTTP_SERVICE_UNAVAILABLE;
        upload_discard(server, exchange);
    } else {
        buf_add(&exchange->body, bytes, size);
        server->buffered_size += size;
    }
}

static void
response_destroy(struct httpd_response *response)
{
    buf_destroy(&response->body);
    VEC_FOR_EACH (header, &response->headers) {
        free(header->value);
    }
    VEC_DESTROY(&response->headers);
}

static void *
on_request_line(void *server_, const char *target UNUSED, struct MHD_Connection *mhd)
{
    const struct httpd *server = server_;
    slot_set_timeout(slot_of(mhd), server->request_time);
    return NULL;
}

static void
on_request_end(void *server, struct MHD_Connection *mhd, void **state,
               enum MHD_RequestTerminationCode code UNUSED)
{
    slot_set_timeout(slot_of(mhd), SLOT_IDLE_TIME);
    struct exchange *exchange = *state;
    if (exchange) {
        upload_discard(server, exchange);
        response_destroy(&exchange->response);
        exchange->server->unsent_size -= exchange->unsent_size;
        exchange->server->n_exchanges--;
        free(exchange);
        *state = NULL;
    }
}

static enum MHD_Result
send_response(const struct httpd *server, struct MHD_Connection *mhd,
              struct httpd_response *response)
{
    slot_set_timeout(slot_of(mhd), SLOT_IDLE_TIME); /* The client's time to read the response. */
    if (server->draining ||
        (server->large_headers && slots_count(&server->slots) > MAX_LARGE_KEPT)) {
        httpd_add_header(response, "Connection", "close");
    }
    size_t size = response->body.length;
    char *body = buf_steal(&response->body);
    struct MHD_Response *reply = MHD_create_response_from_buffer(size, body, MHD_RESPMEM_MUST_FREE);
    if (!reply) {
        free(body);
        return MHD_NO;
    }
    MHD_add_response_header(reply, "Content-Type",
                            str_or(response->content_type, "text/plain; charset=utf-8"));
    MHD_add_response_header(reply, "X-Content-Type-Options", "nosniff");
    VEC_FOR_EACH (header, &response->headers) {
        MHD_add_response_header(reply, header->name, header->value);
    }
    enum MHD_Result result = MHD_queue_response(mhd, response->status, reply);
    MHD_destroy_response(reply);
    return result;
}

static enum MHD_Result
send_refusal(const struct httpd *server, struct MHD_Connection *mhd, unsigned status)
{
    struct httpd_response response = {.status = status};
    buf_printf(&response.body, "%s\n", MHD_get_reason_phrase_for(status));
    return send_response(server, mhd, &response);
}

static bool
route_has_path(const struct httpd_route *route, const char *path)
{
    size_t fixed = strcspn(route->path, "*");
    return !strncmp(route->path, path, fixed) && (route->path[fixed] || !path[fixed]);
}

static enum MHD_Result
handle(struct exchange *exchange, const struct httpd_route *route)
{
    struct httpd_response response = {.status = MHD_HTTP_OK};
    route->handler(route->aux, &exchange->request, &response);
    slot_mark_used(slot_of(exchange->mhd));
    if (exchange->stage == STAGE_RECEIVING) {
        exchange->response = response;
    } else {
        response_destroy(&response);
    }
    if (exchange->stage == STAGE_DEFERRED) {
        exchange->stage = STAGE_SUSPENDED;
        slot_set_timeout(slot_of(exchange->mhd), USEC_NEVER);
        MHD_suspend_connection(exchange->mhd);
        return MHD_YES;
    }
    return send_response(exchange->server, exchange->mhd, &exchange->response);
}

static enum MHD_Result
dispatch(struct exchange *exchange, const char *method)
{
    unsigned refusal = MHD_HTTP_NOT_FOUND;
    VEC_FOR_EACH (route, &exchange->server->routes) {
        if (!route_has_path(route, exchange->request.path)) {
            continue;
        }
        if (str_equal(route->method, str_equal(method, "HEAD") ? "GET" : method)) {
            return handle(exchange, route);
        }
        refusal = MHD_HTTP_METHOD_NOT_ALLOWED;
    }
    return send_refusal(exchange->server, exchange->mhd, refusal);
}

static bool
content_length_exceeds_limit(const struct httpd *server, struct MHD_Connection *mhd)
{
    int64_t size;
    return str_to_int64(MHD_lookup_connection_value(mhd, MHD_HEADER_KIND, "Content-Length"),
                        &size) &&
           (uint64_t) size > server->max_body_size;
}

/* libmicrohttpd calls this after the headers, for each piece of the body, at its end, and on
 * resuming.  Replying in the first call closes the connection; replying mid-body is not
 * possible. */
static enum MHD_Result
on_request(void *server, struct MHD_Connection *mhd, const char *path, const char *method,
           const char *version UNUSED, const char *piece, size_t *piece_size, void **state)
{
    struct exchange *exchange = *state;
    if (!exchange) {
        if (content_length_exceeds_limit(server, mhd)) {
            return send_refusal(server, mhd, MHD_HTTP_CONTENT_TOO_LARGE);
        }
        exchange = xmalloc(sizeof *exchange);
        *exchange = (struct exchange){.server = server, .mhd = mhd};
        exchange->server->n_exchanges++;
        *state = exchange;
        return MHD_YES;
    }
    if (*piece_size) {
        upload_add(server, exchange, piece, *piece_size);
        *piece_size = 0;
        return MHD_YES;
    }
    if (exchange->refusal) {
        return send_refusal(server, mhd, exchange->refusal);
    }
    if (exchange->stage == STAGE_ANSWERED) {
        return send_response(exchange->server, exchange->mhd, &exchange->response);
    }
    exchange->request =
        (struct httpd_request){path, buf_string(&exchange->body), exchange->body.length};
    return dispatch(exchange, method);
}

static void
run(struct httpd *server)
{
    MHD_run(server->daemon);
    MHD_UNSIGNED_LONG_LONG ms;
    bool has_deadline = MHD_get_timeout(server->daemon, &ms) == MHD_YES;
    timer_start(server->loop, &server->timer, has_deadline ? (usec_t) ms * USEC_MS : USEC_NEVER);
}

static void
on_ready(void *server, int fd UNUSED, uint32_t events UNUSED)
{
    run(server);
}

static void
on_timer(struct timer *timer)
{
    run(CONTAINER_OF(timer, struct httpd, timer));
}

struct httpd *
httpd_create(struct loop *loop, const struct httpd_options *options, char **error)
{
    int fd = listener_open(options->host, options->port, error);
    if (fd < 0) {
        return NULL;
    }

    struct httpd *server = xmalloc(sizeof *server);
    *server = (struct httpd){
        .loop = loop,
        .timer.fire = on_timer,
        .port = listener_port(fd),
        .certificate_source = options->certificate_source ? options->certificate_source : server,
        .asks_for_certificates = options->asks_for_certificates,
        .large_headers = options->large_headers,
        .request_time = options->request_time ? options->request_time : REQUEST_TIME,
        .max_body_size = options->max_body_size,
        .max_unsent_size = options->max_unsent_size ? options->max_unsent_size : MAX_UNSENT_SIZE,
    };
    slots_init(&server->slots, loop, options->max_connections);

    struct MHD_OptionItem settings[] = {
        {MHD_OPTION_LISTEN_SOCKET, fd, NULL},
        /* The margin is for evicted connections that are still closing. */
        {MHD_OPTION_CONNECTION_LIMIT, (intptr_t) options->max_connections + 32, NULL},
        {MHD_OPTION_CONNECTION_MEMORY_LIMIT,
         options->large_headers ? LARGE_HEADERS_SIZE : SMALL_HEADERS_SIZE, NULL},
        {MHD_OPTION_URI_LOG_CALLBACK, (intptr_t) on_request_line, server},
        {MHD_OPTION_NOTIFY_CONNECTION, (intptr_t) on_connection, server},
        {MHD_OPTION_NOTIFY_COMPLETED, (intptr_t) on_request_end, server},
        /* The rest is for TLS only. */
        {options->tls ? MHD_OPTION_HTTPS_PRIORITIES : MHD_OPTION_END, 0,
         options->tls13_only ? TLS13 : TLS12_AND_13},
        {MHD_OPTION_HTTPS_CERT_CALLBACK, 0, no_certificate},
        {MHD_OPTION_END, 0, NULL},
    };
    unsigned flags = MHD_USE_EPOLL | MHD_ALLOW_SUSPEND_RESUME | (options->tls ? MHD_USE_TLS : 0);
    server->daemon = MHD_start_daemon(flags, 0, NULL, NULL, on_request, server, MHD_OPTION_ARRAY,
                                      settings, MHD_OPTION_END);
    if (!server->daemon) {
        *error = xasprintf("cannot start a server on port %u", server->port);
        close(fd);
        free(server);
        return NULL;
    }
    server->epoll_fd = MHD_get_daemon_info(server->daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd;
    loop_watch(loop, server->epoll_fd, EPOLLIN, on_ready, server);
    return server;
}

void
httpd_destroy(struct httpd *server)
{
    if (!server) {
        return;
    }
    loop_forget(server->loop, server->epoll_fd);
    timer_cancel(server->loop, &server->timer);
    MHD_stop_daemon(server->daemon);
    credentials_unref(server->credentials);
    VEC_FOR_EACH (route, &server->routes) {
        free(route->method);
        free(route->path);
    }
    VEC_DESTROY(&server->routes);
    free(server);
}

uint16_t
httpd_port(const struct httpd *server)
{
    return server->port;
}

void
httpd_drain(struct httpd *server)
{
    server->draining = true;
}

bool
httpd_is_busy(const struct httpd *server)
{
    return server->n_exchanges > 0;
}

void
httpd_route(struct httpd *server, const char *method, const char *path, httpd_handler_fn *handler,
            void *aux)
{
    VEC_PUSH(&server->routes, (struct httpd_route){xstrdup(method), xstrdup(path), handler, aux});
}

static struct exchange *
exchange_of(const struct httpd_request *request)
{
    return CONTAINER_OF(request, struct exchange, request);
}

const char *
httpd_header(const struct httpd_request *request, const char *name)
{
    return MHD_lookup_connection_value(exchange_of(request)->mhd, MHD_HEADER_KIND, name);
}

struct pair_visitor {
    httpd_visit_fn *visit;
    void *aux;
};

static enum MHD_Result
visit_pair(void *visitor_, enum MHD_ValueKind kind UNUSED, const char *key, const char *value)
{
    const struct pair_visitor *visitor = visitor_;
    visitor->visit(visitor->aux, key, str_or(value, ""));
    return MHD_YES;
}

void
httpd_visit_headers(const struct httpd_request *request, httpd_visit_fn *visit, void *aux)
{
    MHD_get_connection_values(exchange_of(request)->mhd, MHD_HEADER_KIND, visit_pair,
                              &(struct pair_visitor){visit, aux});
}

void
httpd_visit_query(const struct httpd_request *request, httpd_visit_fn *visit, void *aux)
{
    MHD_get_connection_values(exchange_of(request)->mhd, MHD_GET_ARGUMENT_KIND, visit_pair,
                              &(struct pair_visitor){visit, aux});
}

struct gnutls_session_int *
httpd_tls_session(const struct httpd_request *request)
{
    return session_of(exchange_of(request)->mhd);
}

void
httpd_add_header(struct httpd_response *response, const char *name, const char *value)
{
    VEC_PUSH(&response->headers, (struct httpd_field){name, xstrdup(value)});
}

void
httpd_defer(const struct httpd_request *request)
{
    struct exchange *exchange = exchange_of(request);
    if (exchange->stage == STAGE_RECEIVING) {
        exchange->stage = STAGE_DEFERRED;
    }
}

void
httpd_reply(const struct httpd_request *request, struct httpd_response *response)
{
    struct exchange *exchange = exchange_of(request);
    if (exchange->stage == STAGE_SUSPENDED) {
        MHD_resume_connection(exchange->mhd);
        timer_start(exchange->server->loop, &exchange->server->timer, 0);
    }
    exchange->stage = STAGE_ANSWERED;
    exchange->response = *response;
    *response = (struct httpd_response){0};
}

void
httpd_reply_json(const struct httpd_request *request, struct buf *json)
{
    struct httpd_response response = {200, "application/json", .body = *json};
    *json = (struct buf){0};

    struct exchange *exchange = exchange_of(request);
    struct httpd *server = exchange->server;
    size_t size = response.body.length > SMALL_REPLY_SIZE ? response.body.length : 0;
    if (size && server->unsent_size && server->unsent_size + size > server->max_unsent_size) {
        response_destroy(&response);
        response = (struct httpd_response){.status = MHD_HTTP_TOO_MANY_REQUESTS};
        buf_add_string(&response.body, "too many long lists are being read; try again in a moment");
    } else {
        exchange->unsent_size = size;
        server->unsent_size += size;
    }
    httpd_add_header(&response, "Cache-Control", "no-store");
    httpd_reply(request, &response);
}

static gnutls_datum_t
datum_of(const char *text)
{
    return (gnutls_datum_t){(unsigned char *) text, (unsigned) strlen(text)};
}

char *
httpd_set_certificate(struct httpd *server, const char *chain, const char *key)
{
    gnutls_certificate_credentials_t tls;
    int result = gnutls_certificate_allocate_credentials(&tls);
    if (result < 0) {
        return xstrdup(gnutls_strerror(result));
    }
    gnutls_datum_t chain_datum = datum_of(chain), key_datum = datum_of(key);
    result =
        gnutls_certificate_set_x509_key_mem(tls, &chain_datum, &key_datum, GNUTLS_X509_FMT_PEM);
    if (result < 0) {
        gnutls_certificate_free_credentials(tls);
        return xstrdup(gnutls_strerror(result));
    }

    credentials_unref(server->credentials);
    server->credentials = xmalloc(sizeof *server->credentials);
    *server->credentials = (struct tls_credentials){tls, 1};
    return NULL;
}
