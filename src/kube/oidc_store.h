/* oidc_store.h: an OIDC auth-provider's tokens in their kubeconfig file, which kubectl shares.
 *
 * An issuer may accept each refresh token only once.  So whoever refreshes must start from the
 * newest tokens in the file, and must put the next ones there. */
#pragma once

#include "access.h"

/* Returns the config that the file now has for the user, issuer and client of 'access', which the
 * caller frees; or NULL. */
cJSON *oidc_store_read(const struct access *access);

/* Writes the tokens of 'access->oidc' to the file, under kubectl's lock.  Like kubectl, this keeps
 * the other fields but not comments or layout.  Returns NULL or a message that the caller frees. */
char *oidc_store_write(const struct access *access) MUST_USE;
