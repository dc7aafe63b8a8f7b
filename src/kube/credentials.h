/* credentials.h: keeps the token, the certificates and the CA current.
 *
 * Nothing runs in the background.  Files are read again, and a plugin or an OIDC issuer is asked
 * again, when a request is about to be sent and what we hold is old or has been refused. */
#pragma once

#include "access.h"
#include "usher/base/loop.h"

/* Zero it, load 'access', and set 'loop' and 'wake'.  Others only read the rest. */
struct credentials {
    struct access access;
    struct loop *loop;
    struct timer *wake; /* Started when a fetch has ended. */

    unsigned generation; /* Changes whenever a material does. */
    char *error;         /* Why the last fetch gave nothing, or NULL. */
    usec_t reread_at, reread_due;
    usec_t fetched_at, fetch_due;

    /* The fetch under way, if any. */
    struct exec_plugin *plugin;
    struct oidc_refresh *refresh;
};

void credentials_destroy(struct credentials *credentials);

/* Refreshes the credentials if that is due.  Returns false if requests must wait for a fetch. */
bool credentials_prepare(struct credentials *credentials, usec_t now);

/* Schedules a refresh, because a request made with 'generation' met a 401 or a TLS failure. */
void credentials_refused(struct credentials *credentials, unsigned generation, bool unauthorized);
