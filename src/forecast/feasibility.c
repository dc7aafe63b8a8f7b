#include "usher/forecast/feasibility.h"

#include "usher/base/table.h"
#include "usher/forecast/simulator.h"
#include "usher/sched/view.h"

struct verdict {
    struct verdict *next; /* For the same demand and namespace. */
    atom_t local_queue;
    atom_t reason;
};

struct feasibility {
    struct simulator *empty;
    usec_t now;
    struct table verdicts; /* By (demand, namespace). */
    void *parts;           /* Owns the verdicts and their keys. */
};

struct feasibility *
feasibility_create(struct sched *model, usec_t now)
{
    static const struct simulator_listener nobody;
    struct feasibility *feasibility = xcalloc(1, sizeof *feasibility);
    feasibility->empty = simulator_create(model, now, &nobody, NULL);
    feasibility->now = now;
    feasibility->parts = rc_new(0);
    return feasibility;
}

void
feasibility_destroy(struct feasibility *feasibility)
{
    if (feasibility) {
        simulator_destroy(feasibility->empty);
        table_destroy(&feasibility->verdicts);
        rc_unref(feasibility->parts);
        free(feasibility);
    }
}

static atom_t
try_alone(struct feasibility *feasibility, const struct sched_workload *workload)
{
    struct sched_workload facts = *workload;
    facts.held = false;
    facts.claim = NULL;
    struct simulator_job job = {.runtime = USEC_NEVER};
    simulator_submit(feasibility->empty, &job, &facts);
    simulator_decide(feasibility->empty);

    struct buf text = {0};
    bool waits =
        sched_explain(simulator_sched(feasibility->empty), job.entry, feasibility->now, &text);
    atom_t reason = waits ? rc_atom(feasibility->parts, buf_string(&text)) : NULL;
    buf_destroy(&text);
    simulator_withdraw(feasibility->empty, &job);
    return reason;
}

atom_t
feasibility_check(struct feasibility *feasibility, const struct sched_workload *workload)
{
    struct verdict *first =
        table_find(&feasibility->verdicts, workload->demand, workload->namespace);
    struct verdict *verdict = first;
    while (verdict && verdict->local_queue != workload->local_queue) {
        verdict = verdict->next;
    }
    if (!verdict) {
        verdict = rc_array(feasibility->parts, 1, sizeof *verdict);
        verdict->next = first;
        verdict->local_queue = rc_atom(feasibility->parts, workload->local_queue);
        table_put(&feasibility->verdicts, rc_adopt(feasibility->parts, rc_ref(workload->demand)),
                  rc_atom(feasibility->parts, workload->namespace), verdict);
        verdict->reason = try_alone(feasibility, workload);
    }
    return verdict->reason;
}
