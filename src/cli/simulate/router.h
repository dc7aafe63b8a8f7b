/* router.h: chooses the LocalQueue for a job of a trace. */
#pragma once

#include "simulated_cluster.h"

struct router;

/* 'routes' is NULL, or like "ana=vision/main,*=shared".  On failure returns NULL and a message that
 * the caller frees. */
struct router *router_create(const struct simulated_cluster *cluster, const char *routes,
                             char **error);
void router_destroy(struct router *router);

/* Returns the LocalQueue for 'text', or NULL.  Tries, in order: a route for 'text';
 * "namespace/name"; a name, namespace or ClusterQueue that only one LocalQueue has; the route
 * "*". */
const struct local_queue *router_find(const struct router *router, const char *text);

/* Like router_find(), for a user or group, which may be NULL.  Assigns unmatched ones
 * round-robin. */
const struct local_queue *router_route(struct router *router, const char *who);

/* How many users or groups were assigned round-robin; 0 if there is only one LocalQueue. */
size_t router_n_round_robin(const struct router *router);
