/* httpd.h: an HTTP or HTTPS server that runs on the event loop.
 *
 * Handlers see whole requests and answer at once or later.  No client can starve the others: bodies
 * are limited singly and in total, a request has a deadline, and a new connection to a full server
 * replaces an old one (connection_slots.h). */
#pragma once

#include "usher/base/buf.h"
#include "usher/base/loop.h"
#include "usher/base/vec.h"

struct httpd;

struct httpd_options {
    const char *host; /* NULL or "" for every address, IPv4 and IPv6. */
    uint16_t port;    /* 0 for any free one. */
    bool tls;         /* Version 1.2 or later.  Handshakes fail until there is a certificate. */
    bool tls13_only;
    bool asks_for_certificates; /* Clients' certificates; neither required nor checked. */
    const struct httpd *certificate_source; /* If it has a certificate, that is served. */
    /* For callers whose groups come in headers or a token: a request's headers may take 512 KiB
     * in place of 32 KiB.  Beyond that it gets 431. */
    bool large_headers;
    size_t max_body_size;
    unsigned max_connections;
    usec_t request_time; /* The time limit for receiving a request. 0 for 10 s. */

    /* A JSON reply above 1 MiB becomes a 429 if, with those that clients have yet to read, it would
     * exceed this.  0 for 256 MiB. */
    size_t max_unsent_size;
};

struct httpd_request {
    const char *path; /* Decoded, without the query. */
    const char *body; /* Never NULL. */
    size_t body_size;
};

struct httpd_field {
    const char *name;
    char *value;
};

/* A handler's response starts with status 200, plain text and an empty body. */
struct httpd_response {
    unsigned status;
    const char *content_type; /* A constant. */
    VEC(struct httpd_field) headers;
    struct buf body;
};

typedef void httpd_handler_fn(void *aux, const struct httpd_request *request,
                              struct httpd_response *response);

/* Starts to listen.  On failure returns NULL and a message that the caller frees. */
struct httpd *httpd_create(struct loop *loop, const struct httpd_options *options, char **error);
/* Every deferred request must have had its reply. */
void httpd_destroy(struct httpd *server);

uint16_t httpd_port(const struct httpd *server);

/* From now on each response closes its connection, so that clients move elsewhere
 * without losing a request. */
void httpd_drain(struct httpd *server);
/* Whether a request is being received or answered. */
bool httpd_is_busy(const struct httpd *server);

/* Sends requests for 'path' to 'handler'.  A final "*" in the path matches any rest.  The first
 * route that matches wins, and "GET" serves HEAD too. */
void httpd_route(struct httpd *server, const char *method, const char *path,
                 httpd_handler_fn *handler, void *aux);

/* The header's first value, or NULL. */
const char *httpd_header(const struct httpd_request *request, const char *name);

/* A query's keys and values are visited decoded. */
typedef void httpd_visit_fn(void *aux, const char *key, const char *value);
void httpd_visit_headers(const struct httpd_request *request, httpd_visit_fn *visit, void *aux);
void httpd_visit_query(const struct httpd_request *request, httpd_visit_fn *visit, void *aux);

/* Only for a server with TLS. */
struct gnutls_session_int *httpd_tls_session(const struct httpd_request *request);

/* 'name' is a constant, and 'value' is copied.  A value with a line break is left out. */
void httpd_add_header(struct httpd_response *response, const char *name, const char *value);

/* A handler calls this to reply later; its own response is then ignored.  The request stays valid,
 * even if its client leaves, until the one call to httpd_reply(), which may come before the handler
 * returns and takes the contents of 'response'.  Nothing times out meanwhile. */
void httpd_defer(const struct httpd_request *request);
void httpd_reply(const struct httpd_request *request, struct httpd_response *response);

/* Calls httpd_reply() with status 200 and 'json', uncached, and leaves 'json' empty. */
void httpd_reply_json(const struct httpd_request *request, struct buf *json);

/* Gives new connections this certificate chain and key, both PEM; open ones are left alone.
 * Returns NULL, or a message that the caller frees, and then keeps the certificate that it had. */
char *httpd_set_certificate(struct httpd *server, const char *chain, const char *key) MUST_USE;
