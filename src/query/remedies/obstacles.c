/* The search for the least changes to policies and annotations that start a workload. */
#include "obstacles.h"

#include "remedies.h"

/* A wait reason names one Reservation, and another may show once that is out of the way. */
#define MAX_ROUNDS 4

static struct store *
store_of(const struct remedy *remedy, const struct policy *policy)
{
    return remedy->view->control->policies.stores[policy->kind];
}

void *
remedy_draft_policy(struct remedy *remedy, const struct policy *policy, size_t size)
{
    /* The draft shares the parts of 'policy'.  The store may have a later version by now, so the
     * scheduler's reference may be the last. */
    rc_adopt(remedy->view->owner, rc_ref(policy));
    return remedy_draft(remedy, store_of(remedy, policy), &policy->meta, size);
}

cJSON *
change_policy(const struct remedy *remedy, const struct policy *policy, cJSON *patch)
{
    /* Other projects have "budgets" and "reservations" too. */
    struct kube_resource resource = store_of(remedy, policy)->type->resource;
    resource.plural = rc_printf(remedy->view->owner, "%s.%s", resource.plural, resource.group);
    return change_patch(&resource, &policy->meta, NULL, patch);
}

static obstacle_vec
find_obstacles(const struct remedy *base)
{
    obstacle_vec obstacles = {0};
    find_job_rule_obstacles(base, &obstacles);
    find_user_limit_obstacles(base, &obstacles);
    find_budget_obstacles(base, &obstacles);
    find_reservation_obstacles(base, &obstacles);
    return obstacles;
}

static void
remove_all(struct remedy *remedy, const obstacle_vec *obstacles)
{
    VEC_FOR_EACH (obstacle, obstacles) {
        if (obstacle->n) {
            obstacle->remove(remedy, obstacle, obstacles);
        }
    }
}

static bool
removal_works(const struct remedy *base, const obstacle_vec *obstacles, struct remedy *best)
{
    struct remedy remedy = *base;
    remove_all(&remedy, obstacles);
    bool works = remedy.notes != base->notes && remedy_works(&remedy);
    *best = works ? remedy : *best;
    return works;
}

/* Leaves out the change if the others are enough, and otherwise finds its least size. */
static void
minimize(const struct remedy *base, obstacle_vec *obstacles, struct obstacle *obstacle,
         struct remedy *best)
{
    int64_t bad = obstacle->least - 1, good = obstacle->n;
    obstacle->n = 0;
    if (removal_works(base, obstacles, best)) {
        return;
    }
    while (bad + 1 < good && base->search->complete) {
        obstacle->n = bad + (good - bad) / 2;
        *(removal_works(base, obstacles, best) ? &good : &bad) = obstacle->n;
    }
    obstacle->n = good;
}

bool
try_policy_changes(const struct remedy *base)
{
    obstacle_vec obstacles = find_obstacles(base);
    struct remedy best = *base;
    bool works = removal_works(base, &obstacles, &best);
    for (size_t i = 0; works && i < obstacles.n; i++) {
        minimize(base, &obstacles, &obstacles.items[i], &best);
    }
    if (works) {
        remedy_offer(&best);
    }
    VEC_DESTROY(&obstacles);
    return works;
}

void
fix_policies(struct remedy *remedy)
{
    obstacle_vec obstacles = find_obstacles(remedy);
    for (int i = 0; obstacles.n && i < MAX_ROUNDS; i++) {
        remove_all(remedy, &obstacles);
        remedy_apply(remedy);
        obstacles.n = 0;
        find_reservation_obstacles(remedy, &obstacles);
    }
    VEC_DESTROY(&obstacles);
}
