/* front_proxy.h: who is behind a request that the API server has passed on.
 *
 * The API server names the user in headers.  They count only on a connection whose client
 * certificate is one that kube-system/extension-apiserver-authentication accepts. */
#pragma once

#include "serve/http/httpd.h"
#include "usher/kube/client.h"

struct front_proxy;

struct front_proxy *front_proxy_create(struct kube_client *client);
void front_proxy_destroy(struct front_proxy *proxy);

/* Returns a UserInfo, which the caller frees; or NULL, with a constant message in '*cause'. */
cJSON *front_proxy_identify(struct front_proxy *proxy, const struct httpd_request *request,
                            const char **cause);
