#include "usher/model/policy.h"

#include "decode.h"

const char *const policy_kind_names[] = {"QueuePolicy", "Budget", "Reservation"};
const char *const target_kind_names[] = {"ClusterQueue", "Cohort", "LocalQueue", "User"};
const char *const budget_period_names[] = {"Month", "Week", "Quarter", "Year", "None"};

int
user_exception_compare(const void *a, const void *b)
{
    return COMPARE((uintptr_t) ((const struct user_exception *) a)->user,
                   (uintptr_t) ((const struct user_exception *) b)->user);
}

const struct user_limits *
queue_policy_limits(const struct queue_policy *policy, atom_t user)
{
    const struct user_exception key = {.user = user};
    const struct user_exception *exception =
        policy->exceptions.n ? bsearch(&key, policy->exceptions.items, policy->exceptions.n,
                                       sizeof key, user_exception_compare)
                             : NULL;
    return exception ? &exception->limits : &policy->limits;
}

struct time_span
budget_period_at(const struct budget *budget, usec_t time)
{
    static const int months[] = {[PERIOD_MONTH] = 1, [PERIOD_QUARTER] = 3, [PERIOD_YEAR] = 12};
    if (budget->period == PERIOD_NONE) {
        return (struct time_span){budget->policy.meta.created, USEC_NEVER};
    }
    if (budget->period == PERIOD_WEEK) {
        return (struct time_span){usec_week_start(time), usec_week_start(time) + 7 * USEC_DAY};
    }
    int n = months[budget->period];
    return (struct time_span){usec_months_start(time, n, 0), usec_months_start(time, n, 1)};
}

bool
budget_covers_flavor(const struct budget *budget, atom_t flavor)
{
    return !budget->flavors.n || atoms_contain(budget->flavors.items, budget->flavors.n, flavor);
}
