#include "record_budgets.h"

#include "control/workload/record_queries.h"

static bool
is_personal(const struct workload_record *record, const struct policy_target *target)
{
    return target->kind == TARGET_USER ? target->name == record_known_user(record)
                                       : target->namespace == record->namespace &&
                                             target->name == record_queue_name(record);
}

policy_vec
record_budgets(const struct workload_record *record)
{
    struct sched *sched = record->records->sched;
    policy_vec budgets = {0}, all = {0};
    sched_policies_over(sched, POLICY_BUDGET, record_cluster_queue_name(record), &budgets);
    sched_list_policies(sched, POLICY_BUDGET, &all);
    VEC_FOR_EACH (budget, &all) {
        if (!(*budget)->meta.error && is_personal(record, &(*budget)->target)) {
            VEC_PUSH(&budgets, *budget);
        }
    }
    VEC_DESTROY(&all);
    return budgets;
}
