#include "budgets.h"

#include <math.h>

#include "policies.h"

static bool
counts_the_same(const struct budget *a, const struct budget *b)
{
    const struct policy_target *x = &a->policy.target, *y = &b->policy.target;
    bool same = a->policy.meta.uid == b->policy.meta.uid && a->period == b->period &&
                x->kind == y->kind && x->namespace == y->namespace && x->name == y->name &&
                a->flavors.n == b->flavors.n;
    for (size_t i = 0; same && i < a->flavors.n; i++) {
        same = budget_covers_flavor(b, a->flavors.items[i]);
    }
    return same;
}

static void
account_set_budget(struct budget_account *account, const struct budget *budget)
{
    struct budget_account old = *account;
    bool keeps = old.budget && counts_the_same(old.budget, budget);
    account->budget = rc_ref(budget);
    account->period = keeps ? old.period : (struct time_span){0};
    account->resources.items = NULL;
    account->resources.n = account->resources.capacity = 0;
    VEC_FOR_EACH (hours, &budget->hours) {
        const struct account_resource *kept =
            keeps ? VEC_FIND(&old.resources, spending.resource, hours->resource) : NULL;
        struct spending spending = kept ? kept->spending : (struct spending){0};
        spending.resource = hours->resource;
        spending.limit = (double) hours->value / (double) QUANTITY_ONE;
        VEC_PUSH(&account->resources, (struct account_resource){spending, 0});
    }
    VEC_DESTROY(&old.resources);
    rc_unref(old.budget);
}

static void
account_destroy(struct sched *sched, struct budget_account *account)
{
    table_remove(&sched->limits.budgets.accounts, NULL, account->budget->policy.meta.name);
    list_remove(&account->changed_link);
    VEC_DESTROY(&account->resources);
    rc_unref(account->budget);
    free(account);
}

/* When one resource of an account will be spent at its present rate, or USEC_NEVER. */
static usec_t
runs_out_at(const struct budget_account *account, const struct spending *spending)
{
    if (spending->spent_at || spending->rate <= 0) {
        return USEC_NEVER;
    }
    double left = ceil((spending->limit - spending->spent) / spending->rate * (double) USEC_HOUR);
    return left < 0x1p60 ? account->counted_until + (usec_t) MAX(left, 0) : USEC_NEVER;
}

static void
note_deadline(struct sched *sched, const struct budget_account *account)
{
    usec_t *deadline = &sched->limits.budgets.deadline;
    *deadline = MIN(*deadline, account->period.end);
    VEC_FOR_EACH (resource, &account->resources) {
        usec_t time = runs_out_at(account, &resource->spending);
        *deadline = MIN(*deadline, time);
    }
}

/* Whom an account holds back has changed, and with that shapes, victims and reasons. */
static void
set_spent_at(struct sched *sched, struct spending *spending, usec_t time)
{
    if (spending->spent_at != time) {
        spending->spent_at = time;
        sched->stale = true;
    }
}

void
account_review(struct sched *sched, struct budget_account *account)
{
    VEC_FOR_EACH (resource, &account->resources) {
        struct spending *spending = &resource->spending;
        usec_t since = spending->spent_at ? spending->spent_at : MAX(account->counted_until, 1);
        set_spent_at(sched, spending, spending->spent >= spending->limit ? since : 0);
    }
    note_deadline(sched, account);
    mark_policy_changed(sched, &account->budget->policy);
}

static void
begin_period(struct sched *sched, struct budget_account *account, usec_t now)
{
    bool is_new = !account->period.end;
    account->period = budget_period_at(account->budget, now);
    account->counted_until = is_new ? now : account->period.start;
    VEC_FOR_EACH (resource, &account->resources) {
        resource->spending.spent = 0;
        set_spent_at(sched, &resource->spending, 0);
    }
    account_review(sched, account);
}

void
account_count_until(struct sched *sched, struct budget_account *account, usec_t now)
{
    if (now >= account->period.end) {
        begin_period(sched, account, now);
    }
    if (now <= account->counted_until) {
        return;
    }
    double hours = (double) (now - account->counted_until) / (double) USEC_HOUR;
    VEC_FOR_EACH (resource, &account->resources) {
        struct spending *spending = &resource->spending;
        usec_t runs_out = runs_out_at(account, spending);
        spending->spent += spending->rate * hours;
        if (runs_out <= now) {
            spending->spent = MAX(spending->spent, spending->limit); /* Against rounding. */
            set_spent_at(sched, spending, runs_out);
            mark_policy_changed(sched, &account->budget->policy);
        }
    }
    account->counted_until = now;
}

void
budgets_advance(struct sched *sched)
{
    struct sched_budgets *budgets = &sched->limits.budgets;
    if (sched->now >= budgets->deadline) {
        budgets->deadline = USEC_NEVER;
        TABLE_FOR_EACH (struct budget_account, account, &budgets->accounts) {
            account_count_until(sched, account, sched->now);
            note_deadline(sched, account);
        }
    }
}

void
budgets_settle(struct sched *sched)
{
    for (struct list *link; (link = list_pop(&sched->limits.budgets.changed));) {
        struct budget_account *account = CONTAINER_OF(link, struct budget_account, changed_link);
        account_count_until(sched, account, sched->now);
        bool changed = false;
        VEC_FOR_EACH (resource, &account->resources) {
            double rate = in_units(resource->spending.resource, resource->held);
            changed |= rate != resource->spending.rate;
            resource->spending.rate = rate;
        }
        if (changed) {
            note_deadline(sched, account);
            mark_policy_changed(sched, &account->budget->policy);
        }
    }
}

static struct budget_account *
update_account(struct sched *sched, const struct budget *budget)
{
    struct table *accounts = &sched->limits.budgets.accounts;
    struct budget_account *account = table_find(accounts, NULL, budget->policy.meta.name);
    if (!account) {
        table_put(accounts, NULL, budget->policy.meta.name, account = xcalloc(1, sizeof *account));
    }
    if (account->budget != budget) {
        account_set_budget(account, budget);
        account_count_until(sched, account, sched->now);
        account_review(sched, account);
    }
    return account;
}

void
budgets_link(struct sched *sched)
{
    struct sched_budgets *budgets = &sched->limits.budgets;
    TABLE_FOR_EACH (struct budget_account, account, &budgets->accounts) {
        atom_t name = account->budget->policy.meta.name;
        if (!table_find(&sched->limits.policies[POLICY_BUDGET], NULL, name)) {
            account_destroy(sched, account);
        }
    }

    policy_vec policies = {0};
    policies_list(sched, POLICY_BUDGET, &policies);
    for (size_t i = policies.n; i--;) {
        const struct policy *policy = policies.items[i];
        struct budget_account *account = update_account(sched, (const struct budget *) policy);
        if (policy->target.kind >= TARGET_LOCAL_QUEUE && !policy_problem(sched, policy, NULL)) {
            account->next_personal = table_put(&budgets->personal, policy->target.namespace,
                                               policy->target.name, account);
        }
    }
    VEC_DESTROY(&policies);

    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        VEC_FOR_EACH (policy, &queue->limits.policies[POLICY_BUDGET]) {
            VEC_PUSH(&queue->limits.budgets,
                     table_find(&budgets->accounts, NULL, (*policy)->meta.name));
        }
    }
}

void
budgets_unlink(struct sched *sched)
{
    table_destroy(&sched->limits.budgets.personal);
    sched->limits.budgets.reset_is_awaited = false;
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        VEC_DESTROY(&queue->limits.budgets);
    }
}

void
budgets_copy(struct sched *copy, const struct sched *sched)
{
    TABLE_FOR_EACH (struct budget_account, account, &copy->limits.budgets.accounts) {
        const struct budget_account *original =
            table_find(&sched->limits.budgets.accounts, NULL, account->budget->policy.meta.name);
        account->period = original->period;
        account->counted_until = original->counted_until;
        for (size_t i = 0; i < account->resources.n; i++) {
            account->resources.items[i].spending = original->resources.items[i].spending;
        }
        note_deadline(copy, account);

        /* The rate is to follow the workloads that the copy is given. */
        list_remove(&account->changed_link);
        list_append(&copy->limits.budgets.changed, &account->changed_link);
    }
    copy->stale |= table_count(&copy->limits.budgets.accounts) > 0;
}
