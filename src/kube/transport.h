/* transport.h: sets libcurl up to reach the API server: its address, the proxy and TLS. */
#pragma once

#include <curl/curl.h>

#include "access.h"

struct transport {
    char *url;                     /* What paths are appended to. */
    char *proxy;                   /* "" for none. */
    struct curl_slist *connect_to; /* The real address, if 'url' has another name for TLS. */
    char *host;                    /* In that case the real Host header, else NULL. */
    char *roots;                   /* The system's CAs in PEM, or NULL if they are not needed. */
    bool may_authenticate;         /* Whether a token can be sent: over TLS or loopback. */
};

/* Returns NULL or a message that the caller frees.  Either way the caller destroys 'transport'. */
char *transport_init(struct transport *transport, const struct access *access) MUST_USE;
void transport_destroy(struct transport *transport);

/* A handle with every option that is the same for all requests.  'transport' outlives it. */
CURL *transport_new_handle(const struct transport *transport, const struct access *access);
