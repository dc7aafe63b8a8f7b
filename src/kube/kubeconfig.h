/* kubeconfig.h: reads kubeconfig files as kubectl does. */
#pragma once

#include "access.h"

/* There is at least one path, a fallback, or a server among the overrides. */
struct kubeconfig_sources {
    VEC(char *) paths;      /* The first file to name an entry supplies all of it. */
    const char *context;    /* NULL for the current one. */
    const cJSON *overrides; /* As in struct kube_options. */

    /* Fields like those of 'overrides', for when nothing names a context, cluster or server.  Its
     * namespace also serves a context that has none.  May be NULL. */
    const cJSON *fallback;
};

/* Fills in 'access'.  Files that entries refer to are located but not read.  Returns NULL or a
 * message that the caller frees. */
char *kubeconfig_load(const struct kubeconfig_sources *sources, struct access *access) MUST_USE;
