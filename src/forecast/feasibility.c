#include "usher/forecast/feasibility.h"

#include "usher/base/table.h"
#include "usher/forecast/simulator.h"
#include "usher/sched/view.h"

struct feasibility_result {
    struct feasibility_result *next; /* With the same demand and namespace. */
    atom_t local_queue;
    atom_t reason;
};

struct feasibility {
    struct simulator *empty;
    usec_t now;
    struct table results; /* By (demand, namespace). */
    void *owner;          /* Owns the results and their keys. */
};

struct feasibility *
feasibility_create(struct sched *original, usec_t now)
{
    static const struct simulator_listener no_listener;
    struct feasibility *feasibility = xcalloc(1, sizeof *feasibility);
    feasibility->empty = simulator_create(original, now, &no_listener, NULL);
    feasibility->now = now;
    feasibility->owner = rc_new(0);
    return feasibility;
}

void
feasibility_destroy(struct feasibility *feasibility)
{
    if (feasibility) {
        simulator_destroy(feasibility->empty);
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

void
feasibility_try(struct feasibility *feasibility, const struct sched_workload *workload,
                struct wait_reason *reason)
{
    struct sched_workload alone = *workload;
    alone.held = false;
    alone.claim = NULL;
    alone.rules = NULL; /* They wait for other jobs, and so tell nothing of whether it fits. */
    struct simulator_job job = {.runtime = USEC_NEVER};
    simulator_submit(feasibility->empty, &job, &alone);

    /* Most workloads fit, and one nomination shows that without the cost of a cycle.  One that does
     * not still gets a cycle, which may try more flavors. */
    struct sched *sched = feasibility_sched(feasibility);
    sched_wait_reason(sched, job.entry, feasibility->now, reason);
    if (reason->n) {
        wait_reason_destroy(reason);
        simulator_decide(feasibility->empty);
        sched_wait_reason(sched, job.entry, feasibility->now, reason);
    }
    simulator_withdraw(feasibility->empty, &job);
}

static atom_t
try_alone(struct feasibility *feasibility, const struct sched_workload *workload)
{
    struct wait_reason reason = {0};
    struct buf text = {0};
    feasibility_try(feasibility, workload, &reason);
    bool waits = wait_reason_print(&reason, &text);
    wait_reason_destroy(&reason);
    return waits ? rc_adopt_string(feasibility->owner, buf_steal(&text)) : NULL;
}

atom_t
feasibility_check(struct feasibility *feasibility, const struct sched_workload *workload)
{
    struct feasibility_result *first =
        table_find(&feasibility->results, workload->demand, workload->namespace);
    struct feasibility_result *result = first;
    while (result && result->local_queue != workload->local_queue) {
        result = result->next;
    }
    if (!result) {
        result = rc_array(feasibility->owner, 1, sizeof *result);
        result->next = first;
        result->local_queue = rc_atom(feasibility->owner, workload->local_queue);
        table_put(&feasibility->results, rc_adopt(feasibility->owner, rc_ref(workload->demand)),
                  rc_atom(feasibility->owner, workload->namespace), result);
        result->reason = try_alone(feasibility, workload);
    }
    return result->reason;
}
