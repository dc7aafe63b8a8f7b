#include "trial.h"

#include "policy_wait.h"
#include "sched/limits/limit_table.h"
#include "sched/quota/quota_request.h"
#include "sched/state/state.h"
#include "usher/sched/order.h"

/* In the optimistic trial, a job of unknown run time runs on for this part of its time so far. */
#define UNKNOWN_RUN_DIVISOR 4

/* The latest ends of jobs, which explain the starts at the same instant. */
struct latest_ends {
    usec_t time;
    struct basis basis;
};

struct trial {
    const struct trial_plan *plan;
    size_t index;
    size_t n_unstarted;           /* Awaited jobs. */
    struct table ends_by_tree;    /* Each cohort tree's struct latest_ends. */
    struct latest_ends all_trees; /* Trees affect each other where they share nodes. */
};

static struct trial_job *
job_of(struct simulator_job *simulated)
{
    return CONTAINER_OF(simulated, struct trial_job, simulated);
}

static void
add_end(struct latest_ends *ends, usec_t now, struct basis basis)
{
    *ends = (struct latest_ends){now, ends->time == now ? basis_join(ends->basis, basis) : basis};
}

/* The flags for the Budgets that reset at 'now', and the Reservations that begin or end then. */
static uint16_t
calendar_flags(const struct sched *sched, usec_t now)
{
    uint16_t flags = 0;
    TABLE_FOR_EACH (const struct budget, budget, &sched->limits.policies[POLICY_BUDGET]) {
        flags |=
            now % USEC_DAY == 0 && budget_period_at(budget, now).start == now ? BASIS_BUDGET : 0;
    }
    TABLE_FOR_EACH (const struct reservation, reservation,
                    &sched->limits.policies[POLICY_RESERVATION]) {
        flags |= reservation->start == now || reservation->end == now ? BASIS_RESERVATION : 0;
    }
    return flags;
}

/* Whether a limit refuses 'job' in the real scheduler.  Asking for the reason leaves no mark. */
static bool
is_refused_at_present(const struct trial *trial, const struct trial_job *job)
{
    struct wait_reason reason = {0};
    bool refused = job->entry->shape && limits_refuse(trial->plan->sched, job->entry, &reason);
    wait_reason_destroy(&reason);
    return refused;
}

/* The basis of a decision about 'job' that is made at 'now'. */
static struct basis
basis_of_decision(const struct trial *trial, const struct trial_job *job, usec_t now)
{
    const struct latest_ends *own = table_find(&trial->ends_by_tree, NULL, entry_tree(job->entry));
    if (own && own->time == now) {
        return own->basis;
    }
    if (now == trial->plan->now) {
        return (struct basis){0};
    }
    if (trial->all_trees.time == now) {
        return trial->all_trees.basis;
    }
    struct basis timed = {.flags = calendar_flags(trial->plan->sched, now)};
    if (timed.flags && is_refused_at_present(trial, job)) {
        return timed;
    }
    timed.flags = timed.flags ? timed.flags : BASIS_RULES;
    return own ? basis_join(own->basis, timed) : timed;
}

static bool
has_checks(const struct sched *sched, const struct admission *admission)
{
    const struct queue *queue = table_find(&sched->queues, NULL, admission->cluster_queue);
    for (size_t i = 0; queue && queue->spec && i < queue->spec->checks.n; i++) {
        if (check_rule_applies(&queue->spec->checks.items[i], admission)) {
            return true;
        }
    }
    return false;
}

/* Nothing tells when a provider will bring nodes.  So a job that waits for them keeps its quota
 * without end, and no other job's start rests on its run.  Only in the optimistic trial do they
 * come at once. */
static bool
on_quota(void *trial_, struct simulator_job *simulated, usec_t now)
{
    struct trial *trial = trial_;
    struct trial_job *job = job_of(simulated);
    const struct admission *admission = sched_workload(simulated->entry)->admission;
    bool checked = has_checks(trial->plan->sched, admission);
    job->awaits_nodes =
        checked && trial->plan->awaits_nodes && trial->index != TRIAL_OPTIMISTIC &&
        trial->plan->awaits_nodes(job->entry->owner, admission, !job->has_real_admission);
    job->has_real_admission = false;
    struct basis basis = basis_of_decision(trial, job, now);
    if (checked && !job->awaits_nodes) {
        basis.flags |= BASIS_CHECKS;
    }
    const struct job_rules *rules = job->entry->workload.rules;
    if (rules && VEC_FIND(&rules->after, outcome, AWAIT_SUCCEEDED)) {
        basis.flags |= BASIS_AFTER;
    }
    job->end_basis = basis_join(basis, basis_of_run(job->spread));
    if (job->awaited && job->start == USEC_NEVER) {
        job->start = now;
        job->basis = basis;
        job->needs_nodes = job->awaits_nodes;
        trial->n_unstarted--;
    }
    return !job->awaits_nodes;
}

static void
on_stopping(void *trial, struct simulator_job *simulated, usec_t now)
{
    struct trial_job *job = job_of(simulated);
    job->end_basis = basis_of_decision(trial, job, now);
    job->end_basis.flags |= BASIS_GRACE;
}

static void
on_stopped(void *trial_, struct simulator_job *simulated, usec_t now, bool evicted)
{
    struct trial *trial = trial_;
    const struct trial_job *job = job_of(simulated);
    if (evicted && !simulator_job_is_stopping(simulated)) {
        on_stopping(trial, simulated, now); /* It has no grace period. */
    }
    const struct cohort_tree *tree = entry_tree(job->entry);
    struct latest_ends *ends = table_find(&trial->ends_by_tree, NULL, tree);
    if (!ends) {
        table_put(&trial->ends_by_tree, NULL, tree, ends = xcalloc(1, sizeof *ends));
    }
    add_end(ends, now, job->end_basis);
    add_end(&trial->all_trees, now, job->end_basis);
}

/* The run time of 'job' in trial 'index'.  The trials after the first come in pairs that mirror
 * each other around the median. */
static usec_t
draw(const struct trial_job *job, size_t index, usec_t now)
{
    if (!job->spread) {
        usec_t began = job->entry->workload.admitted_at, elapsed = began ? now - began : 0;
        return index == TRIAL_OPTIMISTIC ? elapsed + elapsed / UNKNOWN_RUN_DIVISOR : USEC_NEVER;
    }
    if (index >= TRIAL_PESSIMISTIC) {
        return index == TRIAL_OPTIMISTIC ? job->spread->optimistic : job->spread->pessimistic;
    }
    size_t step = index % 2 ? (index + 1) / 2 : RUNTIME_STRATA - index / 2;
    size_t stratum = (RUNTIME_STRATA / 2 + step * job->stride) % RUNTIME_STRATA;
    return job->spread->strata[stratum];
}

/* Victims take their whole grace period, except in the optimistic trial.  Pods that reach a time
 * limit take theirs only in the pessimistic one, since most jobs end before their limit. */
static void
submit(struct simulator *simulator, struct trial_job *job, size_t index, usec_t now)
{
    struct sched_workload workload = job->entry->workload;
    if (index == TRIAL_OPTIMISTIC) {
        workload.grace_period = workload.stops_by = 0;
    }
    job->simulated = (struct simulator_job){
        .runtime = draw(job, index, now),
        .overtime = index == TRIAL_PESSIMISTIC ? workload.grace_period : 0,
    };
    simulator_submit(simulator, &job->simulated, &workload);
    sched_set_reservation(simulator_sched(simulator), job->simulated.entry,
                          sched_holds_reservation(job->entry));
    job->start = USEC_NEVER;
    job->needs_nodes = job->awaits_nodes = false;
    job->has_real_admission = workload.admission && !workload.admitted_at && !workload.evicted;
    job->end_basis = simulator_job_is_stopping(&job->simulated)
                         ? (struct basis){.flags = BASIS_GRACE}
                         : basis_of_run(job->spread);
}

/* Workloads with the same shape and rules wait for the same reason, and share the estimate. */
static void
note_policy_waits(struct trial_plan *plan, struct sched *played)
{
    struct table by_shape = {0};
    VEC_FOR_EACH (job, &plan->jobs) {
        const struct sched_entry *entry = job->simulated.entry;
        if (!job->wanted || !entry || !entry->shape || !entry->shape->limit_rows) {
            continue;
        }
        struct estimate *estimate = table_find(&by_shape, entry->workload.rules, entry->shape);
        if (!estimate) {
            estimate = rc_array(plan->owner, 1, sizeof *estimate);
            table_put(&by_shape, entry->workload.rules, entry->shape, estimate);
            policy_wait_at_end(played, entry, plan->owner, estimate);
        }
        job->policy_wait = estimate->message ? estimate : NULL;
    }
    table_destroy(&by_shape);
}

uint64_t
trial_run(struct trial_plan *plan, size_t index)
{
    static const struct simulator_listener listener = {
        .stopped = on_stopped, .stopping = on_stopping, .may_start = on_quota};
    struct trial trial = {.plan = plan, .index = index};
    struct simulator *simulator = simulator_create(plan->sched, plan->now, &listener, &trial);
    VEC_FOR_EACH (job, &plan->jobs) {
        submit(simulator, job, index, plan->now);
        trial.n_unstarted += job->awaited;
    }
    for (usec_t now = plan->now; now <= plan->horizon; now = simulator_next_event(simulator)) {
        simulator_advance(simulator, now);
        simulator_decide(simulator);
        plan->reached = now;
        if (!trial.n_unstarted || simulator_is_idle(simulator) ||
            simulator_work(simulator) >= plan->max_work) {
            break;
        }
    }
    uint64_t work = simulator_work(simulator);
    if (!index) {
        note_policy_waits(plan, simulator_sched(simulator));
    }
    simulator_destroy(simulator);
    TABLE_DESTROY_WITH(&trial.ends_by_tree, free);
    return work;
}
