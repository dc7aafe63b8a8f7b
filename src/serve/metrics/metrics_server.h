/* metrics_server.h: /metrics, over TLS, for callers whom the cluster allows to get that path.
 *
 * A large scrape is rendered and compressed on a copy of the process.  There is one such copy at a
 * time, and the scrapes that wait for it share the next. */
#pragma once

#include "serve/http/auth.h"
#include "usher/control/control.h"

struct metrics_server;

/* It shows the certificate of 'webhook_server', which may be NULL, and one of its own until that
 * has any.  On failure returns NULL and a message that the caller frees. */
struct metrics_server *metrics_server_create(struct loop *loop, const struct config *config,
                                             const struct httpd *webhook_server, struct auth *auth,
                                             struct control *control, char **error);

/* After auth_destroy(). */
void metrics_server_destroy(struct metrics_server *metrics);
