#include "accounting_state.h"

#include "record_text.h"

void
history_create(struct sched *sched)
{
    if (sched->policy->history.window) {
        sched->history = xcalloc(1, sizeof *sched->history);
        usage_store_init(&sched->history->store, &sched->policy->history);
    }
}

void
history_destroy(struct sched *sched)
{
    if (sched->history) {
        usage_store_destroy(&sched->history->store);
        VEC_DESTROY(&sched->history->ended);
        free(sched->history);
        sched->history = NULL;
    }
}

void
history_copy(struct sched *copy, const struct sched *sched)
{
    if (sched->history) {
        usage_store_copy(&copy->history->store, &sched->history->store);
        copy->history->running = sched->history->running;
        copy->history->next_tick = sched->history->next_tick;
        copy->history->relinked = true;
    }
}

struct quota_node *
subject_node(const struct sched *sched, const struct history_subject *subject)
{
    if (subject->kind == HISTORY_COHORT) {
        return table_find(&sched->cohorts, NULL, subject->name);
    }
    struct queue *queue = subject->kind == HISTORY_CLUSTER_QUEUE
                              ? table_find(&sched->queues, NULL, subject->name)
                              : NULL;
    return queue ? &queue->node : NULL;
}

struct local_queue_state *
subject_local_queue(const struct sched *sched, const struct history_subject *subject)
{
    return subject->kind == HISTORY_LOCAL_QUEUE
               ? table_find(&sched->local_queues, subject->namespace, subject->name)
               : NULL;
}

static void
take_reading(struct history *history, struct usage_account *account, struct meter_key key,
             double reading)
{
    if (reading > 0) {
        struct meter *meter = usage_store_meter(&history->store, account, &key);
        meter_set(&history->store, meter, reading);
        meter->current = true;
    }
}

static void
read_activity(struct history *history, struct usage_account *account, bool has_workloads)
{
    take_reading(history, account, (struct meter_key){.measure = MEASURE_ACTIVE}, has_workloads);
    if (has_workloads && !account->active) {
        account->active = account->arrived = history->arrivals = true;
    }
}

/* Sets to 0 each meter that take_reading() did not just set. */
static void
end_readings(struct history *history, struct usage_account *account)
{
    VEC_FOR_EACH (item, &account->meters) {
        struct meter *meter = *item;
        if (!meter->current && meter->key.measure != MEASURE_DISCOUNT) {
            meter_set(&history->store, meter, 0);
        }
        meter->current = false;
    }
}

void
history_read_node(struct sched *sched, const struct quota_node *node)
{
    struct history *history = sched->history;
    struct history_subject subject = node_subject(node);
    struct usage_account *account = usage_store_account(&history->store, &subject);
    VEC_FOR_EACH (item, &node->quotas) {
        const struct flavor_quota *fq = *item;
        wide_t used = fq->used[LEDGER_HELD];
        struct meter_key key = {MEASURE_HELD, fq->flavor, fq->resource, NULL};
        if (node->is_queue && used) {
            take_reading(history, account, key, in_units(fq->resource, used));
        }
        key.measure = MEASURE_BORROWED;
        if (node->parent && used > fq->quota) {
            take_reading(history, account, key, in_units(fq->resource, used - fq->quota));
        }
    }
    if (node->is_queue) {
        const struct queue *queue = node_queue(node);
        read_activity(history, account, queue->n_pending || queue->n_reserving);
    }
    end_readings(history, account);
}

void
history_read_local_queue(struct sched *sched, const struct local_queue_state *local_queue)
{
    struct history *history = sched->history;
    struct history_subject subject = local_queue_subject(local_queue);
    struct usage_account *account = usage_store_account(&history->store, &subject);
    VEC_FOR_EACH (usage, &local_queue->usage) {
        const struct flavor_quota *fq = usage->fq;
        struct meter_key key = {MEASURE_HELD, fq->flavor, fq->resource, fq->node->name};
        take_reading(history, account, key, in_units(fq->resource, usage->reserved));
    }
    read_activity(history, account,
                  (local_queue->active && local_queue->n_pending) || local_queue->n_reserving);
    end_readings(history, account);
}

static bool
exists(const void *sched, const struct history_subject *subject)
{
    return subject_node(sched, subject) || subject_local_queue(sched, subject);
}

/* Stops the meters of the accounts of one kind whose queue or cohort is gone. */
static void
end_deleted(struct sched *sched, enum history_kind kind)
{
    TABLE_FOR_EACH (struct usage_account, account, &sched->history->store.accounts[kind]) {
        for (size_t i = 0; i < account->meters.n && !exists(sched, &account->subject); i++) {
            meter_set(&sched->history->store, account->meters.items[i], 0);
        }
    }
}

static void
read_all(struct sched *sched)
{
    TABLE_FOR_EACH (const struct quota_node, cohort, &sched->cohorts) {
        history_read_node(sched, cohort);
    }
    TABLE_FOR_EACH (const struct queue, queue, &sched->queues) {
        history_read_node(sched, &queue->node);
    }
    TABLE_FOR_EACH (const struct local_queue_state, local_queue, &sched->local_queues) {
        history_read_local_queue(sched, local_queue);
    }
    for (enum history_kind kind = 0; kind < HISTORY_N_KINDS; kind++) {
        end_deleted(sched, kind);
    }
    sched->history->relinked = false;
}

/* Reads the queues and cohorts whose status changed, which every change of usage or demand does. */
static void
read_changes(struct sched *sched)
{
    LIST_FOR_EACH (link, &sched->changes.nodes) {
        history_read_node(sched, CONTAINER_OF(link, struct quota_node, changed_link));
    }
    LIST_FOR_EACH (link, &sched->changes.local_queues) {
        history_read_local_queue(sched, CONTAINER_OF(link, struct local_queue_state, changed_link));
    }
    if (sched->changes.local_queue_freed) {
        sched->changes.local_queue_freed = false;
        end_deleted(sched, HISTORY_LOCAL_QUEUE);
    }
}

void
history_set_factor(const struct sched *sched, struct local_queue_state *local_queue)
{
    struct history_subject subject = local_queue_subject(local_queue);
    const struct usage_account *account =
        sched->history ? usage_store_find(&sched->history->store, &subject) : NULL;
    local_queue->history_factor = account ? account->factor : 1;
}

void
history_relink(struct sched *sched)
{
    if (sched->history) {
        sched->history->relinked = true;
        history_weigh(sched);
    }
}

static void
tick(struct sched *sched)
{
    struct history *history = sched->history;
    struct usage_store *store = &history->store;
    usage_store_average(store);
    history_weigh(sched);
    history_review_drift(sched);
    usage_store_prune(store, exists, sched);
    history->next_tick =
        usec_round_down(store->now, store->policy->interval) + store->policy->interval;
    sched->work += store->meters.n;
}

void
history_before_pass(struct sched *sched)
{
    struct history *history = sched->history;
    if (!history) {
        return;
    }

    usage_store_advance(&history->store, sched->now, sched->now);
    if (history->relinked) {
        read_all(sched);
    }
    read_changes(sched);
    if (history->store.now >= history->next_tick) {
        tick(sched);
    } else if (history->arrivals) {
        history_weigh(sched);
    }
}

void
history_after_pass(struct sched *sched)
{
    if (sched->history && sched->pass.n_admissions) {
        read_changes(sched);
    }
}

usec_t
history_deadline(const struct sched *sched)
{
    const struct history *history = sched->history;
    return history && history->running ? history->next_tick : USEC_NEVER;
}

enum history_verdict
sched_history_load(struct sched *sched, const char *text, struct history_span *span,
                   const char **problem)
{
    struct history *history = sched->history;
    bool follows = history && !history->running;
    enum history_verdict verdict =
        record_read(follows ? &history->store : NULL, text, span, problem);
    if (follows && verdict == HISTORY_SOUND) {
        /* A standby never makes a pass, so old records must be dropped here. */
        usage_store_expire(&history->store, span->end);
        usage_store_prune(&history->store, exists, sched);
        history->loaded = true;
    }
    return verdict;
}

usec_t
sched_history_horizon(const struct sched *sched, enum history_track track, usec_t now)
{
    return now - sched->history->store.tracks[track].retention;
}

bool
sched_history_record(struct sched *sched, enum history_track track, usec_t from,
                     struct history_span *span, struct buf *text)
{
    const struct usage_store *store = &sched->history->store;
    const struct usage_record *record = NULL;
    struct usage_record open = {0};
    VEC_FOR_EACH (closed, &store->tracks[track].closed) {
        if (!record && closed->start >= from) {
            record = closed;
        }
    }
    if (!record) {
        usage_store_open_record(store, track, &open);
        record = &open;
    }
    bool found = record->rows.n && record->start >= from;
    *span = (struct history_span){track, record == &open, record->start, record->end};
    if (found && text) {
        record_print(store, span, record, text);
    }
    VEC_DESTROY(&open.rows);
    return found;
}
