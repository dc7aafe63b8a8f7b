#include "usher/forecast/feasibility.h"

#include "sched/quota/quota_request.h"
#include "usher/forecast/simulator.h"
#include "usher/sched/policy.h"
#include "usher/sched/view.h"

/* A Reservation that is tried lasts this long, so that no time limit outlasts it. */
#define TRIED_RESERVATION_LENGTH (USEC_DAY * 365 * 100)

struct feasibility_result {
    struct feasibility_result *next; /* With the same key. */
    atom_t namespace, local_queue, user;
    atom_t reason;
    usec_t valid_until;
};

struct feasibility {
    struct simulator *empty; /* Its clock stands still, and it has no Reservations. */
    usec_t now;
    struct table reservations; /* By (NULL, name). */
    struct table results;      /* By (demand, a hash of the names). */
    void *owner;               /* Owns the results and their keys. */
};

void
feasibility_set_policy(struct feasibility *feasibility, enum policy_kind kind, atom_t name,
                       const struct policy *policy)
{
    if (kind != POLICY_RESERVATION) {
        sched_set_policy(feasibility_sched(feasibility), kind, name, policy);
        return;
    }
    const struct policy *old = table_remove(&feasibility->reservations, NULL, name);
    if (policy) {
        table_put(&feasibility->reservations, NULL, policy->meta.name, rc_ref(policy));
    }
    rc_unref(old);
}

struct feasibility *
feasibility_create(struct sched *original, usec_t now)
{
    static const struct simulator_listener no_listener;
    struct feasibility *feasibility = xcalloc(1, sizeof *feasibility);
    feasibility->empty = simulator_create(original, now, &no_listener, NULL);
    feasibility->now = now;
    feasibility->owner = rc_new(0);

    struct sched *sched = feasibility_sched(feasibility);
    topo_release_devices(sched->topo);
    policy_vec policies = {0};
    sched_list_policies(original, POLICY_BUDGET, &policies);
    sched_list_policies(original, POLICY_RESERVATION, &policies);
    VEC_FOR_EACH (policy, &policies) {
        sched_set_policy(sched, (*policy)->kind, (*policy)->meta.name, NULL);
    }
    sched_advance(sched, now); /* This forgets what was spent. */
    VEC_FOR_EACH (policy, &policies) {
        feasibility_set_policy(feasibility, (*policy)->kind, (*policy)->meta.name, *policy);
    }
    VEC_DESTROY(&policies);
    return feasibility;
}

void
feasibility_destroy(struct feasibility *feasibility)
{
    if (feasibility) {
        simulator_destroy(feasibility->empty);
        TABLE_DESTROY_WITH(&feasibility->reservations, rc_unref);
        table_destroy(&feasibility->results);
        rc_unref(feasibility->owner);
        free(feasibility);
    }
}

struct sched *
feasibility_sched(struct feasibility *feasibility)
{
    return simulator_sched(feasibility->empty);
}

typedef VEC(const struct reservation *) reservation_vec;

/* Whether 'job' starts once 'n' Reservations have begun. */
static bool
starts_with(struct feasibility *feasibility, const struct simulator_job *job,
            const struct reservation *const *reservations, size_t n)
{
    struct sched *sched = feasibility_sched(feasibility);
    for (size_t i = 0; i < n; i++) {
        struct reservation *begun = rc_new(sizeof *begun);
        *begun = *(const struct reservation *) rc_adopt(begun, rc_ref(reservations[i]));
        begun->start = feasibility->now;
        begun->end = begun->start + TRIED_RESERVATION_LENGTH;
        sched_set_policy(sched, POLICY_RESERVATION, begun->policy.meta.name, &begun->policy);
        rc_unref(begun);
    }
    simulator_decide(feasibility->empty);
    for (size_t i = 0; i < n; i++) {
        sched_set_policy(sched, POLICY_RESERVATION, reservations[i]->policy.meta.name, NULL);
    }
    return sched_workload(job->entry)->admission;
}

/* A Reservation lets the queues that it names pass their limits.  This tries each that ends after
 * 'now', and then all at once, in case they overlap.  It returns until when the job can start in
 * one of them, or 0. */
static usec_t
try_reservations(struct feasibility *feasibility, const struct simulator_job *job, usec_t now)
{
    const struct queue *queue = entry_queue(job->entry);
    reservation_vec own = {0};
    usec_t first_end = USEC_NEVER;
    TABLE_FOR_EACH (const struct reservation, reservation, &feasibility->reservations) {
        if (queue && reservation->end > now &&
            VEC_CONTAINS(&reservation->queues, queue->node.name)) {
            VEC_PUSH(&own, reservation);
            first_end = MIN(first_end, reservation->end);
        }
    }
    bool starts = false;
    for (size_t i = 0; !starts && i < own.n; i++) {
        starts = starts_with(feasibility, job, &own.items[i], 1);
    }
    starts = starts || (own.n > 1 && starts_with(feasibility, job, own.items, own.n));
    VEC_DESTROY(&own);
    return starts ? first_end : 0;
}

/* A Budget that refuses here has no hours, so its next period is no help. */
static void
drop_resets(struct wait_reason *reason)
{
    size_t n = 0;
    VEC_FOR_EACH (clause, reason) {
        if (clause->cause != WAIT_BUDGET_RESETS) {
            reason->items[n++] = *clause;
        }
    }
    reason->n = n;
}

/* Returns until when the answer holds. */
static usec_t
try_alone(struct feasibility *feasibility, const struct sched_workload *workload, usec_t now,
          struct wait_reason *reason)
{
    struct sched_workload alone = *workload;
    alone.held = false;
    alone.claim = NULL;
    alone.rules = NULL; /* They wait for other jobs, and so tell nothing of whether it fits. */
    struct simulator_job job = {.runtime = USEC_NEVER};
    simulator_submit(feasibility->empty, &job, &alone);

    /* Most workloads fit, and one nomination shows that without the cost of a cycle.  One that does
     * not still gets a cycle, which may try more flavors, and its queue's Reservations. */
    struct sched *sched = feasibility_sched(feasibility);
    usec_t valid_until = USEC_NEVER;
    sched_wait_reason(sched, job.entry, feasibility->now, reason);
    if (reason->n) {
        wait_reason_destroy(reason);
        valid_until = starts_with(feasibility, &job, NULL, 0)
                          ? USEC_NEVER
                          : try_reservations(feasibility, &job, now);
    }
    if (!valid_until) {
        sched_wait_reason(sched, job.entry, feasibility->now, reason);
        drop_resets(reason);
        valid_until = USEC_NEVER;
    }
    simulator_withdraw(feasibility->empty, &job);
    return valid_until;
}

void
feasibility_try(struct feasibility *feasibility, const struct sched_workload *workload, usec_t now,
                struct wait_reason *reason)
{
    try_alone(feasibility, workload, now, reason);
}

/* Returns the result for 'workload'.  A new one is not valid yet. */
static struct feasibility_result *
find_result(struct feasibility *feasibility, const struct sched_workload *workload)
{
    void *owner = feasibility->owner;
    atom_t user = feasibility_sched(feasibility)->limits.linked ? workload->user : NULL;
    const atom_t names[] = {workload->namespace, workload->local_queue, user};
    const void *key = table_number(hash_bytes(names, sizeof names, 0));
    struct feasibility_result *first = table_find(&feasibility->results, workload->demand, key);
    for (struct feasibility_result *result = first; result; result = result->next) {
        if (result->namespace == names[0] && result->local_queue == names[1] &&
            result->user == user) {
            return result;
        }
    }
    struct feasibility_result *result = rc_array(owner, 1, sizeof *result);
    *result = (struct feasibility_result){first, rc_atom(owner, names[0]), rc_atom(owner, names[1]),
                                          .user = rc_atom(owner, user)};
    table_put(&feasibility->results, rc_adopt(owner, rc_ref(workload->demand)), key, result);
    return result;
}

atom_t
feasibility_check(struct feasibility *feasibility, const struct sched_workload *workload,
                  usec_t now)
{
    struct feasibility_result *result = find_result(feasibility, workload);
    if (now >= result->valid_until) {
        struct wait_reason reason = {0};
        struct buf text = {0};
        result->valid_until = try_alone(feasibility, workload, now, &reason);
        result->reason = wait_reason_print(&reason, &text)
                             ? rc_adopt_string(feasibility->owner, buf_steal(&text))
                             : NULL;
        wait_reason_destroy(&reason);
    }
    return result->reason;
}
