#include "intent.h"

#include <string.h>

#include "announce.h"
#include "control/metrics/record.h"
#include "evict.h"
#include "unit.h"
#include "usher/base/clock.h"

/* Counted only so that it can own its strings. */
struct decided_eviction {
    struct eviction eviction;
    struct unit *victim;
    struct list link; /* In the controller's victims, for a preemption. */
    atom_t preemptor_namespace, preemptor_name;
    bool ready;
};

const struct intent intent_none;

struct intent *
intent_edit(struct unit *unit)
{
    if (unit->intent == &intent_none) {
        unit->intent = xcalloc(1, sizeof *unit->intent);
    }
    return (struct intent *) unit->intent;
}

static void
drop_eviction(struct unit *unit)
{
    if (unit->intent->eviction) {
        list_remove(&unit->intent->eviction->link);
        rc_unref(unit->intent->eviction);
        intent_edit(unit)->eviction = NULL;
    }
}

static struct decided_eviction *
decide_eviction(struct unit *unit, const struct eviction *eviction)
{
    struct decided_eviction *decided = rc_new(sizeof *decided);
    decided->eviction.reason = rc_atom(decided, eviction->reason);
    decided->eviction.cause = rc_atom(decided, eviction->cause);
    decided->eviction.message = rc_atom(decided, eviction->message);
    decided->victim = unit;
    decided->ready = true;
    return intent_edit(unit)->eviction = decided;
}

void
intent_evict(struct unit *unit, const struct eviction *eviction)
{
    if (!unit->intent->eviction && unit->control->in_charge) {
        decide_eviction(unit, eviction);
    }
}

const struct eviction *
intent_ready_eviction(const struct unit *unit)
{
    const struct decided_eviction *decided = unit->intent->eviction;
    return decided && decided->ready ? &decided->eviction : NULL;
}

void
intent_set_claim(struct unit *unit, const struct claim *claim)
{
    if (unit->intent->claim != claim) {
        char *text = claim ? claim_encode(claim) : NULL;
        RC_SET(intent_edit(unit)->claim, claim);
        atom_set(&intent_edit(unit)->claim_text, text);
        free(text);
    }
}

void
intent_admit(void *aux, void *owner, const struct admission *admission)
{
    const struct control *control = aux;
    struct unit *unit = owner;
    struct intent *intent = intent_edit(unit);
    RC_SET(intent->admission, admission);
    intent->decided_at = clock_stamp();
    intent->quota_epoch = control->quota_epoch;
    intent->replaces = false;
    intent_set_claim(unit, NULL);
    unit_touch(unit);
}

static void
await_claim(struct decided_eviction *decided, const struct unit *preemptor)
{
    decided->preemptor_namespace = rc_atom(decided, preemptor->namespace);
    decided->preemptor_name = rc_atom(decided, preemptor->name);
    decided->ready = false;
}

/* A claim that is inherited brings along the victims whose eviction is not stored yet. */
static void
inherit_victims(const struct unit *heir)
{
    VEC_FOR_EACH (path, &heir->intent->claim->victims) {
        struct victim_key key = sched_victim_key(*path);
        const struct unit *victim = unit_find(heir->control, key.namespace, key.name);
        struct decided_eviction *decided = victim ? victim->intent->eviction : NULL;
        if (decided && list_is_linked(&decided->link)) {
            await_claim(decided, heir);
        }
    }
}

static void
preempt(struct unit *victim, const struct unit *preemptor, const struct sched_victim *why)
{
    if (victim->intent->eviction) {
        return;
    }
    struct decided_eviction *decided =
        decide_eviction(victim, &(struct eviction){EVICTION_PREEMPTED, why->reason, why->message});
    await_claim(decided, preemptor);
    list_append(&victim->control->victims, &decided->link);
    unit_touch(victim);
}

void
intent_claim(void *aux UNUSED, void *owner, const struct claim *claim,
             const struct sched_victim *victims, size_t n_victims)
{
    struct unit *unit = owner;
    intent_set_claim(unit, claim);
    intent_edit(unit)->decided_at = clock_stamp();
    unit_touch(unit);
    if (claim) {
        inherit_victims(unit);
    }
    for (size_t i = 0; i < n_victims; i++) {
        preempt(victims[i].owner, unit, &victims[i]);
    }
}

/* The message was composed with a blank for the UID if the preemptor had no Workload yet. */
static void
fill_in_uid(struct decided_eviction *decided, atom_t uid)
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
intent_review_victims(struct control *control)
{
    LIST_FOR_EACH (link, &control->victims) {
        struct decided_eviction *decided = CONTAINER_OF(link, struct decided_eviction, link);
        const struct unit *preemptor =
            unit_find(control, decided->preemptor_namespace, decided->preemptor_name);
        if (!preemptor || !preemptor->intent->claim) {
            unit_touch(decided->victim);
            drop_eviction(decided->victim);
        } else if (!decided->ready && preemptor->workload &&
                   preemptor->workload->extras->claim_text == preemptor->intent->claim_text) {
            decided->ready = true;
            fill_in_uid(decided, preemptor->workload->meta.uid);
            announce_preemption(preemptor, decided->victim);
            record_preemption(preemptor, decided->eviction.cause);
            unit_touch(decided->victim);
        }
    }
}

bool
intent_has_victims(const struct unit *preemptor)
{
    LIST_FOR_EACH (link, &preemptor->control->victims) {
        const struct decided_eviction *decided = CONTAINER_OF(link, struct decided_eviction, link);
        if (decided->preemptor_namespace == preemptor->namespace &&
            decided->preemptor_name == preemptor->name) {
            return true;
        }
    }
    return false;
}

void
intent_forget_failed_nodes(struct unit *unit)
{
    if (unit->intent->failed_nodes.items) {
        VEC_DESTROY(&intent_edit(unit)->failed_nodes);
    }
}

static void
observe_admission(struct unit *unit)
{
    const struct admission *stored = unit->workload->admission;
    const struct intent *intent = unit->intent;
    bool settled = intent->replaces ? !stored || unit_is(unit, WORKLOAD_EVICTED) ||
                                          admission_equal(stored, intent->admission)
                                    : stored != NULL;
    if (intent->admission && settled) {
        RC_SET(intent_edit(unit)->admission, NULL);
        intent_edit(unit)->replaces = false;
    }
}

void
intent_observe(struct unit *unit, const struct workload *old)
{
    const struct workload *workload = unit->workload;
    observe_admission(unit);
    if (!old || !admission_equal(old->admission, workload->admission)) {
        intent_forget_failed_nodes(unit);
    }
    bool evicted = workload->admission && unit_is(unit, WORKLOAD_EVICTED);
    if (evicted || (!workload->admission && !unit->intent->admission)) {
        drop_eviction(unit);
    } else if (workload->admission && !workload->active) {
        /* Remembered, so that it counts even if the Workload is active again before our write. */
        evict_latch_deactivation(unit);
    }
}

bool
intent_admission_in_doubt(const struct unit *unit)
{
    return unit->intent->admission && unit->workload && !unit->workload_gone &&
           unit->intent->doubted_version == unit->workload->meta.version;
}

bool
intent_start_in_doubt(const struct unit *unit)
{
    return unit->intent->doubted_generation && unit_job_is_live(unit) &&
           unit->intent->doubted_generation == unit->job->meta.generation;
}

void
intent_withdraw_admission(struct unit *unit)
{
    if (unit->intent->admission && !unit->intent->replaces && !intent_admission_in_doubt(unit)) {
        RC_SET(intent_edit(unit)->admission, NULL);
        drop_eviction(unit);
    }
}

void
intent_clear(struct unit *unit)
{
    if (unit->intent == &intent_none) {
        return;
    }
    drop_eviction(unit);
    intent_set_claim(unit, NULL);
    rc_unref(unit->intent->admission);
    intent_forget_failed_nodes(unit);
    atom_unref(unit->intent->start_failure);
    free(intent_edit(unit));
    unit->intent = &intent_none;
}
