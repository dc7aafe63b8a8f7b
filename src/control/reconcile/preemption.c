#include "preemption.h"

#include "control/report/job_events.h"
#include "usher/base/clock.h"

static void
await_claim(struct assumed_eviction *decided, const struct workload_record *preemptor)
{
    decided->preemptor_namespace = rc_atom(decided, preemptor->namespace);
    decided->preemptor_name = rc_atom(decided, preemptor->name);
    decided->ready = false;
}

/* The heir of a claim takes over the victims whose eviction is not stored yet. */
static void
inherit_victims(const struct workload_record *heir)
{
    VEC_FOR_EACH (path, &heir->assumed->claim->victims) {
        struct victim_key key = sched_victim_key(*path);
        const struct workload_record *victim = records_find(heir->records, key.namespace, key.name);
        struct assumed_eviction *decided = victim ? victim->assumed->eviction : NULL;
        if (decided && list_is_linked(&decided->link)) {
            await_claim(decided, heir);
        }
    }
}

/* Turns the scheduler's explanation into the whole message, once the preemptor has a UID. */
static void
complete_message(struct assumed_eviction *decided, const struct workload_record *preemptor)
{
    const struct workload *workload = preemptor->workload;
    if (workload && !decided->has_whole_message) {
        decided->has_whole_message = true;
        decided->eviction.message = rc_printf(
            decided, "Preempted to accommodate a workload (UID: %s, JobUID: %s) due to %s",
            str_or(workload->meta.uid, "UNKNOWN"), str_or(workload->job_uid, "UNKNOWN"),
            decided->eviction.message);
    }
}

void
preemption_assume(struct preemptions *preemptions, struct workload_record *preemptor,
                  const struct claim *claim, const struct sched_victim *victims, size_t n_victims)
{
    assume_claim(preemptor, claim);
    assumed_edit(preemptor)->decided_at = clock_stamp();
    record_enqueue(preemptor);
    if (claim) {
        inherit_victims(preemptor);
    }
    for (const struct sched_victim *victim = victims; victim < victims + n_victims; victim++) {
        struct eviction eviction = {EVICTION_PREEMPTED, victim->reason, victim->explanation};
        struct assumed_eviction *decided = assume_eviction(victim->owner, &eviction);
        if (decided) {
            await_claim(decided, preemptor);
            complete_message(decided, preemptor);
            list_append(&preemptions->victims, &decided->link);
            record_enqueue(victim->owner);
        }
    }
}

void
preemption_advance(struct preemptions *preemptions, struct counters *counters)
{
    LIST_FOR_EACH_ITEM (struct assumed_eviction, decided, link, &preemptions->victims) {
        const struct workload_record *preemptor = records_find(
            decided->victim->records, decided->preemptor_namespace, decided->preemptor_name);
        if (!preemptor || !preemptor->assumed->claim) {
            record_enqueue(decided->victim);
            assumed_drop_eviction(decided->victim);
        } else if (!decided->ready && preemptor->workload &&
                   preemptor->workload->extras->claim_text == preemptor->assumed->claim_text) {
            decided->ready = true;
            complete_message(decided, preemptor);
            job_events_preemption(preemptor, decided->victim);
            counters_add_preemption(counters, preemptor, decided->eviction.cause);
            record_enqueue(decided->victim);
        }
    }
}

bool
preemption_is_pending(const struct preemptions *preemptions,
                      const struct workload_record *preemptor)
{
    LIST_FOR_EACH_ITEM (struct assumed_eviction, decided, link, &preemptions->victims) {
        if (decided->preemptor_namespace == preemptor->namespace &&
            decided->preemptor_name == preemptor->name) {
            return true;
        }
    }
    return false;
}
