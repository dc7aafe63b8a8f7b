/* The rules of all policies together, on random trees, judged by the oracles.
 *
 * SEED is the first seed, and STEPS the number of events in all.  Each seed is one tree. */
#include <math.h>
#include <stdio.h>

#include "policy_oracle.h"
#include "policy_run.h"
#include "reservation_oracle.h"
#include "sched/state/state.h"
#include "spending_oracle.h"
#include "unit/test.h"
#include "usher/sched/order.h"

#define HOURS_ROUNDING 1e-3

/* What the runs must reach for the laws to mean anything. */
#define CASES(X)                                                                                   \
    X(admissions)                                                                                  \
    X(claims)                                                                                      \
    X(states_at_rest)                                                                              \
    X(held_by_user_limit)                                                                          \
    X(held_by_sweep)                                                                               \
    X(held_by_dependency)                                                                          \
    X(held_by_budget)                                                                              \
    X(held_by_demotion)                                                                            \
    X(spent_of_cluster_queue)                                                                      \
    X(spent_of_cohort)                                                                             \
    X(spent_of_local_queue)                                                                        \
    X(spent_of_user)                                                                               \
    X(steered_to_another_flavor)                                                                   \
    X(shrunk_to_user_limit)                                                                        \
    X(passed_held_head)                                                                            \
    X(ordered_by_ceiling)                                                                          \
    X(ordered_by_aging)                                                                            \
    X(ordered_by_top)                                                                              \
    X(ordered_by_recent_use)                                                                       \
    X(held_by_reservation)                                                                         \
    X(started_to_end_in_time)                                                                      \
    X(started_on_reserved_quota)                                                                   \
    X(evicted_for_reservation)                                                                     \
    X(backfill_holder_stayed)                                                                      \
    X(demoted_starts)                                                                              \
    X(demoted_victims)

static struct {
#define DECLARE(name) long name;
    CASES(DECLARE)
} reached;

static const struct test_job *judged; /* For print_state(). */

static bool
keeps_order(const struct oracle_member *queue)
{
    return queue->queue->strict_fifo || queue->queue->backfill;
}

/* Whether the scheduler is keeping some preemption from recurring. */
static bool
is_looping(void)
{
    VEC_FOR_EACH (tree, &random_tree.harness->sched->trees) {
        if ((*tree)->loops.found_at) {
            return true;
        }
    }
    return false;
}

/* How a waiting job stands with the rules, over its choices of flavors. */
struct standing {
    unsigned against; /* The rules that refuse or demote any choice. */
    bool is_possible; /* Some choice could ever fit. */
    bool is_held;   /* The rules keep it from every choice that could ever fit, and there is one. */
    bool may_block; /* It would wait with no policy too. */
    bool can_start; /* Some choice fits now, and every rule allows it. */
};

static bool
fits_own_limits(const struct holding *holding, const struct usage *usage)
{
    bool fits = true;
    PAIRS_FOR_EACH (flavor, resource) {
        int amount = holding->amounts[flavor][resource];
        fits &= !amount || amount <= room_in(queue_of(holding->workload), usage, flavor, resource);
    }
    return fits;
}

static struct standing
standing_of(const struct sched_workload *workload)
{
    struct standing standing = {0};
    struct choices choices = choices_of(workload);
    struct usage usage = usage_now();
    bool any_open = false;
    VEC_FOR_EACH (choice, &choices) {
        unsigned refusing = rules_against(choice), reserving = reservations_against(choice, true);
        unsigned demoting = rules_demoting(choice, random_tree.harness->now);
        standing.against |= refusing | reserving | demoting | reservations_awaited(choice);
        if (!holding_fits(choice, &(struct usage){0}, true)) {
            continue;
        }
        standing.is_possible = true;
        if (!refusing) {
            any_open |= !reserving || !reservations_keep(choice);
            standing.may_block |= !demoting && !(reserving && reservations_keep(choice));
            standing.can_start |= !reserving && holding_fits(choice, &usage, false) &&
                                  !(demoting && (!fits_own_limits(choice, &usage) ||
                                                 is_wanted_by_others(choice, true)));
        }
    }
    standing.is_held = standing.is_possible && !any_open;
    standing.may_block |= !standing.is_possible &&
                          !rules_against(&(struct holding){workload, choices.items[0].places});
    return standing;
}

static void
judge_order_of_start(const struct sched_workload *workload)
{
    const struct cluster_queue *queue = queue_of(workload)->queue;
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        const struct sched_workload *other = &(*job)->workload;
        if (other->local_queue != workload->local_queue || !is_candidate(other) || other->claim ||
            !is_ahead(other, workload)) {
            continue;
        }
        struct standing standing = standing_of(other);
        bool is_strict = queue->strict_fifo && !queue->backfill;
        bool is_alike =
            other->demand == workload->demand && other->time_limit == workload->time_limit;
        judged = *job;
        bool gives_way = queue->within_queue && !oracle_min_runtime(queue_of(other)) &&
                         priority_in_force(workload) > priority_in_force(other);
        LAW(!(is_strict && standing.may_block && !standing.against && !gives_way));
        LAW(!(is_alike && !queue->backfill && !standing.against && other->user == workload->user));
        reached.passed_held_head += is_strict && standing.is_held;
    }
}

static void
judge_admission(struct harness *harness, struct test_job *job, const struct admission *admission)
{
    const struct sched_workload *workload = &(judged = job)->workload;
    struct holding holding = holding_of(workload, admission);
    struct usage usage = usage_now();
    LAW(is_candidate(workload));
    LAW(holding_fits(&holding, &usage, true));
    LAW(!rules_against(&holding));
    LAW(!reservations_against(&holding, false));
    if (rules_demoting(&holding, harness->now) && !workload->claim) {
        LAW(!is_wanted_by_others(&holding, false));
        reached.demoted_starts++;
    }

    struct holding whole = holding;
    PAIRS_FOR_EACH (flavor, resource) {
        whole.amounts[flavor][resource] *= workload->demand->items[0].count;
        whole.amounts[flavor][resource] /= admission->assignments.items[0].count;
    }
    reached.shrunk_to_user_limit += !!(rules_against(&whole) & RULES_OF(POLICY_QUEUE_POLICY));
    reached.steered_to_another_flavor +=
        !!(standing_of(workload).against & ~rules_demoting(&holding, harness->now));
    reached.started_on_reserved_quota += !fits_own_limits(&holding, &usage);
    struct sched_workload endless = *workload;
    endless.time_limit = 0;
    holding.workload = &endless;
    reached.started_to_end_in_time += !workload->claim && reservations_against(&holding, false);
    reached.admissions++;
    if (!workload->claim) {
        judge_order_of_start(workload);
    }
}

static bool
is_demoted(const struct sched_workload *workload)
{
    struct holding holding = holding_of(workload, workload->admission);
    return rules_demoting(&holding, workload->reserved_at);
}

/* No job is evicted in place of a demoted one that holds the same in the same queue. */
static void
judge_choice_of_victim(const struct sched_workload *preemptor, const struct sched_workload *victim,
                       const struct sched_victim *victims, size_t n_victims)
{
    struct holding freed = holding_of(victim, victim->admission);
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        const struct sched_workload *other = &(*job)->workload;
        bool is_spared = other->admission && !other->evicted;
        for (size_t i = 0; i < n_victims; i++) {
            is_spared &= victims[i].owner != *job;
        }
        if (is_spared && other->local_queue == victim->local_queue && is_demoted(other) &&
            may_preempt(preemptor, other) && !is_looping() && !tree_has_nodes()) {
            struct holding held = holding_of(other, other->admission);
            LAW(is_demoted(victim) ||
                memcmp(held.amounts, freed.amounts, sizeof held.amounts) != 0);
        }
    }
}

/* The earlier claimant is told of its loss afterwards. */
static bool
is_inherited(const struct claim *claim, const struct test_job *heir)
{
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        const struct claim *earlier = *job == heir ? NULL : (*job)->workload.claim;
        for (size_t i = 0; earlier && i < earlier->victims.n; i++) {
            if (VEC_CONTAINS(&claim->victims, earlier->victims.items[i])) {
                return true;
            }
        }
    }
    return false;
}

static void
judge_claim(struct harness *harness, struct test_job *job, const struct claim *claim,
            const struct sched_victim *victims, size_t n_victims)
{
    if (!claim) {
        return;
    }
    struct holding holding = holding_of(&(judged = job)->workload, claim->admission);
    LAW(is_candidate(&job->workload));
    LAW(!rules_against(&holding));
    LAW(!n_victims || !rules_demoting(&holding, harness->now));
    for (size_t i = 0; i < n_victims; i++) {
        const struct sched_workload *victim = &((struct test_job *) victims[i].owner)->workload;
        LAW(may_preempt(&job->workload, victim));
        judge_choice_of_victim(&job->workload, victim, victims, n_victims);
        struct holding freed = holding_of(victim, victim->admission);
        LAW(victim->local_queue == job->workload.local_queue ||
            !is_held_out_of_reservation(&freed));
        reached.demoted_victims += is_demoted(victim);
    }
    for (size_t i = 0; i < n_victims; i++) {
        ((struct test_job *) victims[i].owner)->workload.evicted = true; /* As the harness will. */
    }
    LAW(is_inherited(claim, job) || !reservations_against(&holding, false));
    reached.claims++;
}

/* Whether a job holds a flavor that its queue lists no longer.  The manual leaves open what that
 * means to a Reservation. */
static bool
any_holds_dropped_flavor(void)
{
    struct usage usage = usage_now();
    for (size_t i = 0; i < tree_oracle.n; i++) {
        if (usage.of[i][1][0] && !has_flavor(&tree_oracle.members[i], 1)) {
            return true;
        }
    }
    return false;
}

static void
judge_eviction(struct harness *harness UNUSED, struct test_job *job, const struct reservation *by)
{
    const struct plain_reservation *reservation =
        &random_policies.reservations[by->policy.meta.name[1] - '0'];
    LAW((judged = job)->workload.admission && !job->workload.evicted);
    LAW(reservation->policy.exists && reservation->evict);
    LAW(reservation_is_short(reservation, false) || any_holds_dropped_flavor());
    reached.evicted_for_reservation++;
}

/* Whether a job is behind one that may block it, or such a job of another queue may be keeping
 * quota from borrowers. */
static bool
may_be_blocked(const struct sched_workload *workload)
{
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        const struct sched_workload *other = &(*job)->workload;
        if (other == workload || !is_candidate(other) || !keeps_order(queue_of(other)) ||
            !standing_of(other).may_block) {
            continue;
        }
        const struct oracle_member *queue = queue_of(other);
        if (queue == queue_of(workload)
                ? queue->queue->backfill || !is_ahead(workload, other)
                : (places_of(queue) & places_of(queue_of(workload))) &&
                      (queue->queue->backfill || queue->queue->reclaim != PREEMPT_ANY)) {
            return true;
        }
    }
    return false;
}

/* Whether a job alone in its tree would fit if it evicted all that it may. */
static bool
could_preempt(const struct sched_workload *workload)
{
    struct choices choices = choices_of(workload);
    if (queue_of(workload)->parent || choices.n > 1) {
        return false;
    }
    struct usage usage = {0};
    VEC_FOR_EACH (job, &random_tree.harness->jobs) {
        const struct sched_workload *other = &(*job)->workload;
        if (other->admission && !may_preempt(workload, other)) {
            struct holding holding = holding_of(other, other->admission);
            usage_add(&usage, &holding);
        }
    }
    return holding_fits(&choices.items[0], &usage, false);
}

static unsigned
rules_named_in(const char *message)
{
    unsigned rules = (strstr(message, "usher/after") ? RULE_AFTER : 0) |
                     (strstr(message, "usher/sweep-limit") ? RULE_SWEEP : 0);
    for (int kind = 0; kind < N_POLICY_KINDS; kind++) {
        for (int index = 0; index < N_OF_EACH_KIND; index++) {
            char name[32];
            snprintf(name, sizeof name, "%s %c%d", policy_kind_names[kind], "pbr"[kind], index);
            rules |= strstr(message, name) ? RULE_OF(kind, index) : 0;
        }
    }
    return rules;
}

static void
judge_explanation(const struct test_job *job, const struct standing *standing)
{
    struct buf message = {0};
    sched_explain(random_tree.harness->sched, job->entry, random_tree.harness->now, &message);
    LAW(message.length);
    unsigned named = rules_named_in(message.data);
    LAW(job->n_waits);

    /* The oracle asks about the smallest size, and as if evicted jobs had stopped. */
    const struct demand *demand = job->workload.demand;
    bool is_plain = run_is_at_rest() && demand->n == 1 && !demand->items[0].min_count;
    LAW(!(named & ~standing->against & ~(is_plain ? 0 : RULES_OF(POLICY_RESERVATION))));

    /* No pass is due when a job that is not the head comes to reach a Reservation. */
    LAW(named || !standing->is_held ||
        reservation_came_in_reach(&job->workload, random_tree.harness->sched->now));
    PLAIN_FOR_EACH (budget, budgets) {
        usec_t reset = spending_of(budget)->period.end;
        if (named == budget->policy.rule) {
            LAW(strstr(message.data,
                       reset == USEC_NEVER ? "until it is raised" : usec_format(reset).text));
            *(budget->demote ? &reached.held_by_demotion : &reached.held_by_budget) += 1;
        }
    }
    reached.held_by_user_limit += !!(named & RULES_OF(POLICY_QUEUE_POLICY));
    reached.held_by_reservation += !!(named & RULES_OF(POLICY_RESERVATION));
    reached.held_by_sweep += !!(named & RULE_SWEEP);
    reached.held_by_dependency += !!(named & RULE_AFTER);
    buf_destroy(&message);
}

static void
judge_waiting(const struct test_job *job, bool at_rest)
{
    const struct sched_workload *workload = &(judged = job)->workload;
    if (workload->claim) {
        struct holding claimed = holding_of(workload, workload->claim->admission);
        LAW(!at_rest && !rules_against(&claimed));
        return;
    }
    struct standing standing = standing_of(workload);
    judge_explanation(job, &standing);

    /* The oracle knows no nodes, and pod sets take their flavors one after the other. */
    if (at_rest && !tree_has_nodes() && workload->demand->n == 1) {
        LAW(!standing.can_start || may_be_blocked(workload));
        LAW(standing.against || !could_preempt(workload) || is_looping() ||
            may_be_blocked(workload));
    }
}

static void
judge_spending(const struct plain_budget *budget)
{
    struct budget_status status = {0};
    sched_budget_status(random_tree.harness->sched, atom_find(budget->policy.name),
                        random_tree.harness->now, &status);
    const struct plain_spending *expected = spending_of(budget);
    LAW(status.period.start == expected->period.start && status.period.end == expected->period.end);
    LAW((int) status.resources.n == (budget->hours[0] != UNSET) + (budget->hours[1] != UNSET));
    VEC_FOR_EACH (spending, &status.resources) {
        int resource = str_index(spending->resource, resource_names, N_RESOURCES);
        LAW(fabs(spending->spent - expected->spent[resource]) < HOURS_ROUNDING);
        LAW(!spending->spent_at == !expected->spent_by[resource]);
        long *const counts[] = {
            [TARGET_CLUSTER_QUEUE] = &reached.spent_of_cluster_queue,
            [TARGET_COHORT] = &reached.spent_of_cohort,
            [TARGET_LOCAL_QUEUE] = &reached.spent_of_local_queue,
            [TARGET_USER] = &reached.spent_of_user,
        };
        *counts[budget->policy.target_kind] += spending->spent_at != 0;
    }
    VEC_DESTROY(&status.resources);
}

static void
judge_order(const struct oracle_member *queue)
{
    void *owners[STEPS_PER_TREE];
    size_t n = sched_pending(random_tree.harness->sched, queue->name, owners, ARRAY_SIZE(owners));
    for (size_t i = 1; i < n; i++) {
        const struct sched_workload *earlier = &((struct test_job *) owners[i - 1])->workload;
        const struct sched_workload *later = &(judged = owners[i])->workload;
        if (!is_candidate(earlier) || !is_candidate(later) || earlier->claim ||
            sched_holds_reservation(((struct test_job *) owners[i - 1])->entry)) {
            continue;
        }
        LAW(!is_ahead(later, earlier));
        if (is_ahead(earlier, later)) {
            int32_t gap = priority_in_order(earlier) - priority_in_order(later);
            bool is_newer = earlier->queued_at > later->queued_at;
            reached.ordered_by_ceiling += earlier->priority < later->priority &&
                                          priority_in_force(earlier) >= priority_in_force(later);
            reached.ordered_by_aging += priority_in_force(earlier) < priority_in_force(later);
            reached.ordered_by_top += !gap && is_newer && earlier->place;
            reached.ordered_by_recent_use += !gap && is_newer && !earlier->place;
        }
    }
}

static void
judge_state(struct harness *harness)
{
    bool at_rest = run_is_at_rest();
    reached.states_at_rest += at_rest;
    PLAIN_FOR_EACH (budget, budgets) {
        judge_spending(budget);
    }
    PLAIN_FOR_EACH (reservation, reservations) {
        LAW(!reservation->evict || !at_rest || !reservation_is_short(reservation, true) ||
            any_holds_dropped_flavor());
    }
    VEC_FOR_EACH (job, &harness->jobs) {
        if (is_candidate(&(*job)->workload)) {
            judge_waiting(*job, at_rest);
        } else if ((*job)->workload.admission) {
            judged = *job;
            LAW(sched_is_demoted(harness->sched, (*job)->entry) == is_demoted(&(*job)->workload));
        }
    }
    sched_advance_order(harness->sched, harness->now);
    for (size_t i = 0; i < tree_oracle.n; i++) {
        if (tree_oracle.members[i].queue) {
            judge_order(&tree_oracle.members[i]);
        }
    }
    LAW(!sched_recount(harness->sched));
}

/* A backfill reservation goes to another job of the queue only for a reason that the manual gives.
 * 'holders' has the 'queued_at' of those that held one after the last passes. */
static void
judge_backfill_holders(struct harness *harness)
{
    static usec_t holders[STEPS_PER_TREE];
    static size_t n_holders;
    static int last_step, last_evictions;
    bool is_comparable = random_tree.step - last_step <= 1 && random_tree.step >= last_step &&
                         last_evictions == harness->n_evictions;
    VEC_FOR_EACH (job, &harness->jobs) {
        const struct sched_workload *old = &(*job)->workload;
        bool held = false;
        for (size_t i = 0; i < n_holders; i++) {
            held |= holders[i] == old->queued_at;
        }
        if (!held || !is_comparable || !is_candidate(old) || old->claim || tree_has_nodes() ||
            standing_of(old).against || !standing_of(old).is_possible) {
            continue;
        }
        VEC_FOR_EACH (other, &harness->jobs) {
            const struct sched_workload *new = &(*other)->workload;
            if (new->local_queue != old->local_queue || new == old) {
                continue;
            }
            int32_t gap = priority_in_force(new) - priority_in_force(old);
            judged = *job;
            LAW(!sched_holds_reservation((*other)->entry) || gap > 0 || (!gap && new->place));
            reached.backfill_holder_stayed +=
                sched_holds_reservation((*job)->entry) && is_candidate(new) && is_ahead(new, old);
        }
    }
    n_holders = 0;
    VEC_FOR_EACH (job, &harness->jobs) {
        if (sched_holds_reservation((*job)->entry)) {
            holders[n_holders++] = (*job)->workload.queued_at;
        }
    }
    last_step = random_tree.step;
    last_evictions = harness->n_evictions;
}

static void
begin_judging(struct harness *harness)
{
    harness->before_admit = judge_admission;
    harness->before_claim = judge_claim;
    harness->before_evict = judge_eviction;
}

static void
play(unsigned seed)
{
    policy_run_play(seed, &(struct run_hooks){begin_judging, judge_backfill_holders, judge_state});
}

TEST(the_rules_hold_together)
{
    random_tree_play_seeds(play, 6000);
    random_tree.harness = NULL;
#define PRINT(name) printf("%8ld %s\n", reached.name, #name);
    CASES(PRINT)
#define REQUIRE(name) assert_true(reached.name > 0);
    CASES(REQUIRE)
    assert_int_equal(atom_count(), 0);
}

/* After a failure, prints all that is needed to write the case down. */
static int
print_state(void **state UNUSED)
{
    if (random_tree.harness) {
        policy_run_print(judged);
    }
    return 0;
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(the_rules_hold_together, print_state),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
