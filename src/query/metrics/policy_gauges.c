#include "policy_gauges.h"

#include "usher/base/clock.h"
#include "usher/sched/held_back.h"
#include "usher/sched/reservations.h"

static double
in_seconds(usec_t time)
{
    return (double) time / USEC_SECOND;
}

static void
render_states(struct control *control, const policy_vec *policies, struct exposition *out)
{
    exposition_begin(out, "usher_policy_list_failing", "gauge",
                     "1 while a kind of policy cannot be listed. Those last seen stay in force.");
    for (size_t kind = 0; kind < N_POLICY_KINDS; kind++) {
        exposition_add(out, LABELS({"kind", policy_kind_names[kind]}),
                       cache_list_error(control->policies.stores[kind]) != NULL);
    }
    exposition_begin(out, "usher_policy_in_force", "gauge",
                     "1 for a policy that is in force. Otherwise 0, and the reason says why.");
    for (size_t kind = 0; kind < N_POLICY_KINDS; kind++) {
        VEC_FOR_EACH (policy, &policies[kind]) {
            const char *problem = sched_policy_problem(control->sched, *policy, NULL);
            exposition_add(out,
                           LABELS({"kind", policy_kind_names[kind]},
                                  {"policy", (*policy)->meta.name},
                                  {"reason", str_or(problem, "InForce")}),
                           !problem);
        }
    }
}

struct users_at_limit {
    size_t running, pending, resources;
};

static void
count_user(void *counts_, const struct user_standing *user)
{
    struct users_at_limit *counts = counts_;
    const struct user_limits *limits = user->limits;
    bool holds_all = false;
    for (size_t i = 0; i < limits->resources.n; i++) {
        holds_all |= user->held[i] && user->held[i] >= limits->resources.items[i].value;
    }
    counts->running += limits->running != LIMIT_UNSET && user->n_running >= limits->running;
    counts->pending += limits->pending != LIMIT_UNSET && user->n_pending >= limits->pending;
    counts->resources += holds_all;
}

static void
render_users(struct sched *sched, const policy_vec *policies, struct exposition *out)
{
    exposition_begin(out, "usher_policy_users_at_limit", "gauge",
                     "Users who have reached one of a QueuePolicy's perUser limits.");
    VEC_FOR_EACH (policy, policies) {
        struct users_at_limit counts = {0};
        sched_visit_users(sched, (const struct queue_policy *) *policy, count_user, &counts);
        out->subject[0] = (struct exposition_label){"policy", (*policy)->meta.name};
        exposition_add(out, LABELS({"limit", "running"}), (double) counts.running);
        exposition_add(out, LABELS({"limit", "pending"}), (double) counts.pending);
        exposition_add(out, LABELS({"limit", "resources"}), (double) counts.resources);
    }
}

static void
render_budgets(struct control *control, const policy_vec *budgets, struct exposition *out)
{
    struct budget_status *statuses = xcalloc(budgets->n, sizeof *statuses);
    usec_t now = clock_wall();
    for (size_t i = 0; i < budgets->n; i++) {
        atom_t name = budgets->items[i]->meta.name;
        if (budget_counter_key(control->budget_counter, name)) {
            sched_budget_status(control->sched, name, now, &statuses[i]);
        }
    }
    for (int spent = 0; spent <= 1; spent++) {
        exposition_begin(out, spent ? "usher_budget_spent_hours" : "usher_budget_hours", "gauge",
                         spent ? "Quota held, times hours, in the Budget's present period."
                               : "The hours that a Budget gives in each period.");
        for (size_t i = 0; i < budgets->n; i++) {
            out->subject[0] = (struct exposition_label){"budget", budgets->items[i]->meta.name};
            VEC_FOR_EACH (spending, &statuses[i].resources) {
                exposition_add(out, LABELS({"resource", spending->resource}),
                               spent ? spending->spent : spending->limit);
            }
        }
    }
    exposition_begin(out, "usher_budget_reset_time_seconds", "gauge",
                     "When a Budget's next period begins.");
    for (size_t i = 0; i < budgets->n; i++) {
        if (statuses[i].resources.n && statuses[i].period.end != USEC_NEVER) {
            exposition_add(out, LABELS({"budget", budgets->items[i]->meta.name}),
                           in_seconds(statuses[i].period.end));
        }
        VEC_DESTROY(&statuses[i].resources);
    }
    free(statuses);
}

static double
start_of(struct sched *sched UNUSED, const struct reservation *reservation)
{
    return in_seconds(reservation->start);
}

static double
end_of(struct sched *sched UNUSED, const struct reservation *reservation)
{
    return in_seconds(reservation->end);
}

static double
count_in_the_way(struct sched *sched, const struct reservation *reservation)
{
    struct reservation_status status = {0};
    sched_reservation_status(sched, reservation->policy.meta.name, &status);
    size_t n = status.in_the_way.n;
    reservation_status_destroy(&status);
    return (double) n;
}

static void
render_reservations(struct sched *sched, const policy_vec *reservations, struct exposition *out)
{
    static const struct {
        const char *name, *help;
        double (*value)(struct sched *, const struct reservation *);
    } gauges[] = {
        {"usher_reservation_start_time_seconds", "When a Reservation begins.", start_of},
        {"usher_reservation_end_time_seconds", "When a Reservation ends.", end_of},
        {"usher_reservation_workloads_in_the_way",
         "Running workloads that hold what a Reservation keeps, or will at its start.",
         count_in_the_way},
    };
    for (size_t i = 0; i < ARRAY_SIZE(gauges); i++) {
        exposition_begin(out, gauges[i].name, "gauge", gauges[i].help);
        VEC_FOR_EACH (policy, reservations) {
            if (!(*policy)->meta.error) {
                exposition_add(out, LABELS({"reservation", (*policy)->meta.name}),
                               gauges[i].value(sched, (const struct reservation *) *policy));
            }
        }
    }
}

enum holding_rule {
    RULE_AFTER,
    RULE_AFTER_NEVER,
    RULE_SWEEP,

    /* The clauses of these begin with the name of a policy. */
    RULE_PER_USER,
    RULE_BUDGET,
    RULE_RESERVATION,
    N_RULES,
};

struct held_count {
    atom_t cluster_queue, policy;
    size_t n;
};

static enum holding_rule
rule_of(enum wait_cause cause)
{
    return cause == WAIT_AFTER_IMPOSSIBLE || cause == WAIT_AFTER_CYCLE ? RULE_AFTER_NEVER
           : cause < WAIT_SWEEP                                        ? RULE_AFTER
           : cause == WAIT_SWEEP                                       ? RULE_SWEEP
           : cause < WAIT_BUDGET                                       ? RULE_PER_USER
           : cause < WAIT_RESERVATION_AHEAD                            ? RULE_BUDGET
                                                                       : RULE_RESERVATION;
}

/* 'counts_' has a table of struct held_count for each rule. */
static void
count_held(void *counts_, atom_t cluster_queue, const struct wait_clause *clause, size_t n)
{
    enum holding_rule rule = rule_of(clause->cause);
    struct table *counts = (struct table *) counts_ + rule;
    atom_t policy = rule >= RULE_PER_USER ? clause->names[0] : NULL;
    struct held_count *count = table_find(counts, cluster_queue, policy);
    if (!count) {
        table_put(counts, cluster_queue, policy, count = xmalloc(sizeof *count));
        *count = (struct held_count){cluster_queue, policy, 0};
    }
    count->n += n;
}

static void
render_held(struct sched *sched, struct exposition *out)
{
    static const char *const names[N_RULES] = {"after",    "after_never", "sweep",
                                               "per_user", "budget",      "reservation"};
    struct table counts[N_RULES] = {0};
    sched_visit_held_back(sched, count_held, counts);
    exposition_begin(out, "usher_policy_held_workloads", "gauge",
                     "Workloads that a policy, or a rule of their own, keeps waiting.");
    for (size_t rule = 0; rule < N_RULES; rule++) {
        TABLE_FOR_EACH (const struct held_count, count, &counts[rule]) {
            exposition_add(out,
                           LABELS({"cluster_queue", count->cluster_queue}, {"rule", names[rule]},
                                  {"policy", count->policy}),
                           (double) count->n);
        }
        TABLE_DESTROY_WITH(&counts[rule], free);
    }
}

void
policy_gauges_render(struct control *control, struct exposition *out)
{
    policy_vec policies[N_POLICY_KINDS] = {0};
    for (enum policy_kind kind = 0; kind < N_POLICY_KINDS; kind++) {
        sched_list_policies(control->sched, kind, &policies[kind]);
    }
    render_states(control, policies, out);
    render_users(control->sched, &policies[POLICY_QUEUE_POLICY], out);
    render_budgets(control, &policies[POLICY_BUDGET], out);
    render_reservations(control->sched, &policies[POLICY_RESERVATION], out);
    render_held(control->sched, out);
    for (size_t kind = 0; kind < N_POLICY_KINDS; kind++) {
        VEC_DESTROY(&policies[kind]);
    }
}
