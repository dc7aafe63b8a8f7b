#include "budget_log.h"

static void
log_period(struct budget_log *log, struct sched *sched, const struct policy *budget, usec_t until)
{
    struct budget_status status = {0};
    sched_budget_status(sched, budget->meta.name, until, &status);
    VEC_FOR_EACH (spending, &status.resources) {
        if (spending->spent > 0) {
            VEC_PUSH(&log->periods, (struct period_spending){(const struct budget *) budget,
                                                             status.period, *spending});
        }
    }
    VEC_DESTROY(&status.resources);
}

/* The end of a period is an event of the scheduler's, so one move passes at most one for each
 * Budget. */
void
budget_log_advance(struct budget_log *log, struct sched *sched, const policy_vec *policies,
                   usec_t before, usec_t now)
{
    if (now < log->next_end) {
        return;
    }
    log->next_end = USEC_NEVER;
    VEC_FOR_EACH (policy, policies) {
        if ((*policy)->kind == POLICY_BUDGET) {
            const struct budget *budget = (const struct budget *) *policy;
            usec_t end = budget_period_at(budget, before).end;
            if (end <= now) {
                log_period(log, sched, *policy, end - 1);
            }
            usec_t next_end = budget_period_at(budget, now).end;
            log->next_end = MIN(log->next_end, next_end);
        }
    }
}

void
budget_log_finish(struct budget_log *log, struct sched *sched, const policy_vec *policies,
                  usec_t now)
{
    VEC_FOR_EACH (policy, policies) {
        if ((*policy)->kind == POLICY_BUDGET) {
            log_period(log, sched, *policy, now);
        }
    }
}
