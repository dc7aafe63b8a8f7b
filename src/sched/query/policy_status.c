/* What the policies do at present, for their statuses, the views and the webhooks. */
#include "usher/sched/policy.h"

#include "sched/limits/budgets.h"
#include "sched/limits/policies.h"
#include "sched/limits/user_limits.h"
#include "sched/objects.h"

const struct policy *
sched_policy(const struct sched *sched, enum policy_kind kind, atom_t name)
{
    return table_find(&sched->limits.policies[kind], NULL, name);
}

void
sched_list_policies(struct sched *sched, enum policy_kind kind, policy_vec *policies)
{
    policies_list(sched, kind, policies);
}

void
sched_policies_over(struct sched *sched, enum policy_kind kind, atom_t cluster_queue,
                    policy_vec *policies)
{
    sched_refresh(sched);
    const struct queue *queue = table_find(&sched->queues, NULL, cluster_queue);
    if (queue) {
        VEC_APPEND(policies, &queue->limits.policies[kind]);
    }
}

static queue_vec
queues_under(struct sched *sched, const struct policy_target *target)
{
    queue_vec queues = {0};
    sched_refresh(sched);
    node_list_queues(target_node(sched, target), &queues);
    return queues;
}

void
sched_target_queues(struct sched *sched, const struct policy_target *target, atom_vec *names)
{
    queue_vec queues = queues_under(sched, target);
    VEC_FOR_EACH (queue, &queues) {
        VEC_PUSH(names, (*queue)->node.name);
    }
    VEC_DESTROY(&queues);
}

const char *
sched_policy_problem(struct sched *sched, const struct policy *policy, struct buf *message)
{
    sched_refresh(sched);
    return policy_problem(sched, policy, message);
}

/* Calls 'visit' for each shape under the target.  Under a QueuePolicy a shape has a single user. */
static void
visit_pending(struct sched *sched, const struct queue_policy *policy,
              void (*visit)(void *aux, atom_t user, size_t n), void *aux)
{
    queue_vec queues = queues_under(sched, &policy->policy.target);
    VEC_FOR_EACH (queue, &queues) {
        VEC_FOR_EACH (shape, &(*queue)->pending.shapes) {
            visit(aux, shape_front(*shape)->workload.user, (*shape)->entries.n);
        }
    }
    VEC_DESTROY(&queues);
}

static void
add_if_same_user(void *standing_, atom_t user, size_t n)
{
    struct user_standing *standing = standing_;
    standing->n_pending += user == standing->user ? (int64_t) n : 0;
}

int64_t
sched_user_pending(struct sched *sched, const struct queue_policy *policy, atom_t user)
{
    struct user_standing standing = {.user = user};
    visit_pending(sched, policy, add_if_same_user, &standing);
    return standing.n_pending;
}

static void
add_pending(void *standings, atom_t user, size_t n)
{
    struct user_standing *standing = table_find(standings, NULL, user);
    if (!standing) {
        table_put(standings, NULL, user, standing = xcalloc(1, sizeof *standing));
        standing->user = user;
    }
    standing->n_pending += (int64_t) n;
}

void
sched_visit_users(struct sched *sched, const struct queue_policy *policy,
                  void (*visit)(void *aux, const struct user_standing *standing), void *aux)
{
    /* The caller's copy may be a later version, with the same spec. */
    policy = (const void *) sched_policy(sched, POLICY_QUEUE_POLICY, policy->policy.meta.name);
    if (!policy || sched_policy_problem(sched, &policy->policy, NULL)) {
        return;
    }
    struct table standings = {0};
    visit_pending(sched, policy, add_pending, &standings);
    TABLE_FOR_EACH (const struct user_usage, usage, &sched->limits.users) {
        if (usage->policy == policy && usage->n_running) {
            add_pending(&standings, usage->user, 0);
        }
    }
    TABLE_FOR_EACH (struct user_standing, standing, &standings) {
        const struct user_usage *usage = table_find(&sched->limits.users, policy, standing->user);
        standing->limits = queue_policy_limits(policy, standing->user);
        int64_t *held = xcalloc(standing->limits->resources.n, sizeof *held);
        for (size_t i = 0; usage && i < standing->limits->resources.n; i++) {
            held[i] = narrow(usage->resources[i].held);
        }
        standing->n_running = usage ? usage->n_running : 0;
        standing->held = held;
        visit(aux, standing);
        free(held);
    }
    TABLE_DESTROY_WITH(&standings, free);
}

static struct budget_account *
account_at(struct sched *sched, atom_t name, usec_t now)
{
    sched_refresh(sched);
    struct budget_account *account = table_find(&sched->limits.budgets.accounts, NULL, name);
    if (account) {
        account_count_until(sched, account, now);
    }
    return account;
}

void
sched_budget_status(struct sched *sched, atom_t name, usec_t now, struct budget_status *status)
{
    const struct budget_account *account = account_at(sched, name, now);
    if (account) {
        status->period = account->period;
        VEC_FOR_EACH (resource, &account->resources) {
            VEC_PUSH(&status->resources, resource->spending);
        }
    }
}

void
sched_set_spending(struct sched *sched, atom_t name, usec_t now, const struct spending *resources,
                   size_t n)
{
    const SPAN(struct spending) given = {resources, n};
    struct budget_account *account = account_at(sched, name, now);
    if (!account) {
        return;
    }
    VEC_FOR_EACH (resource, &account->resources) {
        struct spending *spending = &resource->spending;
        const struct spending *told = VEC_FIND(&given, resource, spending->resource);
        spending->spent = told ? told->spent : 0;
        if (told && told->spent_at && told->spent_at != spending->spent_at) {
            spending->spent_at = told->spent_at;
            sched->stale = true;
        }
    }
    account_review(sched, account);
}

bool
sched_is_demoted(struct sched *sched, const struct sched_entry *entry)
{
    sched_refresh(sched);
    return !entry->shape && entry->allocation->demoted;
}
