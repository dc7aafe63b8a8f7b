#include "router.h"

#include <string.h>

struct router {
    VEC(const struct local_queue *) queues;
    struct table names;  /* By (NULL, each text that stands for a queue). */
    struct table routes; /* By (NULL, user or group). */
    size_t n_round_robin;
    void *atoms;
};

/* Stands for a name that several queues have. */
static const struct local_queue ambiguous;

/* Lets the field at 'offset' of each LocalQueue name it, if the value is unique and not yet a
 * name. */
static void
add_names(struct router *router, size_t offset)
{
    struct table names = {0};
    for (int round = 0; round < 2; round++) {
        VEC_FOR_EACH (queue, &router->queues) {
            atom_t name = *(const atom_t *) (const void *) ((const char *) *queue + offset);
            const struct local_queue *known = table_find(&names, NULL, name);
            if (!round) {
                table_put(&names, NULL, name, known ? &ambiguous : *queue);
            } else if (name && known == *queue && !table_find(&router->names, NULL, name)) {
                table_put(&router->names, NULL, name, known);
            }
        }
    }
    table_destroy(&names);
}

static const struct local_queue *
look_up(const struct table *table, const char *text)
{
    atom_t key = atom_find(text);
    return key ? table_find(table, NULL, key) : NULL;
}

static char *
add_routes(struct router *router, char *routes)
{
    for (char *who; (who = strsep(&routes, ","));) {
        char *target = strrchr(who, '=');
        if (!target) {
            return xasprintf("--route: \"%s\" is not like NAME=NAMESPACE/LOCALQUEUE", who);
        }
        *target++ = '\0';
        const struct local_queue *queue = look_up(&router->names, target);
        if (!queue) {
            return xasprintf("--route: \"%s\" does not name exactly one LocalQueue", target);
        }
        table_put(&router->routes, NULL, rc_atom(router->atoms, who), queue);
    }
    return NULL;
}

struct router *
router_create(const struct simulated_cluster *cluster, const char *routes, char **error)
{
    struct router *router = xcalloc(1, sizeof *router);
    router->atoms = rc_new(0);
    TABLE_FOR_EACH (const struct local_queue, queue, &cluster->local_queues) {
        VEC_PUSH(&router->queues, queue);
        table_put(&router->names, NULL,
                  rc_printf(router->atoms, "%s/%s", queue->meta.namespace, queue->meta.name),
                  queue);
    }
    add_names(router, offsetof(struct local_queue, meta.name));
    add_names(router, offsetof(struct local_queue, meta.namespace));
    add_names(router, offsetof(struct local_queue, cluster_queue));

    char *copy = routes ? xstrdup(routes) : NULL;
    *error = add_routes(router, copy);
    free(copy);
    if (*error) {
        router_destroy(router);
        return NULL;
    }
    return router;
}

void
router_destroy(struct router *router)
{
    if (router) {
        VEC_DESTROY(&router->queues);
        table_destroy(&router->names);
        table_destroy(&router->routes);
        rc_unref(router->atoms);
        free(router);
    }
}

const struct local_queue *
router_find(const struct router *router, const char *text)
{
    const struct local_queue *queue = look_up(&router->routes, text);
    queue = queue ? queue : look_up(&router->names, text);
    return queue ? queue : look_up(&router->routes, "*");
}

const struct local_queue *
router_route(struct router *router, const char *who)
{
    who = str_or(who, "");
    const struct local_queue *queue = router_find(router, who);
    if (!queue) {
        queue = router->queues.items[router->n_round_robin++ % router->queues.n];
        table_put(&router->routes, NULL, rc_atom(router->atoms, who), queue);
    }
    return queue;
}

size_t
router_n_round_robin(const struct router *router)
{
    return router->queues.n > 1 ? router->n_round_robin : 0;
}
