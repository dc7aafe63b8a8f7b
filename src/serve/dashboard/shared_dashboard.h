/* shared_dashboard.h: the dashboard for everyone who brings a Kubernetes bearer token.
 *
 * Each caller sees what the API server would show them through the visibility API.  There are no
 * cookies and no sessions: signing in is the job of a proxy in front. */
#pragma once

#include "serve/visibility/visibility.h"

struct shared_dashboard;

/* Listens at dashboard.bindAddress, with the certificate of 'webhook_server'.  On failure returns
 * NULL and a message that the caller frees. */
struct shared_dashboard *shared_dashboard_create(struct loop *loop, const struct config *config,
                                                 const struct httpd *webhook_server,
                                                 struct auth *auth, struct visibility *visibility,
                                                 char **error);

/* Destroy 'auth' and 'visibility' first, as they reply to open requests; 'webhook_server' last. */
void shared_dashboard_destroy(struct shared_dashboard *dashboard);
