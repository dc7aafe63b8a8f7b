/* sockets.h: libcurl's sockets on the loop, also while their connections are idle.
 *
 * libcurl 7.88 takes an unread TLS close_notify for a sign of life.  A write sent on such a
 * connection would look as if its reply had been lost, although the server never read it. */
#pragma once

#include <curl/curl.h>

#include "usher/base/loop.h"
#include "usher/base/vec.h"

/* Zero it, and set the members above the gap.  It outlives the multi handle. */
struct sockets {
    struct loop *loop;
    loop_ready_fn *ready; /* For a socket that libcurl waits on. */
    void *aux;

    VEC(bool) is_connection; /* By descriptor.  The resolver has sockets too. */
};

void sockets_destroy(struct sockets *sockets);

/* Call these on the multi handle and on each easy one. */
void sockets_serve_multi(struct sockets *sockets, CURLM *multi);
void sockets_serve_easy(struct sockets *sockets, CURL *easy);
