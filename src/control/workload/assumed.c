#include "assumed.h"

#include <string.h>

#include "control/reconcile/evict.h"
#include "control/report/counters.h"
#include "control/report/job_events.h"
#include "usher/base/clock.h"
#include "workload_record.h"

/* Counted only so that it can own its strings. */
struct assumed_eviction {
    struct eviction eviction;
    struct workload_record *victim;
    struct list link; /* In the controller's victims, for a preemption. */
    atom_t preemptor_namespace, preemptor_name;
    bool ready;
};

const struct assumed assumed_nothing;

struct assumed *
assumed_edit(struct workload_record *record)
{
    if (record->assumed == &assumed_nothing) {
        record->assumed = xcalloc(1, sizeof *record->assumed);
    }
    return (struct assumed *) record->assumed;
}

static void
drop_eviction(struct workload_record *record)
{
    if (record->assumed->eviction) {
        list_remove(&record->assumed->eviction->link);
        rc_unref(record->assumed->eviction);
        assumed_edit(record)->eviction = NULL;
    }
}

static struct assumed_eviction *
decide_eviction(struct workload_record *record, const struct eviction *eviction)
{
    struct assumed_eviction *decided = rc_new(sizeof *decided);
    decided->eviction.reason = rc_atom(decided, eviction->reason);
    decided->eviction.cause = rc_atom(decided, eviction->cause);
    decided->eviction.message = rc_atom(decided, eviction->message);
    decided->victim = record;
    decided->ready = true;
    return assumed_edit(record)->eviction = decided;
}

void
assume_eviction(struct workload_record *record, const struct eviction *eviction)
{
    if (!record->assumed->eviction && record->control->in_charge) {
        decide_eviction(record, eviction);
    }
}

const struct eviction *
assumed_ready_eviction(const struct workload_record *record)
{
    const struct assumed_eviction *decided = record->assumed->eviction;
    return decided && decided->ready ? &decided->eviction : NULL;
}

void
assume_claim(struct workload_record *record, const struct claim *claim)
{
    if (record->assumed->claim != claim) {
        char *text = claim ? claim_encode(claim) : NULL;
        RC_SET(assumed_edit(record)->claim, claim);
        atom_set(&assumed_edit(record)->claim_text, text);
        free(text);
    }
}

void
assume_admission(void *aux, void *owner, const struct admission *admission)
{
    const struct control *control = aux;
    struct workload_record *record = owner;
    struct assumed *assumed = assumed_edit(record);
    RC_SET(assumed->admission, admission);
    assumed->decided_at = clock_stamp();
    assumed->quota_epoch = control->quota_epoch;
    assumed->replaces = false;
    assume_claim(record, NULL);
    record_enqueue(record);
}

static void
await_claim(struct assumed_eviction *decided, const struct workload_record *preemptor)
{
    decided->preemptor_namespace = rc_atom(decided, preemptor->namespace);
    decided->preemptor_name = rc_atom(decided, preemptor->name);
    decided->ready = false;
}

/* A claim that is inherited brings along the victims whose eviction is not stored yet. */
static void
inherit_victims(const struct workload_record *heir)
{
    VEC_FOR_EACH (path, &heir->assumed->claim->victims) {
        struct victim_key key = sched_victim_key(*path);
        const struct workload_record *victim = records_find(heir->control, key.namespace, key.name);
        struct assumed_eviction *decided = victim ? victim->assumed->eviction : NULL;
        if (decided && list_is_linked(&decided->link)) {
            await_claim(decided, heir);
        }
    }
}

static void
preempt(struct workload_record *victim, const struct workload_record *preemptor,
        const struct sched_victim *why)
{
    if (victim->assumed->eviction) {
        return;
    }
    struct assumed_eviction *decided =
        decide_eviction(victim, &(struct eviction){EVICTION_PREEMPTED, why->reason, why->message});
    await_claim(decided, preemptor);
    list_append(&victim->control->victims, &decided->link);
    record_enqueue(victim);
}

void
assumed_claim(void *aux UNUSED, void *owner, const struct claim *claim,
              const struct sched_victim *victims, size_t n_victims)
{
    struct workload_record *record = owner;
    assume_claim(record, claim);
    assumed_edit(record)->decided_at = clock_stamp();
    record_enqueue(record);
    if (claim) {
        inherit_victims(record);
    }
    for (size_t i = 0; i < n_victims; i++) {
        preempt(victims[i].owner, record, &victims[i]);
    }
}

/* The message was composed with a blank for the UID if the preemptor had no Workload yet. */
static void
fill_in_uid(struct assumed_eviction *decided, atom_t uid)
{
    static const char blank[] = "(UID: UNKNOWN";
    const char *message = decided->eviction.message;
    const char *place = strstr(message, blank);
    if (place) {
        decided->eviction.message = rc_printf(decided, "%.*s(UID: %s%s", (int) (place - message),
                                              message, uid, place + strlen(blank));
    }
}

void
assumed_review_victims(struct control *control)
{
    LIST_FOR_EACH (link, &control->victims) {
        struct assumed_eviction *decided = CONTAINER_OF(link, struct assumed_eviction, link);
        const struct workload_record *preemptor =
            records_find(control, decided->preemptor_namespace, decided->preemptor_name);
        if (!preemptor || !preemptor->assumed->claim) {
            record_enqueue(decided->victim);
            drop_eviction(decided->victim);
        } else if (!decided->ready && preemptor->workload &&
                   preemptor->workload->extras->claim_text == preemptor->assumed->claim_text) {
            decided->ready = true;
            fill_in_uid(decided, preemptor->workload->meta.uid);
            job_events_preemption(preemptor, decided->victim);
            counters_add_preemption(preemptor, decided->eviction.cause);
            record_enqueue(decided->victim);
        }
    }
}

bool
assumed_has_victims(const struct workload_record *preemptor)
{
    LIST_FOR_EACH (link, &preemptor->control->victims) {
        const struct assumed_eviction *decided = CONTAINER_OF(link, struct assumed_eviction, link);
        if (decided->preemptor_namespace == preemptor->namespace &&
            decided->preemptor_name == preemptor->name) {
            return true;
        }
    }
    return false;
}

void
assumed_forget_failed_nodes(struct workload_record *record)
{
    if (record->assumed->failed_nodes.items) {
        VEC_DESTROY(&assumed_edit(record)->failed_nodes);
    }
}

static void
observe_admission(struct workload_record *record)
{
    const struct admission *stored = record->workload->admission;
    const struct assumed *assumed = record->assumed;
    bool settled = assumed->replaces ? !stored || record_condition(record, WORKLOAD_EVICTED) ||
                                           admission_equal(stored, assumed->admission)
                                     : stored != NULL;
    if (assumed->admission && settled) {
        RC_SET(assumed_edit(record)->admission, NULL);
        assumed_edit(record)->replaces = false;
    }
}

void
assumed_observe(struct workload_record *record, const struct workload *old)
{
    const struct workload *workload = record->workload;
    observe_admission(record);
    if (!old || !admission_equal(old->admission, workload->admission)) {
        assumed_forget_failed_nodes(record);
    }
    bool evicted = workload->admission && record_condition(record, WORKLOAD_EVICTED);
    if (evicted || (!workload->admission && !record->assumed->admission)) {
        drop_eviction(record);
    } else if (workload->admission && !workload->active) {
        /* Remembered, so that it counts even if the Workload is active again before our write. */
        evict_latch_deactivation(record);
    }
}

bool
record_admission_is_unacknowledged(const struct workload_record *record)
{
    return record->assumed->admission && record->workload && !record->workload_gone &&
           record->assumed->unacknowledged_version == record->workload->meta.version;
}

bool
record_start_is_unacknowledged(const struct workload_record *record)
{
    return record->assumed->unacknowledged_generation && record_job_is_live(record) &&
           record->assumed->unacknowledged_generation == record->job->meta.generation;
}

void
assumed_withdraw_admission(struct workload_record *record)
{
    if (record->assumed->admission && !record->assumed->replaces &&
        !record_admission_is_unacknowledged(record)) {
        RC_SET(assumed_edit(record)->admission, NULL);
        drop_eviction(record);
    }
}

void
assumed_clear(struct workload_record *record)
{
    if (record->assumed == &assumed_nothing) {
        return;
    }
    drop_eviction(record);
    assume_claim(record, NULL);
    rc_unref(record->assumed->admission);
    assumed_forget_failed_nodes(record);
    atom_unref(record->assumed->start_failure);
    free(assumed_edit(record));
    record->assumed = &assumed_nothing;
}
