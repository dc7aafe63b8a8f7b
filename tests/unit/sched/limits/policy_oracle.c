#include "policy_oracle.h"

#include <math.h>

#include "reservation_oracle.h"
#include "spending_oracle.h"

static bool
applies(const struct plain_policy *policy, unsigned places)
{
    return places & place_bit(policy->target);
}

static int
first_set(int a, int b)
{
    return a != UNSET ? a : b;
}

static struct plain_limits
limits_for(const struct plain_queue_policy *policy, atom_t user)
{
    struct plain_limits limits = policy->limits;
    if (policy->excepted[user_index(user)]) {
        limits.running = first_set(policy->exception.running, limits.running);
        limits.max_priority = first_set(policy->exception.max_priority, limits.max_priority);
        for (int i = 0; i < N_RESOURCES; i++) {
            limits.resources[i] = first_set(policy->exception.resources[i], limits.resources[i]);
        }
    }
    return limits;
}

static bool
passes_user_limit(const struct plain_queue_policy *policy, const struct holding *holding)
{
    const struct sched_workload *workload = holding->workload;
    int running = 1, held[N_RESOURCES] = {0};
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        const struct sched_workload *other = &(*job)->workload;
        if (other != workload && other->user == workload->user && admission_or_claim(other)) {
            struct holding its = holding_of(other, admission_or_claim(other));
            running += applies(&policy->policy, its.places);
            for (int i = 0; i < N_RESOURCES && applies(&policy->policy, its.places); i++) {
                held[i] += holding_total(&its, i);
            }
        }
    }
    struct plain_limits limits = limits_for(policy, workload->user);
    bool passes = limits.running != UNSET && running > limits.running;
    for (int i = 0; i < N_RESOURCES; i++) {
        int amount = holding_total(holding, i);
        passes |= amount && limits.resources[i] != UNSET && held[i] + amount > limits.resources[i];
    }
    return passes;
}

static bool
passes_sweep_limit(const struct sched_workload *workload)
{
    if (!workload->rules || !workload->rules->sweep_limit) {
        return false;
    }
    int running = 1;
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        const struct sched_workload *other = &(*job)->workload;
        bool counts = other->admission || (other->claim && !workload->claim);
        running += counts && other->rules && other->namespace == workload->namespace &&
                   other->rules->sweep == workload->rules->sweep;
    }
    return running > workload->rules->sweep_limit;
}

static unsigned
spent_budgets(const struct holding *holding, bool demote, usec_t time)
{
    unsigned rules = 0;
    PLAIN_FOR_EACH (budget, budgets) {
        if (budget->demote == demote && budget_concerns(budget, holding, time)) {
            rules |= budget->policy.rule;
        }
    }
    return rules;
}

unsigned
rules_against(const struct holding *holding)
{
    const struct sched_workload *workload = holding->workload;
    unsigned rules = spent_budgets(holding, false, random_tree.harness->now);
    rules |= workload->rules && workload->rules->after.n ? RULE_AFTER : 0;
    rules |= passes_sweep_limit(workload) ? RULE_SWEEP : 0;
    PLAIN_FOR_EACH (policy, queue_policies) {
        if (applies(&policy->policy, holding->places) && passes_user_limit(policy, holding)) {
            rules |= policy->policy.rule;
        }
    }
    return rules;
}

unsigned
rules_demoting(const struct holding *holding, usec_t time)
{
    return spent_budgets(holding, true, time);
}

/* The part of 'holding' that is of one pair. */
static struct holding
part_of(const struct holding *holding, int flavor, int resource)
{
    struct holding part = {holding->workload, holding->places};
    part.amounts[flavor][resource] = holding->amounts[flavor][resource];
    return part;
}

/* In doubt is a job that could use this pair, but not another that it needs with it. */
static bool
wants(const struct sched_workload *workload, int flavor, int resource, bool in_doubt)
{
    struct choices choices = choices_of(workload);
    VEC_FOR_EACH (choice, &choices) {
        struct holding asked = in_doubt ? part_of(choice, flavor, resource) : *choice;
        if (choice->amounts[flavor][resource] && !rules_against(&asked) &&
            !rules_demoting(&asked, random_tree.harness->now) &&
            holding_fits(&asked, &(struct usage){0}, in_doubt) &&
            !(in_doubt ? reservations_keep(&asked) : reservations_against(&asked, true))) {
            return true;
        }
    }
    return false;
}

bool
is_wanted_by_others(const struct holding *holding, bool in_doubt)
{
    struct usage before = usage_now(), after = before;
    usage_add(&after, holding);
    bool wanted = false;
    PAIRS_FOR_EACH (flavor, resource) {
        struct holding part = part_of(holding, flavor, resource);
        if (!rules_demoting(&part, random_tree.harness->now)) {
            continue;
        }
        VEC_FOR_EACH (job, &random_tree.harness->jobs) {
            const struct sched_workload *other = &(*job)->workload;
            wanted = wanted ||
                     (other != holding->workload && is_candidate(other) &&
                      (in_doubt || !other->claim) && wants(other, flavor, resource, in_doubt) &&
                      room_in(queue_of(other), &after, flavor, resource) <
                          room_in(queue_of(other), &before, flavor, resource));
        }
    }
    return wanted;
}

int32_t
priority_in_force(const struct sched_workload *workload)
{
    int32_t priority = workload->priority;
    PLAIN_FOR_EACH (policy, queue_policies) {
        int most = limits_for(policy, workload->user).max_priority;
        if (most != UNSET && applies(&policy->policy, places_of(queue_of(workload)))) {
            priority = MIN(priority, most);
        }
    }
    return priority;
}

static usec_t
place_of(const struct sched_workload *workload)
{
    return workload->place ? workload->place : workload->queued_at;
}

int32_t
priority_in_order(const struct sched_workload *workload)
{
    int32_t base = priority_in_force(workload), highest = base;
    PLAIN_FOR_EACH (policy, queue_policies) {
        if (policy->add && applies(&policy->policy, places_of(queue_of(workload)))) {
            usec_t waited = random_tree.harness->now - place_of(workload);
            int32_t aged = base + policy->add * (int32_t) (waited / policy->every);
            highest = MAX(highest, policy->up_to == UNSET ? aged : MIN(aged, policy->up_to));
        }
    }
    return highest;
}

/* The widest target of a policy with fairBetweenUsers over 'member', or NULL. */
static const struct oracle_member *
fair_target(const struct oracle_member *member)
{
    const struct oracle_member *wider = member->parent ? fair_target(member->parent) : NULL;
    PLAIN_FOR_EACH (policy, queue_policies) {
        if (!wider && policy->fair && str_equal(policy->policy.target, member->name)) {
            return member;
        }
    }
    return wider;
}

static int
capacity_of(const struct oracle_member *target, int resource)
{
    int capacity = 0;
    for (int flavor = 0; flavor < N_FLAVORS && has_flavor(target, flavor); flavor++) {
        capacity += room_in(target, &(struct usage){0}, flavor, resource);
    }
    return capacity;
}

struct range {
    double low, high;
};

/* The scheduler's figure may be as old as this. */
#define RECENT_USE_AGE (5 * USEC_MINUTE + USEC_SECOND)

/* The scheduler's average has claims in it, which last for minutes. */
#define RECENT_USE_ROUNDING 0.02

static struct range
recent_use(const struct oracle_member *target, atom_t user)
{
    struct range use = {0};
    for (int resource = 0; resource < N_RESOURCES; resource++) {
        int capacity = capacity_of(target, resource), held = 0;
        VEC_FOR_EACH (job, &random_tree.harness->jobs) {
            const struct sched_workload *other = &(*job)->workload;
            if (other->user == user && admission_or_claim(other)) {
                struct holding holding = holding_of(other, admission_or_claim(other));
                held += holding.places & place_bit(target->name) ? holding_total(&holding, resource)
                                                                 : 0;
            }
        }
        if (capacity) {
            usec_t now = random_tree.harness->now, then = now - RECENT_USE_AGE;
            double low = fmin(average_held(target, user, resource, now, false),
                              average_held(target, user, resource, then, false));
            double high = fmax(average_held(target, user, resource, now, true),
                               average_held(target, user, resource, then, true));
            use.low = MAX(use.low, (held + low) / capacity);
            use.high = MAX(use.high, (held + high) / capacity);
        }
    }
    return use;
}

bool
ranks_local_queues(const struct oracle_member *queue)
{
    return random_tree.harness->policy.admission_fair_sharing &&
           queue->queue->usage_based_admission;
}

bool
is_ahead(const struct sched_workload *a, const struct sched_workload *b)
{
    const struct oracle_member *queue = queue_of(a);
    if (ranks_local_queues(queue) && a->namespace != b->namespace) {
        return false;
    }
    if (priority_in_order(a) != priority_in_order(b)) {
        return priority_in_order(a) > priority_in_order(b);
    }
    if (a->pinned != b->pinned) {
        return a->pinned;
    }
    const struct oracle_member *target = fair_target(queue);
    if (target && !a->pinned && a->user != b->user) {
        return recent_use(target, a->user).high + RECENT_USE_ROUNDING <
               recent_use(target, b->user).low;
    }
    return place_of(a) < place_of(b);
}

bool
may_preempt(const struct sched_workload *preemptor, const struct sched_workload *victim)
{
    struct sched_workload p = *preemptor, v = *victim;
    struct holding held = holding_of(victim, victim->admission);
    p.priority = priority_in_force(preemptor);
    v.priority = rules_demoting(&held, victim->reserved_at) ? INT32_MIN : priority_in_force(victim);
    return oracle_may_preempt(&tree_oracle, &p, &v, random_tree.harness->now);
}
