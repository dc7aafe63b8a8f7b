#include "budget_limit.h"

#include "budgets.h"
#include "demotion.h"
#include "limit_table.h"
#include "sched/quota/quota_request.h"

/* Goes through the accounts of a workload: its ClusterQueue's, its LocalQueue's and its user's. */
struct account_walk {
    const struct queue *queue;
    size_t index;
    struct budget_account *personal[2];
};

static struct account_walk
walk_begin(const struct sched *sched, const struct queue *queue, atom_t namespace,
           atom_t local_queue, atom_t user)
{
    const struct table *personal = &sched->limits.budgets.personal;
    struct account_walk walk = {.queue = queue};
    if (personal->body) {
        walk.personal[0] = table_find(personal, namespace, local_queue);
        walk.personal[1] = table_find(personal, NULL, user);
    }
    return walk;
}

static struct account_walk
walk_entry(const struct sched *sched, const struct queue *queue, const struct sched_entry *entry)
{
    const struct sched_workload *workload = &entry->workload;
    return walk_begin(sched, queue, workload->namespace, workload->local_queue, workload->user);
}

static struct account_walk
walk_allocation(const struct sched *sched, const struct allocation *allocation)
{
    return walk_begin(sched, allocation->queue, allocation->local_queue->namespace,
                      allocation->local_queue->name, allocation->user);
}

static struct budget_account *
walk_next(struct account_walk *walk)
{
    if (walk->index < walk->queue->limits.budgets.n) {
        return walk->queue->limits.budgets.items[walk->index++];
    }
    struct budget_account **next = &walk->personal[!walk->personal[0]], *account = *next;
    *next = account ? account->next_personal : NULL;
    return account;
}

/* The part of 'account' that counts a pair, or NULL. */
static struct account_resource *
counting(const struct budget_account *account, const struct flavor_quota *fq)
{
    return budget_covers_flavor(account->budget, fq->flavor)
               ? VEC_FIND(&account->resources, spending.resource, fq->resource)
               : NULL;
}

static bool
is_spent(const struct budget_account *account)
{
    VEC_FOR_EACH (resource, &account->resources) {
        if (resource->spending.spent_at) {
            return true;
        }
    }
    return false;
}

/* A Budget applies only once it is spent, and that has the keys read again.  The key changes with
 * all that a reason says of the Budget, so that each workload is then reported anew. */
static uint64_t
key(const struct sched *sched, const struct queue *queue, const struct sched_entry *entry)
{
    uint64_t key = 0;
    struct account_walk walk = walk_entry(sched, queue, entry);
    for (const struct budget_account *account; (account = walk_next(&walk));) {
        const struct meta *meta = &account->budget->policy.meta;
        for (size_t i = 0; i < account->resources.n; i++) {
            if (account->resources.items[i].spending.spent_at) {
                key =
                    hash_add(hash_add(key + i, (uintptr_t) meta), (uint64_t) meta->generation) | 1;
            }
        }
    }
    return key;
}

static void
add_spent(const struct sched *sched, const struct budget_account *account,
          const struct spending *spending, struct wait_reason *reason)
{
    double hours = (double) MAX(sched->now - account->counted_until, 0) / (double) USEC_HOUR;
    double spent = spending->spent + spending->rate * hours;
    WAIT_ADD(reason, WAIT_BUDGET, spending->resource, .names = {account->budget->policy.meta.name},
             .amounts = {wait_hours(spent), wait_hours(spending->limit)});
    if (account->budget->demote) {
        WAIT_ADD(reason, WAIT_DEMOTED);
    }
    WAIT_ADD(reason, account->period.end == USEC_NEVER ? WAIT_BUDGET_FINAL : WAIT_BUDGET_RESETS,
             .amounts = {account->period.end});
}

static bool
allows_pair(struct sched *sched, const struct sched_entry *entry, struct flavor_quota *fq,
            int64_t amount, struct wait_reason *reason)
{
    struct account_walk walk = walk_entry(sched, entry_queue(entry), entry);
    for (const struct budget_account *account; (account = walk_next(&walk));) {
        const struct account_resource *resource = counting(account, fq);
        if (!resource || !resource->spending.spent_at ||
            (account->budget->demote &&
             demotion_allows(sched, entry->shape->request, fq, amount))) {
            continue;
        }
        add_spent(sched, account, &resource->spending, reason);
        sched->limits.budgets.reset_is_awaited |= account->period.end != USEC_NEVER;
        return false;
    }
    return true;
}

/* What Demote allows depends on all that the tree holds and waits for. */
static bool
is_steady(const struct sched *sched, const struct sched_entry *entry)
{
    struct account_walk walk = walk_entry(sched, entry_queue(entry), entry);
    for (const struct budget_account *account; (account = walk_next(&walk));) {
        if (account->budget->demote && is_spent(account)) {
            return false;
        }
    }
    return true;
}

static void
mark_account_changed(struct sched *sched, struct budget_account *account)
{
    if (!list_is_linked(&account->changed_link)) {
        list_append(&sched->limits.budgets.changed, &account->changed_link);
    }
}

static void
count(struct sched *sched, const struct allocation *allocation, int sign)
{
    struct account_walk walk = walk_allocation(sched, allocation);
    for (struct budget_account *account; !allocation->is_claim && (account = walk_next(&walk));) {
        VEC_FOR_EACH (charge, &allocation->charges) {
            struct account_resource *resource = counting(account, charge->fq);
            if (resource) {
                resource->held += sign * widen(charge->amount);
            }
        }
        mark_account_changed(sched, account);
    }
}

static void
count_all(struct sched *sched, int sign)
{
    TABLE_FOR_EACH (const struct queue, queue, &sched->queues) {
        VEC_FOR_EACH (allocation, &queue->allocations) {
            count(sched, *allocation, sign);
        }
    }
}

static size_t
recount(struct sched *sched)
{
    size_t n = 0;
    count_all(sched, -1);
    TABLE_FOR_EACH (struct budget_account, account, &sched->limits.budgets.accounts) {
        VEC_FOR_EACH (resource, &account->resources) {
            if (resource->held) {
                resource->held = 0;
                mark_account_changed(sched, account);
                n++;
            }
        }
    }
    count_all(sched, 1);
    return n;
}

static bool
demotes(struct account_walk walk, const charge_vec *charges, usec_t reserved_at)
{
    for (const struct budget_account *account; (account = walk_next(&walk));) {
        for (size_t i = 0; account->budget->demote && i < charges->n; i++) {
            const struct account_resource *resource = counting(account, charges->items[i].fq);
            if (resource && charges->items[i].amount && resource->spending.spent_at &&
                resource->spending.spent_at <= reserved_at) {
                return true;
            }
        }
    }
    return false;
}

bool
budgets_demote(const struct sched *sched, const struct allocation *allocation)
{
    return demotes(walk_allocation(sched, allocation), &allocation->charges,
                   allocation->reserved_at);
}

bool
budgets_would_demote(const struct sched *sched, const struct sched_entry *entry,
                     const charge_vec *charges)
{
    return limits_concern_pairs(sched, entry->shape) &&
           demotes(walk_entry(sched, entry_queue(entry), entry), charges, USEC_NEVER);
}

const struct limit budget_limit = {.key = key,
                                   .allows_pair = allows_pair,
                                   .is_steady = is_steady,
                                   .count = count,
                                   .recount = recount};
