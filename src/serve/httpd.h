/* httpd.h: an HTTP or HTTPS server that runs on the event loop.
 *
 * Handlers see whole requests and answer at once.  No client can starve the others: bodies are
 * limited one by one and in total, and when connections run out, the one that has gone longest
 * without completing a request is closed. */
#ifndef USHER_SERVE_HTTPD_H
#define USHER_SERVE_HTTPD_H

#include "usher/base/buf.h"
#include "usher/base/loop.h"

struct httpd;

struct httpd_options {
    const char *host; /* NULL or "" for every address, IPv4 and IPv6. */
    uint16_t port;    /* 0 for any free one. */
    bool tls;         /* Version 1.2 or later.  Handshakes fail until there is a certificate. */
    bool tls13_only;
    size_t max_body_size;
    unsigned max_connections;
};

struct httpd_request {
    const char *path; /* Decoded, without the query. */
    const char *body; /* Never NULL. */
    size_t body_size;
};

/* A handler finds the status 200, plain text and an empty body. */
struct httpd_response {
    unsigned status;
    const char *content_type;
    struct buf body;
};

typedef void httpd_handler_fn(void *aux, const struct httpd_request *request,
                              struct httpd_response *response);

/* Starts to listen.  On failure returns NULL and a message that the caller frees. */
struct httpd *httpd_create(struct loop *loop, const struct httpd_options *options, char **error);
void httpd_destroy(struct httpd *server);

uint16_t httpd_port(const struct httpd *server);

/* Sends requests for 'path' to 'handler'.  A final "*" in the path matches any rest.  The first
 * route that matches wins, and "GET" serves HEAD too. */
void httpd_route(struct httpd *server, const char *method, const char *path,
                 httpd_handler_fn *handler, void *aux);

/* Gives new connections this certificate chain and key, both PEM; open ones are left alone.
 * Returns NULL, or a message that the caller frees, and then keeps the certificate that it had. */
char *httpd_set_certificate(struct httpd *server, const char *chain, const char *key) MUST_USE;

#endif
