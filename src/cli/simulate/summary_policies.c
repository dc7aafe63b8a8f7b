/* summary_policies.c: what each Budget spent, and whom each Reservation evicted. */
#include <math.h>

#include "summary.h"

static void
add_period(const struct replay *replay, const struct period_spending *period, cJSON *array)
{
    const struct spending *spending = &period->spending;
    cJSON *entry = json_add_object(array, NULL);
    bool ends = period->period.end != USEC_NEVER;
    json_add_time(entry, "start",
                  ends ? period->period.start : MAX(period->period.start, replay->begin));
    if (ends) {
        json_add_time(entry, "end", period->period.end);
    }
    json_add_string(entry, "resource", spending->resource);
    json_add_double(entry, "hours", spending->limit);
    json_add_double(entry, "spent", round(1000 * spending->spent) / 1000);
    if (spending->spent_at) {
        json_add_time(entry, "spentAt", spending->spent_at);
    }
}

static cJSON *
add_reservation(const struct reservation *reservation, cJSON *array)
{
    cJSON *entry = json_add_object(array, NULL);
    json_add_string(entry, "name", reservation->policy.meta.name);
    json_add_time(entry, "start", reservation->start);
    json_add_time(entry, "end", reservation->end);
    json_add_int(entry, "evictions", 0);
    return entry;
}

void
summary_add_policies(const struct replay *replay, cJSON *summary)
{
    cJSON *budgets = json_add_array(summary, "budgets");
    cJSON *reservations = json_add_array(summary, "reservations");
    struct table periods = {0}, evictors = {0};
    VEC_FOR_EACH (item, &replay->cluster->policies) {
        const struct policy *policy = *item;
        if (policy->kind == POLICY_BUDGET) {
            cJSON *entry = json_add_object(budgets, NULL);
            json_add_string(entry, "name", policy->meta.name);
            table_put(&periods, NULL, policy, json_add_array(entry, "periods"));
        } else if (policy->kind == POLICY_RESERVATION) {
            table_put(&evictors, NULL, policy,
                      add_reservation((const struct reservation *) policy, reservations));
        }
    }
    if (json_first(budgets) || json_first(reservations)) {
        json_add_time(summary, "start", replay->begin);
        json_add_time(summary, "end", replay->end);
    }
    VEC_FOR_EACH (period, &replay->budgets.periods) {
        add_period(replay, period, table_find(&periods, NULL, period->budget));
    }
    VEC_FOR_EACH (run, &replay->runs) {
        if (run->evicted_for) {
            json_increment(table_find(&evictors, NULL, run->evicted_for), "evictions");
        }
    }
    table_destroy(&periods);
    table_destroy(&evictors);
}
