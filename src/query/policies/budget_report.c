/* What a Budget has spent, and when it will run out. */
#include "policy_reports.h"

/* A Budget without a period has no reset to bound the projection. */
#define FURTHEST_HOURS (100 * 365 * 24.0)

enum budget_rank {
    RANK_SPENT,
    RANK_RUNNING_OUT,
    RANK_LASTING,
    RANK_NOT_IN_FORCE,
};

/* When the present rate uses up what is left, or 0 if the period ends first or nothing is left. */
static usec_t
runs_out_at(const struct spending *spending, struct time_span period, usec_t now)
{
    if (spending->spent_at || spending->rate <= 0) {
        return 0;
    }
    double hours = MAX(spending->limit - spending->spent, 0) / spending->rate;
    usec_t time = hours < FURTHEST_HOURS ? now + (usec_t) (hours * USEC_HOUR) : USEC_NEVER;
    return time < period.end ? time : 0;
}

/* It has no resources if the Budget is not in force.  The caller destroys them. */
static struct budget_status
read_status(const struct view *view, const struct policy *policy)
{
    struct budget_status status = {0};
    if (!sched_policy_problem(view->control->sched, policy, NULL)) {
        sched_budget_status(view->control->sched, policy->meta.name, view->now, &status);
    }
    return status;
}

int64_t
rank_budget(const struct view *view, const struct policy *policy)
{
    struct budget_status status = read_status(view, policy);
    enum budget_rank rank = RANK_NOT_IN_FORCE;
    VEC_FOR_EACH (spending, &status.resources) {
        bool runs_out = runs_out_at(spending, status.period, view->now);
        enum budget_rank own = spending->spent_at ? RANK_SPENT
                               : runs_out         ? RANK_RUNNING_OUT
                                                  : RANK_LASTING;
        rank = MIN(rank, own);
    }
    VEC_DESTROY(&status.resources);
    return rank;
}

static void
add_spending(cJSON *array, const struct spending *spending, usec_t runs_out)
{
    cJSON *json = json_add_object(array, NULL);
    json_add_string(json, "resource", spending->resource);
    json_add_double(json, "limit", spending->limit);
    json_add_double(json, "spent", spending->spent);
    json_add_double(json, "rate", spending->rate);
    if (spending->spent_at) {
        json_add_time(json, "spentAt", spending->spent_at);
    }
    if (runs_out) {
        json_add_time(json, "runsOutAt", runs_out);
    }
}

void
report_budget(const struct policy_scope *scope, const struct policy *policy, cJSON *json)
{
    const struct view *view = scope->view;
    const struct budget *budget = (const void *) policy;
    view_add_strings(json, "flavors", budget->flavors.items, budget->flavors.n);
    json_add_string(json, "period", budget_period_names[budget->period]);
    json_add_string(json, "whenSpent", budget->demote ? "Demote" : "Hold");

    struct budget_status status = read_status(view, policy);
    if (status.resources.n) {
        json_add_time(json, "periodStart", status.period.start);
    }
    if (status.resources.n && status.period.end != USEC_NEVER) {
        json_add_time(json, "resetsAt", status.period.end);
    }
    cJSON *resources = json_add_array(json, "resources");
    VEC_FOR_EACH (spending, &status.resources) {
        add_spending(resources, spending, runs_out_at(spending, status.period, view->now));
    }
    VEC_DESTROY(&status.resources);
}
