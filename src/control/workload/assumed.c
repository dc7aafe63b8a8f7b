#include "assumed.h"

#include "usher/base/clock.h"

const struct assumed assumed_nothing;

char *
eviction_reason(const struct eviction *eviction)
{
    return str_equal(eviction->reason, EVICTION_DEACTIVATED) && eviction->cause
               ? xasprintf(EVICTION_DEACTIVATED_DUE_TO "%s", eviction->cause)
               : xstrdup(eviction->reason);
}

struct assumed *
assumed_edit(struct workload_record *record)
{
    if (record->assumed == &assumed_nothing) {
        record->assumed = xcalloc(1, sizeof *record->assumed);
    }
    return (struct assumed *) record->assumed;
}

void
assumed_drop_eviction(struct workload_record *record)
{
    if (record->assumed->eviction) {
        list_remove(&record->assumed->eviction->link);
        rc_unref(record->assumed->eviction);
        assumed_edit(record)->eviction = NULL;
    }
}

struct assumed_eviction *
assume_eviction(struct workload_record *record, const struct eviction *eviction)
{
    if (record->assumed->eviction || !runtime_decides(record_runtime(record))) {
        return NULL;
    }
    struct assumed_eviction *assumed = rc_new(sizeof *assumed);
    assumed->eviction.reason = rc_atom(assumed, eviction->reason);
    assumed->eviction.cause = rc_atom(assumed, eviction->cause);
    assumed->eviction.message = rc_atom(assumed, eviction->message);
    assumed->victim = record;
    assumed->ready = true;
    return assumed_edit(record)->eviction = assumed;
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
assume_admission(struct workload_record *record, const struct admission *admission)
{
    struct assumed *assumed = assumed_edit(record);
    RC_SET(assumed->admission, admission);
    assumed->decided_at = clock_stamp();
    assumed->quota_epoch = record->records->quota_epoch;
    assumed->replaces = false;
    assume_claim(record, NULL);
    record_enqueue(record);
}

void
assume_placement(struct workload_record *record, const struct admission *admission)
{
    RC_SET(assumed_edit(record)->admission, admission);
    assumed_edit(record)->replaces = true;
    record_enqueue(record);
}

void
assumed_forget_failed_nodes(struct workload_record *record)
{
    if (record->assumed->failed_nodes.items) {
        VEC_DESTROY(&assumed_edit(record)->failed_nodes);
    }
}

static void
observe_admission(struct workload_record *record, const struct workload *old)
{
    const struct admission *stored = record->workload->admission;
    const struct assumed *assumed = record->assumed;
    /* A stored placement stands, even if another process chose other nodes. */
    bool placed = old && admission_awaits_nodes(old->admission) && !admission_awaits_nodes(stored);
    bool settled = assumed->replaces
                       ? !stored || placed || record_condition(record, WORKLOAD_EVICTED) ||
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
    observe_admission(record, old);
    if (!old || !admission_equal(old->admission, workload->admission)) {
        assumed_forget_failed_nodes(record);
    }
    bool evicted = workload->admission && record_condition(record, WORKLOAD_EVICTED);
    if (evicted || (!workload->admission && !record->assumed->admission)) {
        assumed_drop_eviction(record);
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
           record->assumed->unacknowledged_generation == record->owner->job->meta.generation;
}

void
assumed_withdraw_admission(struct workload_record *record)
{
    if (record->assumed->admission && !record->assumed->replaces &&
        !record_admission_is_unacknowledged(record)) {
        RC_SET(assumed_edit(record)->admission, NULL);
        assumed_drop_eviction(record);
    }
}

void
assumed_withdraw_placement(struct workload_record *record)
{
    if (record->assumed->replaces && record->workload &&
        admission_awaits_nodes(record->workload->admission) &&
        !record_admission_is_unacknowledged(record)) {
        RC_SET(assumed_edit(record)->admission, NULL);
        assumed_edit(record)->replaces = false;
    }
}

void
assumed_clear(struct workload_record *record)
{
    if (record->assumed == &assumed_nothing) {
        return;
    }
    assumed_drop_eviction(record);
    assume_claim(record, NULL);
    rc_unref(record->assumed->admission);
    assumed_forget_failed_nodes(record);
    atom_unref(record->assumed->start_failure);
    free(assumed_edit(record));
    record->assumed = &assumed_nothing;
}
