/* metrics_server.h: /metrics, over TLS, for callers whom the cluster allows to get that path.
 *
 * A large scrape is rendered and compressed in a child process.  One child runs at a time, and the
 * scrapes that arrive meanwhile share the next child's output. */
#pragma once

#include "serve/http/auth.h"
#include "usher/control/control.h"

struct metrics_server;

/* Serves the certificate of 'webhook_server', or a self-signed one while that is NULL or has none.
 * On failure returns NULL and a message that the caller frees. */
struct metrics_server *metrics_server_create(struct loop *loop, const struct config *config,
                                             const struct httpd *webhook_server, struct auth *auth,
                                             struct control *control, char **error);

/* Call this after auth_destroy(), which replies to requests that this server has open. */
void metrics_server_destroy(struct metrics_server *metrics);
