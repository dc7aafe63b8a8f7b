#include "spending_oracle.h"

#include <math.h>

#include "usher/sched/order.h"

/* One job's holding while neither it nor the tree changed. */
struct run {
    usec_t start, end;
    usec_t queued_at; /* Tells jobs apart. */
    int user;
    const char *namespace;
    char queue[8];
    unsigned places;
    int amounts[N_FLAVORS][N_RESOURCES];
};

static VEC(struct run) runs;
static usec_t charged_until;
static struct plain_spending spendings[N_OF_EACH_KIND];

static int
days_in_month(int year, int month)
{
    static const int days[] = {31, 28, 31, 30, 31, 30, 31, 31, 30, 31, 30, 31};
    bool leap = year % 4 == 0 && (year % 100 != 0 || year % 400 == 0);
    return days[month] + (month == 1 && leap);
}

static struct time_span
period_at(const struct plain_budget *budget, usec_t time)
{
    if (budget->period == PERIOD_NONE) {
        return (struct time_span){budget->created, USEC_NEVER};
    }
    if (budget->period == PERIOD_WEEK) {
        usec_t first_monday = 4 * USEC_DAY, week = 7 * USEC_DAY;
        usec_t start = time - (time - first_monday) % week;
        return (struct time_span){start, start + week};
    }
    int n_months = budget->period == PERIOD_MONTH ? 1 : budget->period == PERIOD_QUARTER ? 3 : 12;
    struct time_span period = {0};
    for (int month = 0; period.end <= time;) {
        period.start = period.end;
        for (int i = 0; i < n_months; i++, month++) {
            period.end += days_in_month(1970 + month / 12, month % 12) * USEC_DAY;
        }
    }
    return period;
}

static struct run
run_of(const struct holding *holding)
{
    const struct sched_workload *workload = holding->workload;
    struct run run = {
        .queued_at = workload->queued_at,
        .user = user_index(workload->user),
        .namespace = str_equal(workload->namespace, "ns") ? "ns" : "other",
        .places = holding->places,
    };
    strncpy(run.queue, workload->local_queue, sizeof run.queue - 1);
    memcpy(run.amounts, holding->amounts, sizeof run.amounts);
    return run;
}

static int
counted_amount(const struct plain_budget *budget, const struct run *run, int resource)
{
    const struct plain_policy *policy = &budget->policy;
    bool is_under = policy->target_kind == TARGET_USER
                        ? str_equal(policy->target, user_in_policy(run->user))
                        : (run->places & place_bit(policy->target)) &&
                              (!policy->namespace || str_equal(policy->namespace, run->namespace));
    int amount = 0;
    for (int flavor = 0; is_under && flavor < N_FLAVORS; flavor++) {
        if (budget->flavor == UNSET || budget->flavor == flavor) {
            amount += run->amounts[flavor][resource];
        }
    }
    return amount;
}

static void
charge(const struct sched_workload *workload, usec_t now)
{
    struct holding holding = holding_of(workload, workload->admission);
    struct run run = run_of(&holding);
    VEC_FOR_EACH (old, &runs) {
        if (old->end == charged_until && old->queued_at == run.queued_at &&
            old->places == run.places && !memcmp(old->amounts, run.amounts, sizeof run.amounts)) {
            old->end = now;
            return;
        }
    }
    run.start = charged_until;
    run.end = now;
    VEC_PUSH(&runs, run);
}

static void
add_up(const struct plain_budget *budget, usec_t now)
{
    struct plain_spending *spending = &spendings[budget - random_policies.budgets];
    if (spending->revision != budget->revision || now >= spending->period.end) {
        *spending = (struct plain_spending){period_at(budget, now), .revision = budget->revision};
    }
    for (int resource = 0; resource < N_RESOURCES; resource++) {
        double spent = 0;
        VEC_FOR_EACH (run, &runs) {
            usec_t duration = run->end - MAX(run->start, spending->period.start);
            if (duration > 0) {
                spent += counted_amount(budget, run, resource) * (double) duration / USEC_HOUR;
            }
        }
        spending->spent[resource] = spent;
        if (budget->hours[resource] == UNSET || spent < budget->hours[resource]) {
            spending->spent_by[resource] = 0;
        } else if (!spending->spent_by[resource]) {
            spending->spent_by[resource] = now;
        }
    }
}

void
spending_oracle_update(void)
{
    usec_t now = random_tree.harness->now;
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        if ((*job)->workload.admission) {
            charge(&(*job)->workload, now);
        }
    }
    charged_until = now;
    PLAIN_FOR_EACH (budget, budgets) {
        add_up(budget, now);
    }
}

void
spending_oracle_clear(void)
{
    VEC_DESTROY(&runs);
    memset(spendings, 0, sizeof spendings);
}

const struct plain_spending *
spending_of(const struct plain_budget *budget)
{
    return &spendings[budget - random_policies.budgets];
}

bool
budget_concerns(const struct plain_budget *budget, const struct holding *holding, usec_t time)
{
    for (int resource = 0; resource < N_RESOURCES; resource++) {
        usec_t spent_by = spending_of(budget)->spent_by[resource];
        if (spent_by && spent_by <= time) {
            struct run run = run_of(holding);
            if (counted_amount(budget, &run, resource)) {
                return true;
            }
        }
    }
    return false;
}

static int
run_total(const struct run *run, int resource)
{
    return run->amounts[0][resource] + run->amounts[1][resource];
}

/* The part of all weight that the moments before 'moment' have at 'time'. */
static double
weight_before(usec_t moment, usec_t time)
{
    return exp2((double) (MIN(moment, time) - time) / USEC_DAY);
}

static unsigned
present_places(const struct run *run)
{
    return places_of(oracle_queue(&tree_oracle, atom_find(run->queue)));
}

double
average_held(const struct oracle_member *target, atom_t user, int resource, usec_t time,
             bool in_doubt)
{
    double average = 0;
    int index = user_index(user);
    VEC_FOR_EACH (run, &runs) {
        if (run->user == index &&
            ((present_places(run) | (in_doubt ? run->places : 0)) & place_bit(target->name))) {
            average += run_total(run, resource) *
                       (weight_before(run->end, time) - weight_before(run->start, time));
        }
    }
    return average;
}

bool
any_run_has_moved(void)
{
    VEC_FOR_EACH (run, &runs) {
        if (run->places != present_places(run)) {
            return true;
        }
    }
    return false;
}

void
spending_oracle_tell_runs(void)
{
    struct sched *sched = random_tree.harness->sched;
    sched_advance_order(sched, random_tree.harness->now);
    sched_begin_past_use(sched);
    VEC_FOR_EACH (run, &runs) {
        for (int i = 0; i < N_RESOURCES; i++) {
            sched_add_past_use(sched, &(struct past_use){run->queue, resource_names[i],
                                                         user_names[run->user], run_total(run, i),
                                                         run->start, run->end});
        }
    }
    sched_end_past_use(sched);
}
