/* oidc_refresh.h: gets a current ID token for a kubeconfig's "auth-provider: oidc", while the loop
 * goes on.
 *
 * A stored token is used until shortly before it expires.  After that the refresh token is
 * exchanged at the issuer's token endpoint, and the new tokens are saved in the kubeconfig. */
#pragma once

#include "access.h"
#include "usher/base/loop.h"

struct oidc_refresh;

/* Gets either a token and its expiry on the wall clock, or an error.  Both are valid during the
 * call, which may destroy the refresh. */
typedef void oidc_refresh_done_fn(void *aux, const char *token, usec_t expiry, const char *error);

/* Calls 'done' once, later.  Updates the tokens in 'access->oidc'; 'access' outlives the refresh.
 */
struct oidc_refresh *oidc_refresh_start(struct loop *loop, struct access *access,
                                        oidc_refresh_done_fn *done, void *aux);
void oidc_refresh_destroy(struct oidc_refresh *refresh);
