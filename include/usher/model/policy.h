/* policy.h: QueuePolicies, Budgets and Reservations, the kinds of policy.usher. */
#pragma once

#include "usher/model/queues.h"

enum policy_kind {
    POLICY_QUEUE_POLICY,
    POLICY_BUDGET,
    POLICY_RESERVATION,
    N_POLICY_KINDS,
};

/* Like "QueuePolicy". */
extern const char *const policy_kind_names[N_POLICY_KINDS];

/* Only a Budget may have the last two. */
enum target_kind {
    TARGET_CLUSTER_QUEUE,
    TARGET_COHORT,
    TARGET_LOCAL_QUEUE,
    TARGET_USER,
    N_TARGET_KINDS,
};

extern const char *const target_kind_names[N_TARGET_KINDS];

struct policy_target {
    enum target_kind kind;
    atom_t namespace; /* Only of a LocalQueue. */
    atom_t name;      /* NULL for the user UNKNOWN_USER, as in a workload. */
};

/* The first member of all three kinds. */
struct policy {
    struct meta meta;
    enum policy_kind kind;
    struct policy_target target;
};

/* What a QueuePolicy allows one user. */
struct user_limits {
    int32_t running, pending; /* Or LIMIT_UNSET. */
    amount_span resources;
    int32_t max_priority; /* INT32_MAX if unset. */
};

struct user_exception {
    atom_t user;               /* NULL for UNKNOWN_USER. */
    struct user_limits limits; /* What the exception leaves out is filled in from the policy. */
    size_t index, position;    /* The user is spec.exceptions[index].users[position]. */
};

/* After each whole 'every' of waiting, a workload is ordered as if its priority were 'add' higher,
 * until that reaches 'up_to'. */
struct aging {
    int32_t add;   /* 0 without aging. */
    int32_t up_to; /* INT32_MAX if unset. */
    usec_t every;
};

struct queue_policy {
    struct policy policy;
    struct user_limits limits;
    SPAN(struct user_exception) exceptions; /* Sorted by the address of 'user'. */
    struct aging aging;
    bool fair_between_users;
};

enum budget_period {
    PERIOD_MONTH,
    PERIOD_WEEK,
    PERIOD_QUARTER,
    PERIOD_YEAR,
    PERIOD_NONE,
    N_BUDGET_PERIODS,
};

extern const char *const budget_period_names[N_BUDGET_PERIODS];

struct budget {
    struct policy policy;
    quantity_span hours; /* Of whole cores, bytes or devices. */
    atom_span flavors;   /* Empty means all. */
    enum budget_period period;
    bool demote; /* whenSpent is Demote. */
};

struct reservation {
    struct policy policy;
    usec_t start, end;
    atom_t flavor;         /* NULL means all. */
    amount_span resources; /* Empty means everything. */
    atom_span queues;      /* spec.for.  Empty means nobody. */
    atom_t reason;
    bool evict;
};

const struct queue_policy *queue_policy_decode(const cJSON *object);
const struct budget *budget_decode(const cJSON *object);
const struct reservation *reservation_decode(const cJSON *object);

/* Calls one of the three above. */
const struct policy *policy_decode(enum policy_kind kind, const cJSON *object);

const struct user_limits *queue_policy_limits(const struct queue_policy *policy, atom_t user);

struct time_span {
    usec_t start, end;
};

/* The period that 'time' is in, in UTC.  With PERIOD_NONE, from the creation to USEC_NEVER. */
struct time_span budget_period_at(const struct budget *budget, usec_t time);

bool budget_covers_flavor(const struct budget *budget, atom_t flavor);
