#include "recent_use.h"

#include <math.h>

#include "sched/limits/policies.h"
#include "sched/quota/quota_request.h"
#include "sched/state/marks.h"

#define DEFAULT_HALF_LIFE USEC_DAY
#define SAMPLES_PER_HALF_LIFE 288 /* Every five minutes, by default. */

/* After this many half-lives of holding nothing, a user is forgotten. */
#define HALF_LIVES_KEPT 20

/* Amounts are in the scheduler's units, which for CPU are millicores. */
struct resource_use {
    atom_t resource; /* Owns a reference. */
    wide_t held;
    wide_t settled; /* What has been held since the account's 'counted_until'. */

    /* The average until 'counted_until'.  It is weighted as seen from the last sample, so that
     * accounts that were counted at different times since then can be compared. */
    double past;
    double told; /* Likewise, but of what the caller has added since recent_use_begin_past(). */
};

struct use_account {
    struct use_scope *scope;
    atom_t user; /* Owns a reference. */
    double use;
    usec_t counted_until, held_until;
    VEC(struct resource_use) resources;
    struct list waiting_users, unsettled_link;
    bool rescaled; /* 'use' is outdated even if the holdings are not. */
};

static usec_t
half_life(const struct sched *sched)
{
    const struct history_policy *history = &sched->policy->history;
    return history->window && history->half_life ? history->half_life : DEFAULT_HALF_LIFE;
}

static usec_t
sample_interval(const struct sched *sched)
{
    return MAX(half_life(sched) / SAMPLES_PER_HALF_LIFE, USEC_SECOND);
}

/* The weight that all time before 'time' has in an average as of the last sample. */
static double
weight_until(const struct sched *sched, usec_t time)
{
    double half_lives = (double) (time - sched->order.sampled_at) / (double) half_life(sched);
    return exp2(MIN(half_lives, HALF_LIVES_KEPT));
}

static struct use_account *
account_get(struct use_scope *scope, atom_t user)
{
    struct use_account *account = table_find(&scope->accounts, NULL, user);
    if (!account) {
        account = xcalloc(1, sizeof *account);
        account->scope = scope;
        account->user = atom_ref(user);
        list_init(&account->waiting_users);
        table_put(&scope->accounts, NULL, user, account);
    }
    return account;
}

static void
account_destroy(struct use_account *account)
{
    table_remove(&account->scope->accounts, NULL, account->user);
    list_remove(&account->unsettled_link);
    VEC_FOR_EACH (item, &account->resources) {
        atom_unref(item->resource);
    }
    VEC_DESTROY(&account->resources);
    atom_unref(account->user);
    free(account);
}

static struct resource_use *
resource_get(struct use_account *account, atom_t resource)
{
    struct resource_use *item = VEC_FIND(&account->resources, resource, resource);
    if (item) {
        return item;
    }
    VEC_PUSH(&account->resources, (struct resource_use){.resource = atom_ref(resource)});
    return &account->resources.items[account->resources.n - 1];
}

static void
mark_unsettled(struct sched *sched, struct use_account *account)
{
    if (!list_is_linked(&account->unsettled_link)) {
        list_append(&sched->order.unsettled, &account->unsettled_link);
    }
}

static void
mark_rescaled(struct sched *sched, struct use_account *account)
{
    account->rescaled = true;
    mark_unsettled(sched, account);
}

static void
count_until_now(const struct sched *sched, struct use_account *account)
{
    usec_t now = sched->order.now;
    if (account->counted_until < now) {
        double weight = weight_until(sched, now) - weight_until(sched, account->counted_until);
        VEC_FOR_EACH (item, &account->resources) {
            item->past += weight * (double) item->settled;
            account->held_until = item->settled ? now : account->held_until;
        }
        account->counted_until = now;
    }
}

static void
settle(const struct sched *sched, struct use_account *account)
{
    bool changed = account->rescaled;
    VEC_FOR_EACH (item, &account->resources) {
        changed |= item->held != item->settled;
    }
    if (!changed) {
        return;
    }
    count_until_now(sched, account);
    account->rescaled = false;
    double use = 0;
    VEC_FOR_EACH (item, &account->resources) {
        const struct use_capacity *capacity =
            VEC_FIND(&account->scope->capacities, resource, item->resource);
        item->settled = item->held;
        account->held_until = item->held ? sched->order.now : account->held_until;
        use = capacity ? MAX(use, ((double) item->held + item->past) / capacity->amount) : use;
    }
    if (use != account->use) {
        account->use = use;
        LIST_FOR_EACH_ITEM (struct waiting_user, user, account_link, &account->waiting_users) {
            node_invalidate_head(&user->queue->node);
            if (!user->outdated) {
                user->outdated = true;
                VEC_PUSH(&user->queue->order.outdated, user);
            }
        }
    }
}

void
recent_use_settle(struct sched *sched)
{
    for (struct list *link; (link = list_pop(&sched->order.unsettled));) {
        settle(sched, CONTAINER_OF(link, struct use_account, unsettled_link));
    }
}

void
recent_use_count(struct sched *sched, const struct allocation *allocation, int sign)
{
    if (allocation->queue->order.scope) {
        struct use_account *account = account_get(allocation->queue->order.scope, allocation->user);
        VEC_FOR_EACH (charge, &allocation->charges) {
            resource_get(account, charge->fq->resource)->held += sign * widen(charge->amount);
        }
        mark_unsettled(sched, account);
    }
}

/* 'decay' is the weight that the previous sample has as of the new one. */
static void
sample(struct sched *sched, struct use_account *account, double decay)
{
    bool holds = false;
    VEC_FOR_EACH (item, &account->resources) {
        item->past *= decay;
        item->told *= decay;
        holds |= item->held || item->settled;
    }
    if (holds || (sched->order.now - account->held_until) / HALF_LIVES_KEPT < half_life(sched)) {
        mark_rescaled(sched, account);
    } else if (list_is_empty(&account->waiting_users)) {
        account_destroy(account);
    } else {
        VEC_FOR_EACH (item, &account->resources) {
            item->past = 0;
        }
        mark_rescaled(sched, account);
    }
}

void
recent_use_advance(struct sched *sched)
{
    struct sched_order *order = &sched->order;
    if (order->now >= recent_use_next_sample(sched)) {
        usec_t previous = order->sampled_at;
        order->sampled_at = usec_round_down(order->now, sample_interval(sched));
        double decay = weight_until(sched, previous);
        TABLE_FOR_EACH (struct use_scope, scope, &order->scopes) {
            TABLE_FOR_EACH (struct use_account, account, &scope->accounts) {
                sample(sched, account, decay);
            }
        }
    }
    recent_use_settle(sched);
}

usec_t
recent_use_next_sample(const struct sched *sched)
{
    return sched->order.sampled_at + sample_interval(sched);
}

double
recent_use_of(const struct queue *queue, atom_t user)
{
    const struct use_account *account =
        queue->order.scope ? table_find(&queue->order.scope->accounts, NULL, user) : NULL;
    return account ? account->use : 0;
}

double
recent_use_watch(struct sched *sched, struct shape *shape)
{
    if (!shape->order.user) {
        struct queue *queue = shape_queue(shape);
        struct use_account *account =
            account_get(queue->order.scope, shape_front(shape)->workload.user);
        struct waiting_user *user = table_find(&sched->order.waiting_users, queue, account);
        if (!user) {
            user = xmalloc(sizeof *user);
            *user = (struct waiting_user){.account = account, .queue = queue};
            list_init(&user->shapes);
            list_append(&account->waiting_users, &user->account_link);
            table_put(&sched->order.waiting_users, queue, account, user);
        }
        shape->order.user = user;
        list_append(&user->shapes, &shape->order.user_link);
    }
    return shape->order.user->account->use;
}

void
recent_use_unwatch(struct sched *sched, struct shape *shape)
{
    struct waiting_user *user = shape->order.user;
    if (!user) {
        return;
    }
    shape->order.user = NULL;
    list_remove(&shape->order.user_link);
    if (list_is_empty(&user->shapes)) {
        if (user->outdated) {
            size_t i = VEC_INDEX(&user->queue->order.outdated, user);
            VEC_REMOVE(&user->queue->order.outdated, i);
        }
        table_remove(&sched->order.waiting_users, user->queue, user->account);
        list_remove(&user->account_link);
        free(user);
    }
}

void
recent_use_create(struct sched *sched)
{
    list_init(&sched->order.unsettled);
}

static void
measure_capacities(struct use_scope *scope)
{
    VEC_FOR_EACH (item, &scope->node->quotas) {
        const struct flavor_quota *fq = *item;
        if (fq->capacity <= 0 || (scope->node->is_queue && !fq->listed)) {
            continue;
        }
        struct use_capacity *capacity = VEC_FIND(&scope->capacities, resource, fq->resource);
        if (capacity) {
            capacity->amount += (double) fq->capacity;
        } else {
            VEC_PUSH(&scope->capacities,
                     (struct use_capacity){atom_ref(fq->resource), (double) fq->capacity});
        }
    }
}

static struct use_scope *
link_scope(struct sched *sched, const struct policy_target *target)
{
    const void *kind = table_number(target->kind);
    struct use_scope *scope = table_find(&sched->order.scopes, kind, target->name);
    if (!scope) {
        scope = xmalloc(sizeof *scope);
        *scope = (struct use_scope){.kind = target->kind, .name = atom_ref(target->name)};
        table_put(&sched->order.scopes, kind, scope->name, scope);
    }
    if (!scope->node) {
        scope->node = target_node(sched, target);
        measure_capacities(scope);
        TABLE_FOR_EACH (struct use_account, account, &scope->accounts) {
            mark_rescaled(sched, account);
        }
    }
    return scope;
}

static const struct policy_target *
widest_fair_target(const struct sched *sched, const struct queue *queue)
{
    const struct policy_target *widest = NULL;
    QUEUE_POLICIES_FOR_EACH (policy, queue) {
        const struct policy_target *target = &policy->policy.target;
        if (policy->fair_between_users &&
            (!widest || target_node(sched, target)->depth < target_node(sched, widest)->depth)) {
            widest = target;
        }
    }
    return widest;
}

void
recent_use_link(struct sched *sched)
{
    sched->order.coverage = 0;
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        const struct policy_target *target = widest_fair_target(sched, queue);
        if (target) {
            queue->order.scope = link_scope(sched, target);
            sched->order.coverage +=
                hash_string(queue->node.name, hash_string(target->name, target->kind));
        }
    }
    TABLE_FOR_EACH (struct use_scope, scope, &sched->order.scopes) {
        if (!scope->node) {
            TABLE_FOR_EACH (struct use_account, account, &scope->accounts) {
                account_destroy(account);
            }
            table_remove(&sched->order.scopes, table_number(scope->kind), scope->name);
            atom_unref(scope->name);
            free(scope);
        }
    }
}

void
recent_use_unlink(struct sched *sched)
{
    if (!table_count(&sched->order.scopes)) {
        return;
    }
    TABLE_FOR_EACH (struct shape, shape, &sched->shapes) {
        recent_use_unwatch(sched, shape);
    }
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        queue->order.scope = NULL;
        VEC_DESTROY(&queue->order.outdated);
    }
    TABLE_FOR_EACH (struct use_scope, scope, &sched->order.scopes) {
        scope->node = NULL;
        VEC_FOR_EACH (capacity, &scope->capacities) {
            atom_unref(capacity->resource);
        }
        VEC_DESTROY(&scope->capacities);
    }
}

usec_t
recent_use_begin_past(struct sched *sched)
{
    TABLE_FOR_EACH (struct use_scope, scope, &sched->order.scopes) {
        TABLE_FOR_EACH (struct use_account, account, &scope->accounts) {
            VEC_FOR_EACH (item, &account->resources) {
                item->told = 0;
            }
        }
    }
    return (usec_t) MAX(sched->order.now - (wide_t) HALF_LIVES_KEPT * half_life(sched), 0);
}

void
recent_use_add_past(struct sched *sched, const struct past_use *use)
{
    const struct queue *queue = table_find(&sched->queues, NULL, atom_find(use->cluster_queue));
    struct use_scope *scope = queue ? queue->order.scope : NULL;
    atom_t resource = scope ? atom_find(use->resource) : NULL;
    usec_t end = MIN(use->end, sched->order.now);
    if (!resource || use->start >= end || !(use->amount > 0)) {
        return;
    }
    atom_t user = atom_new(use->user);
    struct use_account *account = account_get(scope, user);
    double weight = weight_until(sched, end) - weight_until(sched, use->start);
    resource_get(account, resource)->told += weight * use->amount / in_units(resource, 1);
    account->held_until = MAX(account->held_until, end);
    atom_unref(user);
}

void
recent_use_end_past(struct sched *sched)
{
    TABLE_FOR_EACH (struct use_scope, scope, &sched->order.scopes) {
        TABLE_FOR_EACH (struct use_account, account, &scope->accounts) {
            count_until_now(sched, account);
            VEC_FOR_EACH (item, &account->resources) {
                item->past = MAX(item->past, item->told);
            }
            mark_rescaled(sched, account);
        }
    }
    recent_use_settle(sched);
}

void
recent_use_copy(struct sched *copy, const struct sched *sched)
{
    copy->order.now = sched->order.now;
    copy->order.sampled_at = sched->order.sampled_at;
    TABLE_FOR_EACH (const struct use_scope, scope, &sched->order.scopes) {
        struct use_scope *copied =
            table_find(&copy->order.scopes, table_number(scope->kind), scope->name);
        TABLE_FOR_EACH (const struct use_account, original, &scope->accounts) {
            struct use_account *account = account_get(copied, original->user);
            account->use = original->use;
            account->counted_until = original->counted_until;
            account->held_until = original->held_until;
            VEC_FOR_EACH (item, &original->resources) {
                *resource_get(account, item->resource) =
                    (struct resource_use){item->resource, 0, item->settled, item->past, 0};
            }
            mark_unsettled(copy, account);
        }
    }
}
