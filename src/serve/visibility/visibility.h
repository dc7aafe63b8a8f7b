/* visibility.h: the visibility API: routes each request, and has it authorised and rendered. */
#pragma once

#include "serve/http/auth.h"
#include "usher/control/control.h"

struct visibility;

/* Listens for the API server, unless that is switched off.  A port that is taken is logged, and is
 * no reason not to admit jobs.  The arguments outlive it, but for 'auth', which ends just before.
 */
struct visibility *visibility_create(struct kube_client *client, const struct config *config,
                                     struct control *control, struct auth *auth);

/* Replies to what is still open: destroy it before other servers whose requests it was given. */
void visibility_destroy(struct visibility *visibility);

/* Answers a request to any server, now or later, as if 'user' had asked the API server for 'path',
 * which begins with "/apis/", and the request's query. */
void visibility_serve(struct visibility *visibility, const struct httpd_request *request,
                      const cJSON *user, const char *path);

/* Cuts up "VERSION[/namespaces/NAMESPACE]/RESOURCE/NAME[/SUBRESOURCE]", which 'target' then points
 * into. */
bool visibility_parse_path(char *path, struct auth_target *target) MUST_USE;
