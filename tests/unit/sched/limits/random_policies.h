/* random_policies.h: random QueuePolicies, Budgets and Reservations for a random tree.
 *
 * Each is drawn as a plain struct, which the oracle reads, and applied as the YAML that an admin
 * would write.  So the oracle does not depend on the decoders either. */
#pragma once

#include "unit/sched/random_tree.h"

#define N_OF_EACH_KIND 3
#define N_USERS 4
#define N_FLAVORS 2
#define N_RESOURCES 2
#define UNSET (-1)

extern const char *const user_names[N_USERS]; /* The last is NULL, for the unknown user. */
extern const char *const flavor_names[N_FLAVORS];
extern const char *const resource_names[N_RESOURCES];

int user_index(atom_t user);
const char *user_in_policy(int user);

struct plain_policy {
    bool exists;
    char name[8];
    unsigned rule; /* See RULE_OF(). */
    enum target_kind target_kind;
    char target[16];
    const char *namespace; /* Of a LocalQueue. */
};

/* Each may be UNSET.  Amounts are whole cores and devices, here and in the oracle. */
struct plain_limits {
    int running, resources[N_RESOURCES], max_priority;
};

struct plain_queue_policy {
    struct plain_policy policy;
    struct plain_limits limits, exception;
    bool excepted[N_USERS];
    int add, up_to; /* 0 without aging, and UNSET. */
    usec_t every;
    bool fair;
};

struct plain_budget {
    struct plain_policy policy;
    double hours[N_RESOURCES]; /* Or UNSET. */
    int flavor;                /* Or UNSET. */
    enum budget_period period;
    bool demote;
    usec_t created;
    int revision; /* Grows with each edit after which the controller must count spending afresh. */
};

struct plain_reservation {
    struct plain_policy policy;
    usec_t start, end;
    int flavor, resources[N_RESOURCES]; /* Each may be UNSET. */
    unsigned queues;                    /* spec.for, a bit for each. */
    bool evict;
};

/* A set of rules has a bit for each policy, and these two. */
#define RULE_OF(kind, index) (1U << ((kind) *N_OF_EACH_KIND + (index)))
#define RULES_OF(kind) (RULE_OF((kind) + 1, 0) - RULE_OF(kind, 0))
#define RULE_SWEEP RULE_OF(N_POLICY_KINDS, 0)
#define RULE_AFTER RULE_OF(N_POLICY_KINDS, 1)

struct random_policies {
    struct plain_queue_policy queue_policies[N_OF_EACH_KIND];
    struct plain_budget budgets[N_OF_EACH_KIND];
    struct plain_reservation reservations[N_OF_EACH_KIND];
    unsigned kinds; /* Those that this tree has, a bit for each enum policy_kind. */
};

extern struct random_policies random_policies;

/* Declares 'item' and points it at each policy that exists in one of the three arrays. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declared names cannot be bracketed. */
#define PLAIN_FOR_EACH(item, array)                                                                \
    for (const __typeof__(*random_policies.array) *item = random_policies.array;                   \
         item < random_policies.array + N_OF_EACH_KIND; item++)                                    \
        if (item->policy.exists)
/* NOLINTEND(bugprone-macro-parentheses) */

/* Call this after random_tree_create(). */
void random_policies_create(void);

/* Adds, edits or deletes one policy. */
void random_policies_change(void);
