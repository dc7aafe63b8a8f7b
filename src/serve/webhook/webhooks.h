/* webhooks.h: the admission and conversion webhooks, at Kueue's paths. */
#pragma once

#include "serve/http/auth.h"
#include "usher/control/control.h"

struct webhooks;

/* Adds the routes to 'server', which is destroyed just after them.  'auth' is destroyed before
 * them. */
struct webhooks *webhooks_create(struct kube_client *client, struct httpd *server,
                                 const struct config *config, const struct control *control,
                                 struct auth *auth);
void webhooks_destroy(struct webhooks *webhooks);
