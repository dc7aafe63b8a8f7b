/* budgets.h: what each Budget has spent, and whom it holds back.
 *
 * An account's spending grows at a constant rate between passes, so it is added up only when that
 * rate changes, the account runs out or its period ends.  A Budget that is spent concerns only the
 * pairs that it counts: a workload may still start on another flavor, or if it asks for none of the
 * spent resources. */
#pragma once

#include "sched/state/state.h"

struct account_resource {
    struct spending spending; /* As of the account's 'counted_until'. */
    wide_t held;              /* At present.  It becomes the rate at the end of a pass. */
};

struct budget_account {
    const struct budget *budget;
    struct time_span period; /* Empty until time is first known. */
    usec_t counted_until;
    VEC(struct account_resource) resources;
    struct budget_account *next_personal; /* Another of the same user or LocalQueue. */
    struct list changed_link;
};

/* Makes, updates and frees accounts to match the Budgets, and lists those in force where they
 * apply.  Like policies_link(), which comes first, and policies_unlink(). */
void budgets_link(struct sched *sched);
void budgets_unlink(struct sched *sched);

/* Call this before a pass.  Sets 'sched->stale' if an account has run out or has been renewed. */
void budgets_advance(struct sched *sched);

/* Call this after a pass.  What is held from now on is spent from now on. */
void budgets_settle(struct sched *sched);

/* Adds up an account's spending until 'now'.  Sets 'sched->stale' as budgets_advance() does. */
void account_count_until(struct sched *sched, struct budget_account *account, usec_t now);

/* Call this after a change to an account's limits or spending from outside. */
void account_review(struct sched *sched, struct budget_account *account);

/* Gives the accounts of 'copy', which has the same Budgets, the spending of those of 'sched'. */
void budgets_copy(struct sched *copy, const struct sched *sched);
