/* serve.h: what the daemon answers over HTTP: health probes, admission webhooks and views. */
#pragma once

#include "usher/control/control.h"

struct serve;

/* Starts listening.  The arguments outlive it.  On failure, as when a port is taken, returns NULL
 * and a message that the caller frees. */
struct serve *serve_create(struct kube_client *client, const struct config *config,
                           struct control *control, char **error);
void serve_destroy(struct serve *serve);

/* Call this before exiting.  The replica goes on answering, but reports that it is not ready, and
 * closes webhook connections after each reply, so that the API server moves to another replica. */
void serve_drain(struct serve *serve);
/* Whether a webhook call is under way. */
bool serve_is_busy(const struct serve *serve);
