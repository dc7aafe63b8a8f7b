/* router.h: chooses the LocalQueue for a job of a trace. */
#pragma once

#include "simulated_cluster.h"

struct router;

/* 'routes' is NULL, or like "ana=vision/main,*=shared".  On failure returns NULL and a message that
 * the caller frees. */
struct router *router_create(const struct simulated_cluster *cluster, const char *routes,
                             char **error);
void router_destroy(struct router *router);

/* The LocalQueue that 'text' stands for: by its route; else as "namespace/name", or a name, a
 * namespace or a ClusterQueue that only one has; else by the route "*".  NULL if there is none. */
const struct local_queue *router_find(const struct router *router, const char *text);

/* The same for a user or a group, which may be NULL.  Those that have none are dealt out in turn.
 */
const struct local_queue *router_route(struct router *router, const char *who);

/* How many were dealt out, if there was a choice. */
size_t router_n_round_robin(const struct router *router);
