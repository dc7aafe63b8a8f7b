#include "calendar.h"

#include "sched/quota/cohort_tree.h"
#include "sched/state/marks.h"

/* The calendar is built again halfway to the next start, unless that is nearer than this. */
#define SHORTEST_KEY_LIFE (10 * USEC_MINUTE)

static struct calendar *
calendar_get(struct sched *sched, struct quota_node *node)
{
    while (node->parent) {
        node = node->parent;
    }
    VEC_FOR_EACH (item, &sched->limits.reservations.calendars) {
        if ((*item)->root == node) {
            return *item;
        }
    }
    struct calendar *calendar = xcalloc(1, sizeof *calendar);
    calendar->root = node;
    calendar->built_at = sched->now;
    calendar->unenforced = true;
    node_list_queues(node, &calendar->queues);
    VEC_PUSH(&sched->limits.reservations.calendars, calendar);
    return calendar;
}

static int
compare_periods(const void *a, const void *b)
{
    return COMPARE(((const struct period *) a)->start, ((const struct period *) b)->start);
}

static usec_t
period_start(const struct calendar *calendar, const struct reservation *reservation)
{
    return reservation->start <= calendar->built_at ? 0 : reservation->start;
}

static void
list_periods(struct calendar *calendar)
{
    RESERVATIONS_FOR_EACH (reservation, calendar) {
        usec_t start = period_start(calendar, reservation);
        if (!VEC_FIND(&calendar->periods, start, start)) {
            VEC_PUSH(&calendar->periods, (struct period){.start = start});
        }
    }
    VEC_SORT(&calendar->periods, compare_periods);
}

/* Appends the resources that a Reservation concerns, by name. */
static void
list_resources(const struct reservation *reservation, const struct quota_node *target,
               atom_vec *resources)
{
    VEC_FOR_EACH (amount, &reservation->resources) {
        VEC_PUSH(resources, amount->resource);
    }
    for (size_t i = 0; !reservation->resources.n && i < target->quotas.n; i++) {
        const struct flavor_quota *fq = target->quotas.items[i];
        if ((!reservation->flavor || fq->flavor == reservation->flavor) &&
            !VEC_CONTAINS(resources, fq->resource)) {
            VEC_PUSH(resources, fq->resource);
        }
    }
    VEC_SORT(resources, atom_compare);
}

static void
add_pairs(struct calendar *calendar, const struct quota_node *node)
{
    VEC_FOR_EACH (item, &node->quotas) {
        struct flavor_quota *fq = *item;
        if (VEC_CONTAINS(&calendar->resources, fq->resource)) {
            fq->reserved = xcalloc(1, sizeof *fq->reserved +
                                          calendar->periods.n * sizeof *fq->reserved->usage);
            fq->reserved->total = fq->quota;
            VEC_PUSH(&calendar->pairs, &fq->reserved);
        }
    }
    VEC_FOR_EACH (child, &node->children) {
        add_pairs(calendar, *child);
    }
    VEC_FOR_EACH (item, &node->quotas) {
        const struct flavor_quota *fq = *item;
        if (fq->reserved && fq->parent) {
            /* The parent's 'quota' has what this node lends already. */
            fq->parent->reserved->total += fq->reserved->total - (fq->quota - fq->guaranteed);
        }
    }
}

static struct scope
scope_make(const struct quota_node *node, atom_t flavor, atom_t resource)
{
    struct scope scope = {node, flavor, .resource = resource};
    VEC_FOR_EACH (fq, &node->quotas) {
        if (scope_covers(&scope, *fq)) {
            VEC_PUSH(&scope.pairs, *fq);
            scope.total += (*fq)->reserved->total;
        }
    }
    return scope;
}

static char *
describe(const struct kept *kept)
{
    const struct reservation *reservation = kept->reservation;
    const struct policy_target *target = &reservation->policy.target;
    struct buf text = {0};
    if (reservation->resources.n) {
        buf_printf(&text, "%s of %s",
                   amount_format(kept->scope.resource, narrow(kept->amount)).text,
                   kept->scope.resource);
    } else {
        buf_printf(&text, "all quota of %s %s", target_kind_names[target->kind], target->name);
    }
    if (reservation->flavor) {
        buf_printf(&text, " in flavor %s", reservation->flavor);
    }
    buf_add_string(&text, reservation->queues.n ? " for " : " for maintenance");
    for (size_t i = 0; i < reservation->queues.n; i++) {
        buf_printf(&text, "%s%s", i ? " and " : "", reservation->queues.items[i]);
    }
    return buf_steal(&text);
}

static void
add_named(struct calendar *calendar, struct kept *kept, const struct queue *queue)
{
    VEC_FOR_EACH (group, &queue->spec->member.groups) {
        VEC_FOR_EACH (flavor, &group->flavors) {
            struct flavor_quota *fq =
                node_find_quota(&queue->node, flavor->flavor, kept->scope.resource);
            if (fq && scope_covers(&kept->scope, fq) && !kept_is_for(kept, fq)) {
                VEC_PUSH(&kept->named, fq);
                if (!VEC_CONTAINS(&calendar->named, fq)) {
                    VEC_PUSH(&calendar->named, fq);
                }
            }
        }
    }
}

static void
add_kept(const struct sched *sched, struct calendar *calendar,
         const struct reservation *reservation, atom_t resource)
{
    const struct quota_node *target = target_node(sched, &reservation->policy.target);
    const struct amount *asked = VEC_FIND(&reservation->resources, resource, resource);
    struct kept *kept = xcalloc(1, sizeof *kept);
    kept->reservation = reservation;
    kept->scope = scope_make(target, reservation->flavor, resource);
    kept->root_scope = scope_make(calendar->root, reservation->flavor, resource);
    kept->amount = asked ? MIN(widen(asked->value), kept->scope.total) : kept->scope.total;
    kept->description = describe(kept);
    VEC_FOR_EACH (name, &reservation->queues) {
        const struct queue *queue = queue_under(sched, target, *name);
        if (queue) {
            add_named(calendar, kept, queue);
        }
    }
    VEC_PUSH(&calendar->kept, kept);

    /* An amount of 0 keeps nothing, and so must not stop the others from borrowing. */
    VEC_FOR_EACH (period, &calendar->periods) {
        if ((kept->amount || !asked) && period_start(calendar, reservation) <= period->start &&
            period->start < reservation->end) {
            VEC_PUSH(&period->kept, kept);
            calendar->has_grants |= !period->start && kept->named.n;
        }
    }
}

static bool
scope_contains(const struct scope *outer, const struct scope *inner)
{
    return inner->resource == outer->resource &&
           (!outer->flavor || inner->flavor == outer->flavor) &&
           node_is_under(inner->node, outer->node);
}

static void
add_joint_bound(struct period *period, const struct scope *scope)
{
    VEC_FOR_EACH (other, &period->bounds) {
        if (other->members.n > 1 && scope_contains(other->scope, scope) &&
            scope_contains(scope, other->scope)) {
            return;
        }
    }
    struct bound bound = {.scope = scope};
    VEC_FOR_EACH (kept, &period->kept) {
        if (scope_contains(scope, &(*kept)->scope)) {
            VEC_PUSH(&bound.members, *kept);
        }
    }
    if (bound.members.n > 1) {
        VEC_PUSH(&period->bounds, bound);
    } else {
        VEC_DESTROY(&bound.members);
    }
}

static void
add_bounds(struct period *period)
{
    VEC_FOR_EACH (kept, &period->kept) {
        struct bound own = {.scope = &(*kept)->scope};
        VEC_PUSH(&own.members, *kept);
        VEC_PUSH(&period->bounds, own);
    }
    VEC_FOR_EACH (kept, &period->kept) {
        add_joint_bound(period, &(*kept)->scope);
        add_joint_bound(period, &(*kept)->root_scope);
    }
}

wide_t
period_grant(const struct period *period, const struct flavor_quota *fq)
{
    wide_t grant = 0;
    VEC_FOR_EACH (item, &period->kept) {
        const struct kept *kept = *item;
        if (kept_is_for(kept, fq)) {
            wide_t total = quota_at(fq, kept->scope.node)->reserved->total;
            grant += MIN(kept->amount, total);
        }
    }
    return MIN(grant, fq->root->reserved->total);
}

/* Also tells each queue's workloads anew why they wait, if a Reservation has changed or begun. */
static void
link_queues(struct calendar *calendar)
{
    uint64_t hash = 0;
    RESERVATIONS_FOR_EACH (reservation, calendar) {
        hash = hash_add(hash, (uint64_t) reservation->policy.meta.generation);
        hash = hash_add(hash_add(hash, (uintptr_t) reservation),
                        (uint64_t) period_start(calendar, reservation));
    }
    VEC_FOR_EACH (queue, &calendar->queues) {
        (*queue)->limits.calendar = calendar;
        (*queue)->limits.calendar_hash = hash;
    }
    VEC_FOR_EACH (fq, &calendar->named) {
        VEC_FOR_EACH (period, &calendar->periods) {
            wide_t grant = period_grant(period, *fq);
            (*fq)->capacity = MAX((*fq)->capacity, grant);
        }
    }
}

static void
set_key_lifetime(struct calendar *calendar)
{
    size_t next = calendar_reach(calendar, calendar->built_at);
    calendar->keys_until = USEC_NEVER;
    if (next < calendar->periods.n) {
        usec_t left = calendar->periods.items[next].start - calendar->built_at;
        calendar->keys_until = calendar->built_at + (left > SHORTEST_KEY_LIFE ? left / 2 : left);
    }
}

static void
calendar_build(const struct sched *sched, struct calendar *calendar)
{
    list_periods(calendar);
    atom_vec *resources = xcalloc(calendar->reservations.n, sizeof *resources);
    for (size_t i = 0; i < calendar->reservations.n; i++) {
        const struct policy *policy = calendar->reservations.items[i];
        list_resources((const void *) policy, target_node(sched, &policy->target), &resources[i]);
        VEC_FOR_EACH (resource, &resources[i]) {
            if (!VEC_CONTAINS(&calendar->resources, *resource)) {
                VEC_PUSH(&calendar->resources, *resource);
            }
        }
    }
    add_pairs(calendar, calendar->root);
    for (size_t i = 0; i < calendar->reservations.n; i++) {
        VEC_FOR_EACH (resource, &resources[i]) {
            add_kept(sched, calendar, (const void *) calendar->reservations.items[i], *resource);
        }
        VEC_DESTROY(&resources[i]);
    }
    free(resources);
    VEC_FOR_EACH (period, &calendar->periods) {
        add_bounds(period);
    }
    link_queues(calendar);
}

void
calendars_link(struct sched *sched)
{
    struct sched_reservations *reservations = &sched->limits.reservations;
    policy_vec policies = {0};
    policies_list(sched, POLICY_RESERVATION, &policies);
    reservations->linked_at = policies.n ? sched->now : 0;
    POLICY_VEC_FOR_EACH (struct reservation, reservation, &policies) {
        const struct policy *policy = &reservation->policy;
        if (!policy_problem(sched, policy, NULL)) {
            struct calendar *calendar = calendar_get(sched, target_node(sched, &policy->target));
            VEC_PUSH(&calendar->reservations, rc_ref(policy));
        }
        /* The status of one that is not in force has a phase too. */
        usec_t next = sched->now < reservation->start ? reservation->start
                      : sched->now < reservation->end ? reservation->end
                                                      : USEC_NEVER;
        reservations->relink_at = MIN(reservations->relink_at, next);
    }
    VEC_DESTROY(&policies);
    VEC_FOR_EACH (calendar, &reservations->calendars) {
        calendar_build(sched, *calendar);
        set_key_lifetime(*calendar);
        reservations->relink_at = MIN(reservations->relink_at, (*calendar)->keys_until);
    }
}

static void
kept_destroy(struct kept *kept)
{
    VEC_DESTROY(&kept->scope.pairs);
    VEC_DESTROY(&kept->root_scope.pairs);
    VEC_DESTROY(&kept->named);
    free(kept->description);
    free(kept);
}

static void
calendar_destroy(struct calendar *calendar)
{
    VEC_FOR_EACH (queue, &calendar->queues) {
        (*queue)->limits.calendar = NULL;
        (*queue)->limits.calendar_hash = 0;
    }
    VEC_FOR_EACH (pair, &calendar->pairs) {
        free(**pair);
        **pair = NULL;
    }
    VEC_FOR_EACH (period, &calendar->periods) {
        VEC_FOR_EACH (bound, &period->bounds) {
            VEC_DESTROY(&bound->members);
        }
        VEC_DESTROY(&period->bounds);
        VEC_DESTROY(&period->kept);
    }
    VEC_DESTROY(&calendar->queues);
    VEC_DESTROY_WITH(&calendar->reservations, rc_unref);
    VEC_DESTROY(&calendar->periods);
    VEC_DESTROY_WITH(&calendar->kept, kept_destroy);
    VEC_DESTROY(&calendar->resources);
    VEC_DESTROY(&calendar->pairs);
    VEC_DESTROY(&calendar->named);
    VEC_DESTROY(&calendar->scratch);
    free(calendar);
}

void
calendars_unlink(struct sched *sched)
{
    struct sched_reservations *reservations = &sched->limits.reservations;
    VEC_DESTROY_WITH(&reservations->calendars, calendar_destroy);
    reservations->relink_at = reservations->retry_at = USEC_NEVER;
}

void
calendars_advance(struct sched *sched)
{
    struct sched_reservations *reservations = &sched->limits.reservations;
    sched->stale |= sched->now >= reservations->relink_at || sched->now < reservations->linked_at;
    if (sched->now < reservations->retry_at) {
        return;
    }
    reservations->retry_at = USEC_NEVER;
    VEC_FOR_EACH (calendar, &reservations->calendars) {
        VEC_FOR_EACH (queue, &(*calendar)->queues) {
            node_invalidate_bounds(&(*queue)->node);
        }
        tree_wake(sched, (*calendar)->root->tree);
    }
}

usec_t
calendars_next_deadline(const struct sched *sched)
{
    return MIN(sched->limits.reservations.relink_at, sched->limits.reservations.retry_at);
}

bool
calendars_are_awaited(const struct sched *sched)
{
    VEC_FOR_EACH (calendar, &sched->limits.reservations.calendars) {
        VEC_FOR_EACH (queue, &(*calendar)->queues) {
            if ((*queue)->n_pending) {
                return true;
            }
        }
    }
    return false;
}

void
calendars_mark_changed(struct sched *sched)
{
    VEC_FOR_EACH (item, &sched->limits.reservations.calendars) {
        struct calendar *calendar = *item;
        for (size_t i = 0; calendar->unreported && i < calendar->reservations.n; i++) {
            mark_policy_changed(sched, calendar->reservations.items[i]);
        }
        calendar->unreported = false;
    }
}

size_t
calendar_reach(const struct calendar *calendar, usec_t end)
{
    size_t n = 0;
    while (n < calendar->periods.n && calendar->periods.items[n].start < MAX(end, 1)) {
        n++;
    }
    return n;
}

size_t
calendar_first_period(const struct calendar *calendar, const struct reservation *reservation)
{
    return (size_t) (VEC_FIND(&calendar->periods, start, period_start(calendar, reservation)) -
                     calendar->periods.items);
}

bool
reservation_shuts_out(const struct reservation *reservation, const struct queue *queue)
{
    return !reservation->resources.n && !reservation->flavor &&
           queue_is_under(queue, &reservation->policy) &&
           !VEC_CONTAINS(&reservation->queues, queue->node.name);
}
