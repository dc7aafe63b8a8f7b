#include "usher/sched/gauge.h"

#include "usher/base/table.h"
#include "usher/sched/player.h"
#include "usher/sched/view.h"

struct verdict {
    struct verdict *next; /* For the same demand and namespace. */
    atom_t local_queue;
    atom_t reason;
};

struct gauge {
    struct player *empty;
    usec_t now;
    struct table verdicts; /* By (demand, namespace). */
    void *parts;           /* Owns the verdicts and their keys. */
};

struct gauge *
gauge_create(struct sched *model, usec_t now)
{
    static const struct player_listener nobody;
    struct gauge *gauge = xcalloc(1, sizeof *gauge);
    gauge->empty = player_create(model, now, &nobody, NULL);
    gauge->now = now;
    gauge->parts = rc_new(0);
    return gauge;
}

void
gauge_destroy(struct gauge *gauge)
{
    if (gauge) {
        player_destroy(gauge->empty);
        table_destroy(&gauge->verdicts);
        rc_unref(gauge->parts);
        free(gauge);
    }
}

static atom_t
try_alone(struct gauge *gauge, const struct sched_workload *workload)
{
    struct sched_workload facts = *workload;
    facts.held = false;
    facts.claim = NULL;
    struct player_job job = {.runtime = USEC_NEVER};
    player_submit(gauge->empty, &job, &facts);
    player_decide(gauge->empty);

    struct buf text = {0};
    bool waits = sched_explain(player_sched(gauge->empty), job.entry, gauge->now, &text);
    atom_t reason = waits ? rc_atom(gauge->parts, buf_string(&text)) : NULL;
    buf_destroy(&text);
    player_withdraw(gauge->empty, &job);
    return reason;
}

atom_t
gauge_check(struct gauge *gauge, const struct sched_workload *workload)
{
    struct verdict *first = table_find(&gauge->verdicts, workload->demand, workload->namespace);
    struct verdict *verdict = first;
    while (verdict && verdict->local_queue != workload->local_queue) {
        verdict = verdict->next;
    }
    if (!verdict) {
        verdict = rc_array(gauge->parts, 1, sizeof *verdict);
        verdict->next = first;
        verdict->local_queue = rc_atom(gauge->parts, workload->local_queue);
        table_put(&gauge->verdicts, rc_adopt(gauge->parts, rc_ref(workload->demand)),
                  rc_atom(gauge->parts, workload->namespace), verdict);
        verdict->reason = try_alone(gauge, workload);
    }
    return verdict->reason;
}
