/* auth.h: asks the API server who a caller is, and what they may do.
 *
 * Answers are cached for ten seconds, and identical questions share one review.  Reviews are
 * limited in number, so that callers cannot use up the requests that admission needs.  Each
 * callback is made exactly once, perhaps before the call returns, and within ten seconds.
 *
 * A 'user' is a Kubernetes UserInfo: {username, uid, groups, extra}. */
#pragma once

#include "httpd.h"
#include "usher/kube/client.h"

struct auth;

struct auth *auth_create(struct kube_client *client);

/* Fails the open reviews, which replies to their requests.  Call it before destroying the
 * servers. */
void auth_destroy(struct auth *auth);

enum auth_verdict {
    AUTH_ALLOWED,
    AUTH_DENIED,
    AUTH_FAILED, /* The API server did not answer, or too many reviews are open. */
};

/* What a user wants to do to 'path', or else to a resource.  Unused fields are NULL. */
struct auth_target {
    const char *verb; /* NULL for "get". */
    const char *path;
    const char *group, *version, *namespace, *resource, *subresource, *name;
    bool urgent; /* A webhook waits for the verdict, so the review goes ahead of most writes. */
};

typedef void auth_verdict_fn(void *aux, enum auth_verdict verdict);
void auth_check(struct auth *auth, const cJSON *user, const struct auth_target *target,
                auth_verdict_fn *done, void *aux);

/* For a handler: defers 'request' and reviews its bearer token, or else the one that an OAuth proxy
 * put in X-Forwarded-Access-Token.  Replies 401 or 503 itself, or else calls 'known', which must
 * lead to httpd_reply().  'user' is valid during that call. */
typedef void auth_user_fn(void *aux, const struct httpd_request *request, const cJSON *user);
void auth_identify(struct auth *auth, const struct httpd_request *request, auth_user_fn *known,
                   void *aux);

/* Takes only a bearer token, and replies 403 unless its user may "get" the path, as for /metrics.
 * Otherwise calls 'allowed', which must lead to httpd_reply(). */
typedef void auth_allowed_fn(void *aux, const struct httpd_request *request);
void auth_guard(struct auth *auth, const struct httpd_request *request, auth_allowed_fn *allowed,
                void *aux);
