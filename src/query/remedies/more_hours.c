/* The remedy that raises a spent Budget. */
#include <math.h>

#include "control/policy/record_budgets.h"
#include "obstacles.h"
#include "usher/sched/inventory.h"

/* Hours beyond this are no int64_t. */
#define MAX_HOURS 9e18

static void
raise_budget(struct remedy *remedy, const struct obstacle *obstacle, const obstacle_vec *all UNUSED)
{
    struct budget *draft = remedy_draft_policy(remedy, obstacle->policy, sizeof *draft);
    struct quantity_entry *hours = REMEDY_COPY_ITEMS(remedy, &draft->hours, 0);
    draft->hours.items = hours;
    hours[VEC_FIND(&draft->hours, resource, obstacle->resource) - hours].value =
        obstacle->n * QUANTITY_ONE;

    const char *text = rc_printf(remedy->view->owner, "%lld", (long long) obstacle->n);
    cJSON *patch = merge_patch("spec.hours", obstacle->resource, json_add_string(NULL, NULL, text));
    remedy_note(remedy, "Budget", BY_ADMIN, change_policy(remedy, obstacle->policy, patch),
                "raise Budget %s to %s hours of %s", obstacle->policy->meta.name, text,
                obstacle->resource);
}

/* Running jobs go on spending while the user reads, so the least raise would not last.  This one
 * pays for another hour of those, and for the workload's whole run, or else an hour of it.  It has
 * two significant digits. */
static int64_t
enough_hours(const struct remedy *base, const struct spending *spending, int64_t requested)
{
    const struct sched_workload *workload = sched_workload(base->record->entry);
    usec_t run = workload->expected_runtime ? workload->expected_runtime : workload->time_limit;
    double units =
        (double) requested / (double) quantity_to_amount(spending->resource, QUANTITY_ONE);
    double hours = spending->spent + spending->rate +
                   units * (double) MAX(run, USEC_HOUR) / (double) USEC_HOUR;
    double step = MAX(pow(10, floor(log10(hours)) - 1), 1);
    return (int64_t) MIN(ceil(hours / step) * step, MAX_HOURS);
}

static void
find_in_budget(const struct remedy *base, const struct policy *policy,
               const inventory_need_vec *needs, obstacle_vec *obstacles)
{
    struct budget_status status = {0};
    sched_budget_status(base->sched, policy->meta.name, base->view->now, &status);
    VEC_FOR_EACH (spending, &status.resources) {
        int64_t requested = 0;
        VEC_FOR_EACH (need, needs) {
            if (need->resource == spending->resource &&
                budget_covers_flavor((const struct budget *) policy, need->flavor)) {
                requested = MAX(requested, need->requested);
            }
        }
        if (spending->spent_at && requested) {
            int64_t hours = enough_hours(base, spending, requested);
            VEC_PUSH(obstacles,
                     (struct obstacle){raise_budget, policy, spending->resource, 1, hours, hours});
        }
    }
    VEC_DESTROY(&status.resources);
}

void
find_budget_obstacles(const struct remedy *base, obstacle_vec *obstacles)
{
    policy_vec budgets = record_budgets(base->record);
    inventory_need_vec needs = {0};
    inventory_needs(base->sched, base->record->entry, &needs);
    VEC_FOR_EACH (budget, &budgets) {
        find_in_budget(base, *budget, &needs, obstacles);
    }
    VEC_DESTROY(&needs);
    VEC_DESTROY(&budgets);
}
