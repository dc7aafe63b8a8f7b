/* The view "borrowing": the lenders and borrowers of each cohort's pool. */
#include "renderers.h"
#include "usher/sched/pools.h"

/* Like view_add_amount(), for a share, which need not be a whole amount. */
static void
add_share(cJSON *json, const char *key, atom_t resource, double amount)
{
    json_add_double(json, key, amount / (double) quantity_to_amount(resource, QUANTITY_ONE));
}

static void
add_member(cJSON *array, atom_t resource, const struct pool_member *member)
{
    cJSON *json = json_add_object(array, NULL);
    json_add_string(json, "kind", member->is_queue ? "ClusterQueue" : "Cohort");
    json_add_string(json, "name", member->name);
    if (member->borrowed) {
        view_add_amount(json, "borrowed", resource, member->borrowed);
    } else {
        view_add_amount(json, "lendable", resource, member->lendable);
        add_share(json, "lent", resource, member->lent);
    }
}

static bool
has_cluster_queue(const struct pool *pool, atom_t name)
{
    VEC_FOR_EACH (member, &pool->members) {
        if (member->is_queue && member->name == name) {
            return true;
        }
    }
    return false;
}

struct pool_list {
    atom_t cluster_queue; /* If set, only the pools in which it lends or borrows are wanted. */
    cJSON *array;
};

static void
add_pool(void *list_, const struct pool *pool)
{
    const struct pool_list *list = list_;
    if (list->cluster_queue && !has_cluster_queue(pool, list->cluster_queue)) {
        return;
    }
    cJSON *json = view_add_pair(list->array, pool->flavor, pool->resource);
    json_add_string(json, "cohort", pool->cohort);
    json_add_string(json, "parent", pool->parent);
    view_add_amount(json, "own", pool->resource, pool->own);
    add_share(json, "ownLent", pool->resource, pool->own_lent);
    view_add_amount(json, "shortfall", pool->resource, pool->shortfall);
    add_share(json, "toParent", pool->resource, pool->to_parent);
    cJSON *lenders = json_add_array(json, "lenders");
    cJSON *borrowers = json_add_array(json, "borrowers");
    VEC_FOR_EACH (member, &pool->members) {
        add_member(member->borrowed ? borrowers : lenders, pool->resource, member);
    }
}

void
render_borrowing(struct view *view)
{
    struct pool_list list = {view->cluster_queue, json_add_array(view->json, "pools")};
    pools_visit(view->control->sched, add_pool, &list);
}
