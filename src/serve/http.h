/* http.h: an HTTP or HTTPS server that runs on the event loop.
 *
 * Handlers see whole requests and answer at once.  No client can starve the others: bodies are
 * limited one by one and in total, and when connections run out, the one that has gone longest
 * without completing a request is closed. */
#ifndef USHER_SERVE_HTTP_H
#define USHER_SERVE_HTTP_H

#include "usher/base/buf.h"
#include "usher/base/loop.h"

struct http_server;

struct http_options {
    const char *host; /* NULL or "" for every address, IPv4 and IPv6. */
    uint16_t port;    /* 0 for any free one. */
    bool tls;         /* Version 1.2 or later.  Handshakes fail until there is a certificate. */
    bool tls13_only;
    size_t max_body_size;
    unsigned max_connections;
};

struct http_request {
    const char *path; /* Decoded, without the query. */
    const char *body; /* Never NULL. */
    size_t body_size;
};

/* A handler finds the status 200, plain text and an empty body. */
struct http_response {
    unsigned status;
    const char *content_type;
    struct buf body;
};

typedef void http_handler_fn(void *aux, const struct http_request *request,
                             struct http_response *response);

/* Starts to listen.  On failure returns NULL and a message that the caller frees. */
struct http_server *http_server_create(struct loop *loop, const struct http_options *options,
                                       char **error);
void http_server_destroy(struct http_server *server);

uint16_t http_server_port(const struct http_server *server);

/* Sends requests for 'path' to 'handler'.  A final "*" in the path matches any rest.  The first
 * route that matches wins, and "GET" serves HEAD too. */
void http_server_route(struct http_server *server, const char *method, const char *path,
                       http_handler_fn *handler, void *aux);

/* Gives new connections this certificate chain and key, both PEM; open ones are left alone.
 * Returns NULL, or a message that the caller frees, and then keeps the certificate that it had. */
char *http_server_set_certificate(struct http_server *server, const char *chain, const char *key)
    MUST_USE;

#endif
