/* uri_secret.h: follows the Secret that says how to reach the database.
 *
 * The URI holds a password, so no message may quote any of it. */
#pragma once

#include "control/cache/runtime.h"
#include "usher/kube/informer.h"

struct uri_secret {
    const struct config *config;
    struct informer *informer;
    bool exists, is_listed;
    char *uri, *ca; /* The keys "uri" and "ca.crt", or NULL. */
    void (*changed)(struct uri_secret *secret);
};

void uri_secret_start(struct uri_secret *secret, const struct runtime *runtime,
                      void (*changed)(struct uri_secret *secret));
void uri_secret_destroy(struct uri_secret *secret);

/* Whether the Secret has yet to be read, with no error so far. */
bool uri_secret_is_loading(const struct uri_secret *secret);

/* Why the Secret gives no usable URI, which the caller frees; or NULL. */
char *uri_secret_problem(const struct uri_secret *secret);
