#include "job_history.h"

#include <malloc.h>

#include "compose_record.h"
#include "control/api/patch.h"
#include "control/workload/record_queries.h"
#include "log_writer.h"
#include "missed_outcomes.h"
#include "receipt.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/model/names.h"
#include "workload_runs.h"

/* How long a record waits for others to share its write.  Somebody may be waiting for a deleted
 * Workload to go. */
#define BATCH_DELAY USEC_SECOND
#define DELETED_BATCH_DELAY (250 * USEC_MS)

/* While nothing can be stored, this many records are kept in memory. */
#define MAX_UNSTORED 100000

/* No event says that a list keeps failing, so that is checked this often. */
#define LIST_CHECK_PERIOD USEC_SECOND

struct subscriber {
    past_job_visit *visit;
    void *aux;
};

struct job_history {
    struct records *records;
    struct job_log *log;
    struct unstored unstored;
    struct log_writer writer;
    struct missed_outcomes missed;
    VEC(struct subscriber) subscribers;
    struct timer list_timer; /* Runs while Workloads may be waiting for the log. */
    bool loaded, leading, warned_of_loss;
};

static void
announce(const struct job_history *history, const struct past_job *job)
{
    VEC_FOR_EACH (subscriber, &history->subscribers) {
        subscriber->visit(subscriber->aux, job);
    }
}

static struct workload_record *
find_record(const struct job_history *history, const struct unstored_record *unstored)
{
    struct workload_record *record =
        records_find(history->records, unstored->namespace, unstored->workload);
    return record && record->workload && record->workload->meta.uid == unstored->workload_uid
               ? record
               : NULL;
}

/* Drops a record that a leader may yet have to store, so that it is made again if it can be. */
static void
forget(struct job_history *history, struct unstored_record *unstored)
{
    struct workload_record *record = find_record(history, unstored);
    if (record) {
        record->history_revision = 0;
    }
    unstored_remove(&history->unstored, unstored);
}

/* Whether a record that ended at this time could have been stored, and trimmed since, without this
 * replica's knowledge.  Replicas agree on the second of an end, but not on its fraction. */
static bool
may_be_trimmed(const struct job_history *history, usec_t ended)
{
    const sums_page_vec *pages = job_log_pages(history->log);
    usec_t horizon = pages->n ? pages->items[pages->n - 1]->state.horizon : 0;
    usec_t second = ended - ended % USEC_SECOND;
    return horizon && second <= horizon &&
           !(history->leading && second > history->records->runtime->deciding_since);
}

/* A standby whose watch of Workloads lags can make a record after the leader has trimmed it. */
static void
forget_trimmed(struct job_history *history)
{
    TABLE_FOR_EACH (struct unstored_record, unstored, &history->unstored.records) {
        if (may_be_trimmed(history, unstored->ended)) {
            forget(history, unstored);
        }
    }
}

static void
make_room(struct job_history *history)
{
    if (table_count(&history->unstored.records) < MAX_UNSTORED) {
        return;
    }
    if (!history->leading) {
        forget(history, unstored_oldest(&history->unstored));
    } else if (log_writer_error(&history->writer)) {
        if (!history->warned_of_loss) {
            LOG_WARN("job history cannot be stored, and its oldest records are being dropped",
                     "error", log_writer_error(&history->writer));
        }
        history->warned_of_loss = true;
        unstored_remove(&history->unstored, unstored_oldest(&history->unstored));
    }
}

static void
check_list_soon(struct job_history *history)
{
    if (!job_log_list_error(history->log) &&
        (!history->loaded || job_history_n_unstored(history))) {
        timer_start_by(history->records->runtime->loop, &history->list_timer, LIST_CHECK_PERIOD);
    }
}

static void
add_record(struct job_history *history, const struct workload_record *record, void *owner,
           struct past_job *job)
{
    compose_description(record, owner, job);
    make_room(history);
    if (!unstored_add(&history->unstored, job)) {
        LOG_WARN("a Workload has values that job history cannot record", "namespace",
                 job->namespace, "workload", job->workload);
        return;
    }
    announce(history, job);
    usec_t delay = !record->workload->meta.deleting ? BATCH_DELAY
                   : record_job_is_live(record)     ? 0
                                                    : DELETED_BATCH_DELAY;
    log_writer_store_by(&history->writer, delay);
    check_list_soon(history);
}

/* 'is_outdated' says that the Workload may have changed since the version that is known. */
static void
record_if_ended(struct job_history *history, struct workload_record *record, bool is_outdated)
{
    bool is_recorded_for_good = record->history_revision && record->history_revision % 2 == 0;
    if (is_recorded_for_good || !record_result(record)) {
        return;
    }
    void *owner = rc_new(0);
    struct past_job job;
    compose_outcome(record, clock_wall(), owner, &job);
    uint32_t revision = past_job_revision(&job);
    if (revision > record->history_revision) {
        struct segment_entry stored = receipt_find(history->log, record->workload, job.ended);
        bool is_stored = stored.revision + is_outdated >= revision ||
                         (workload_is_let_go(record) && may_be_trimmed(history, job.ended));
        record->history_revision = revision;
        job.counted_until = stored.ended * USEC_SECOND;
        if (!is_stored) {
            add_record(history, record, owner, &job);
        }
    }
    past_job_destroy(&job);
    rc_unref(owner);
}

void
job_history_observe(struct workload_record *record)
{
    struct job_history *history = record->records->job_history;
    if (history && !record->workload_gone &&
        (history->loaded || log_writer_error(&history->writer))) {
        record_if_ended(history, record, false);
    }
}

/* A Workload that had the finalizer went after a leader had stored its record, unless somebody else
 * removed the finalizer.  Only the leader can tell which. */
void
job_history_observe_deletion(struct workload_record *record)
{
    struct job_history *history = record->records->job_history;
    if (history && record->workload && (history->leading || workload_is_let_go(record))) {
        record_if_ended(history, record, !workload_is_let_go(record) && record_holds_quota(record));
    }
}

bool
job_history_needs_workload(const struct workload_record *record)
{
    const struct job_history *history = record->records->job_history;
    return history && !log_writer_error(&history->writer) &&
           (!history->loaded || record_holds_quota(record) ||
            unstored_find(&history->unstored, record->workload->meta.uid));
}

void
job_history_plan_receipt(const struct workload_record *record, cJSON **patch)
{
    const struct job_history *history = record->records->job_history;
    char *receipt = history && history->writer.expiring
                        ? receipt_due(history->log, record, history->writer.expiring)
                        : NULL;
    if (receipt) {
        patch_set_string(patch, "metadata.annotations", ANNOTATION_RECORDED, receipt);
    }
    free(receipt);
}

void
job_history_lead(struct job_history *history)
{
    if (!history || !runtime_writes(history->records->runtime)) {
        return;
    }
    if (!history->leading) {
        forget_trimmed(history);
        history->leading = true;
        const char *error = log_writer_error(&history->writer);
        if (error) {
            LOG_WARN("job history cannot be stored, and is kept in memory meanwhile", "namespace",
                     history->records->runtime->config->namespace, "error", error);
        }
    }
    missed_outcomes_look_up(&history->missed);
    log_writer_store_by(&history->writer, 0);
}

static void
on_stored(void *history_, const struct past_job *job)
{
    struct job_history *history = history_;
    struct unstored_record *unstored = unstored_find(&history->unstored, job->workload_uid);
    uint32_t revision = past_job_revision(job);
    if (!unstored || unstored->revision < revision) {
        announce(history, job);
    }
    if (unstored && unstored->revision <= revision) {
        struct workload_record *record = find_record(history, unstored);
        if (record) {
            record_enqueue(record);
        }
        unstored_remove(&history->unstored, unstored);
    }
}

static bool
may_have_ended(const struct workload_record *record, const void *aux UNUSED)
{
    return record_result(record) || record_workload_is_deleted(record);
}

static void
on_log_changed(void *history_)
{
    struct job_history *history = history_;
    if (!history->loaded || !history->leading) {
        forget_trimmed(history);
    }
    if (!history->loaded) {
        history->loaded = true;
        malloc_trim(0); /* The list has left free pages between the segments. */
        records_enqueue_if(history->records, may_have_ended, NULL);
    }
    check_list_soon(history);
    log_writer_wake(&history->writer);
}

static void
on_list_timer(struct timer *timer)
{
    struct job_history *history = CONTAINER_OF(timer, struct job_history, list_timer);
    if (job_log_list_error(history->log)) {
        records_enqueue_if(history->records, may_have_ended, NULL);
    }
    check_list_soon(history);
}

static void
on_namespace(void *history_, const struct store_change *change)
{
    struct job_history *history = history_;
    if (change->meta->name == history->records->runtime->config->namespace &&
        (!change->old || !change->new)) {
        records_enqueue_if(history->records, may_have_ended, NULL);
        log_writer_wake(&history->writer);
    }
}

void
job_history_create(struct records *records)
{
    static const struct job_log_listener listener = {on_stored, on_log_changed};
    if (!records->runtime->config->job_history.enabled) {
        return;
    }
    struct job_history *history = records->job_history = xcalloc(1, sizeof *history);
    history->records = history->missed.records = records;
    history->log = job_log_create(records->cache, &listener, history);
    log_writer_init(&history->writer, records, history->log, &history->unstored);
    store_subscribe(records->cache->namespaces, on_namespace, history);
    history->list_timer.fire = on_list_timer;
    timer_start(records->runtime->loop, &history->list_timer, LIST_CHECK_PERIOD);
}

void
job_history_destroy(struct job_history *history)
{
    if (history) {
        timer_cancel(history->records->runtime->loop, &history->list_timer);
        missed_outcomes_destroy(&history->missed);
        log_writer_destroy(&history->writer);
        unstored_destroy(&history->unstored);
        job_log_destroy(history->log);
        VEC_DESTROY(&history->subscribers);
        free(history);
    }
}

const struct job_log *
job_history_log(const struct job_history *history)
{
    return history ? history->log : NULL;
}

void
job_history_unstored(const struct job_history *history, past_job_visit *visit, void *aux)
{
    if (history) {
        TABLE_FOR_EACH (const struct unstored_record, unstored, &history->unstored.records) {
            unstored_read(unstored, history->log, visit, aux);
        }
    }
}

size_t
job_history_n_unstored(const struct job_history *history)
{
    return history ? table_count(&history->unstored.records) : 0;
}

bool
job_history_is_replaced(const struct job_history *history, const struct past_job *job)
{
    if (!history || job_result_is_final(job->result)) {
        return false;
    }
    const struct unstored_record *unstored = unstored_find(&history->unstored, job->workload_uid);
    return (unstored && unstored->revision > past_job_revision(job)) ||
           job_log_is_replaced(history->log, job);
}

static bool
is_unended(const struct workload_record *record)
{
    return record->workload && !record->workload_gone && !record_result(record) &&
           !record_is_handover_marker(record);
}

/* The time until which an earlier record has the usage of a Workload that was reactivated. */
static usec_t
recorded_until(const struct workload_record *record)
{
    const struct job_history *history = record->records->job_history;
    if (!history || !record_condition(record, WORKLOAD_RUNS)) {
        return 0;
    }
    const struct unstored_record *unstored =
        unstored_find(&history->unstored, record->workload->meta.uid);
    return unstored ? unstored->ended - unstored->ended % USEC_SECOND
                    : receipt_find(history->log, record->workload, 0).ended * USEC_SECOND;
}

void
job_history_visit_unended(const struct workload_record *record, usec_t now, past_job_visit *visit,
                          void *aux)
{
    if (!record->records->job_history || !is_unended(record)) {
        return;
    }
    void *owner = rc_new(0);
    struct past_job job;
    compose_outcome(record, now, owner, &job);
    compose_description(record, owner, &job);
    job.counted_until = recorded_until(record);
    visit(aux, &job);
    past_job_destroy(&job);
    rc_unref(owner);
}

void
job_history_visit_unrecorded_usage(const struct workload_record *record, usec_t now,
                                   past_job_visit *visit, void *aux)
{
    const struct workload *workload = record->workload;
    if (!workload || !(workload->admission || record_condition(record, WORKLOAD_RUNS)) ||
        (record->records->job_history && !is_unended(record))) {
        return;
    }
    void *owner = rc_new(0);
    struct past_job job = {record->namespace, .user = workload->user,
                           .local_queue = workload->queue_name,
                           .counted_until = recorded_until(record)};
    usec_t unseen = workload_runs_unseen_end(record);
    workload_runs_read(record, unseen ? unseen : now, owner, &job.runs);
    /* Runs have whole seconds.  A Budget would lose the rest at each change of leader. */
    VEC_FOR_EACH (run, &job.runs) {
        if (run->goes_on && !unseen && now - run->end < USEC_SECOND) {
            run->end = MAX(run->end, now);
        }
    }
    visit(aux, &job);
    past_job_destroy(&job);
    rc_unref(owner);
}

const char *
job_history_store_error(const struct job_history *history)
{
    return history ? log_writer_error(&history->writer) : NULL;
}

void
job_history_subscribe(struct job_history *history, past_job_visit *visit, void *aux)
{
    if (history) {
        VEC_PUSH(&history->subscribers, (struct subscriber){visit, aux});
    }
}

void
job_history_keep_from(struct job_history *history, uint64_t number)
{
    if (history) {
        history->writer.keep_from = number;
        log_writer_wake(&history->writer);
    }
}
