#include "policy_warnings.h"

#include "control/policy/record_budgets.h"
#include "control/workload/pod_defaults.h"
#include "control/workload/priority.h"
#include "control/workload/time_limit.h"
#include "usher/sched/policy.h"

static policy_vec
policies_over(const struct workload_record *record, enum policy_kind kind)
{
    policy_vec policies = {0};
    sched_policies_over(record->records->sched, kind, record_cluster_queue_name(record), &policies);
    return policies;
}

static void
warn_of_priority(const struct workload_record *record, cJSON *lines)
{
    struct priority priority;
    if (!record_priority(record, &priority)) {
        return;
    }
    policy_vec policies = policies_over(record, POLICY_QUEUE_POLICY);
    const struct policy *lowest = NULL;
    int32_t counted = priority.value;
    VEC_FOR_EACH (policy, &policies) {
        int32_t max =
            queue_policy_limits((const void *) *policy, record_known_user(record))->max_priority;
        lowest = max < counted ? *policy : lowest;
        counted = MIN(counted, max);
    }
    if (lowest) {
        json_adopt_string(lines, NULL,
                          xasprintf("the job's priority of %d will count as %d, the most that "
                                    "QueuePolicy %s allows its user (priority.max)",
                                    priority.value, counted, lowest->meta.name));
    }
    VEC_DESTROY(&policies);
}

static bool
asks_for(const struct workload_record *record, atom_t resource)
{
    const struct demand *demand = record_demand(record, &(reclaimable_span){0});
    bool found = false;
    VEC_FOR_EACH (pods, demand) {
        found |=
            pods->count && (amounts_get(&pods->quota, resource) || str_equal(resource, "pods"));
    }
    rc_unref(demand);
    return found && cluster_queue_covers(record_cluster_queue(record), resource);
}

/* Whether the job's ClusterQueue has the resource only in flavors that the Budget counts. */
static bool
covers_all_flavors(const struct budget *budget, const struct cluster_queue *queue, atom_t resource)
{
    VEC_FOR_EACH (group, &queue->member.groups) {
        VEC_FOR_EACH (quotas, &group->flavors) {
            if (ATOMS_CONTAIN(&group->resources, resource) &&
                !budget_covers_flavor(budget, quotas->flavor)) {
                return false;
            }
        }
    }
    return true;
}

static void
warn_of_budget(const struct workload_record *record, const struct budget *budget, usec_t now,
               cJSON *lines)
{
    struct budget_status status = {0};
    sched_budget_status(record->records->sched, budget->policy.meta.name, now, &status);
    VEC_FOR_EACH (spending, &status.resources) {
        if (spending->spent < spending->limit || !asks_for(record, spending->resource) ||
            !covers_all_flavors(budget, record_cluster_queue(record), spending->resource)) {
            continue;
        }
        struct buf line = {0};
        buf_printf(&line, "Budget %s has no hours of %s left, so the job will %s until ",
                   budget->policy.meta.name, spending->resource,
                   budget->demote ? "get only quota that nobody else wants" : "wait");
        if (status.period.end != USEC_NEVER && spending->limit > 0) {
            buf_printf(&line, "%s or until ", usec_format(status.period.end).text);
        }
        buf_add_string(&line, "the Budget is raised");
        json_adopt_string(lines, NULL, buf_steal(&line));
        break;
    }
    VEC_DESTROY(&status.resources);
}

static void
warn_of_budgets(const struct workload_record *record, usec_t now, cJSON *lines)
{
    policy_vec budgets = record_budgets(record);
    VEC_FOR_EACH (budget, &budgets) {
        warn_of_budget(record, (const void *) *budget, now, lines);
    }
    VEC_DESTROY(&budgets);
}

static void
warn_of_reservations(const struct workload_record *record, usec_t now, cJSON *lines)
{
    policy_vec policies = policies_over(record, POLICY_RESERVATION);
    VEC_FOR_EACH (policy, &policies) {
        const struct reservation *reservation = (const void *) *policy;
        usec_t limit = time_limit_left(record);
        if (reservation->resources.n || reservation->flavor || reservation->end <= now ||
            ATOMS_CONTAIN(&reservation->queues, record_cluster_queue_name(record)) ||
            (limit && now + limit <= reservation->start)) {
            continue;
        }
        struct buf line = {0};
        buf_printf(&line, "Reservation %s keeps all quota from %s, so the job will wait until %s",
                   (*policy)->meta.name, usec_format(reservation->start).text,
                   usec_format(reservation->end).text);
        if (now < reservation->start) {
            buf_add_string(&line, ". A job whose time limit ends before the Reservation may start");
        }
        json_adopt_string(lines, NULL, buf_steal(&line));
    }
    VEC_DESTROY(&policies);
}

void
policy_warnings_add(const struct workload_record *record, usec_t now, cJSON *lines)
{
    if (record_cluster_queue(record)) {
        warn_of_priority(record, lines);
        warn_of_budgets(record, now, lines);
        warn_of_reservations(record, now, lines);
    }
}
