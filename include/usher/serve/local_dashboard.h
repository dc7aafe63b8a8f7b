/* local_dashboard.h: the dashboard on loopback, for one user, with that user's credentials.
 *
 * It passes on GET requests for views, and nothing else.  A secret in its address keeps out the
 * machine's other users, and a check of Host keeps out web sites that resolve to loopback. */
#pragma once

#include "usher/kube/client.h"

struct local_dashboard;

/* 'client' outlives it, and 'port' is 0 for any free one.  On failure returns NULL and a message
 * that the caller frees. */
struct local_dashboard *local_dashboard_create(struct kube_client *client, uint16_t port,
                                               char **error);
void local_dashboard_destroy(struct local_dashboard *dashboard);

/* The address to open, which includes the secret. */
const char *local_dashboard_url(const struct local_dashboard *dashboard);
