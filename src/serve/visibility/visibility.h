/* visibility.h: the visibility API: routes each request, and has it authorised and rendered. */
#pragma once

#include "serve/http/auth.h"
#include "usher/control/control.h"

struct visibility;

/* Listens for the API server, unless that is switched off.  A port that is taken is only logged, so
 * that jobs are still admitted.  The arguments outlive it, but 'auth' is destroyed just before. */
struct visibility *visibility_create(struct kube_client *client, const struct config *config,
                                     struct control *control, struct auth *auth);

/* Replies to open requests, so call it before destroying a server that passed it requests. */
void visibility_destroy(struct visibility *visibility);

/* Answers a request to any server, now or later, as if 'user' had asked the API server for 'path',
 * which begins with "/apis/", and the request's query. */
void visibility_serve(struct visibility *visibility, const struct httpd_request *request,
                      const cJSON *user, const char *path);

/* Splits 'path', "VERSION[/namespaces/NAMESPACE]/RESOURCE/NAME[/SUBRESOURCE]", in place.  The
 * fields of 'target' then point into it. */
bool visibility_parse_path(char *path, struct auth_target *target) MUST_USE;
