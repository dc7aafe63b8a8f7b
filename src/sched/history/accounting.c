#include "state.h"

#include "record_text.h"

void
history_create(struct sched *sched)
{
    if (sched->policy->history.window) {
        sched->history = xcalloc(1, sizeof *sched->history);
        book_init(&sched->history->book, &sched->policy->history);
        list_init(&sched->history->stale);
    }
}

void
history_destroy(struct sched *sched)
{
    if (sched->history) {
        book_destroy(&sched->history->book);
        VEC_DESTROY(&sched->history->ended);
        free(sched->history);
        sched->history = NULL;
    }
}

void
history_copy(struct sched *copy, const struct sched *sched)
{
    if (sched->history) {
        book_copy(&copy->history->book, &sched->history->book);
        copy->history->running = sched->history->running;
        copy->history->next_tick = sched->history->next_tick;
        copy->history->relinked = true;
    }
}

struct member *
subject_member(const struct sched *sched, const struct history_subject *subject)
{
    if (subject->kind == HISTORY_COHORT) {
        return table_find(&sched->cohorts, NULL, subject->name);
    }
    struct queue *queue = subject->kind == HISTORY_CLUSTER_QUEUE
                              ? table_find(&sched->queues, NULL, subject->name)
                              : NULL;
    return queue ? &queue->member : NULL;
}

struct local *
subject_local(const struct sched *sched, const struct history_subject *subject)
{
    return subject->kind == HISTORY_LOCAL_QUEUE
               ? table_find(&sched->locals, subject->namespace, subject->name)
               : NULL;
}

static void
take_reading(struct history *history, struct account *account, struct meter_key key, double reading)
{
    if (reading > 0) {
        struct meter *meter = book_meter(&history->book, account, &key);
        meter_set(&history->book, meter, reading);
        meter->current = true;
    }
}

static void
read_activity(struct history *history, struct account *account, bool has_workloads)
{
    take_reading(history, account, (struct meter_key){.measure = MEASURE_ACTIVE}, has_workloads);
    if (has_workloads && !account->active) {
        account->active = account->arrived = history->arrivals = true;
    }
}

/* What has had no reading is no longer held. */
static void
end_readings(struct history *history, struct account *account)
{
    VEC_FOR_EACH (item, &account->meters) {
        struct meter *meter = *item;
        if (!meter->current && meter->key.measure != MEASURE_DISCOUNT) {
            meter_set(&history->book, meter, 0);
        }
        meter->current = false;
    }
}

void
history_read_member(struct sched *sched, const struct member *member)
{
    struct history *history = sched->history;
    struct history_subject subject = member_subject(member);
    struct account *account = book_account(&history->book, &subject);
    VEC_FOR_EACH (item, &member->cells) {
        const struct cell *cell = *item;
        wide_t used = cell->used[LEDGER_HELD];
        struct meter_key key = {MEASURE_HELD, cell->flavor, cell->resource, NULL};
        if (member->is_queue && used) {
            take_reading(history, account, key, in_units(cell->resource, used));
        }
        key.measure = MEASURE_BORROWED;
        if (member->parent && used > cell->quota) {
            take_reading(history, account, key, in_units(cell->resource, used - cell->quota));
        }
    }
    if (member->is_queue) {
        const struct queue *queue = member_queue(member);
        read_activity(history, account, queue->n_pending || queue->n_reserving);
    }
    end_readings(history, account);
}

void
history_read_local(struct sched *sched, const struct local *local)
{
    struct history *history = sched->history;
    struct history_subject subject = local_subject(local);
    struct account *account = book_account(&history->book, &subject);
    VEC_FOR_EACH (usage, &local->usage) {
        const struct cell *cell = usage->cell;
        struct meter_key key = {MEASURE_HELD, cell->flavor, cell->resource, cell->member->name};
        take_reading(history, account, key, in_units(cell->resource, usage->reserved));
    }
    read_activity(history, account, (local->feeds && local->n_pending) || local->n_reserving);
    end_readings(history, account);
}

static bool
exists(const void *sched, const struct history_subject *subject)
{
    return subject_member(sched, subject) || subject_local(sched, subject);
}

static void
end_if_gone(struct sched *sched, struct account *account)
{
    if (!exists(sched, &account->subject)) {
        VEC_FOR_EACH (meter, &account->meters) {
            meter_set(&sched->history->book, *meter, 0);
        }
    }
}

void
history_read_all(struct sched *sched)
{
    TABLE_FOR_EACH (const struct member, cohort, &sched->cohorts) {
        history_read_member(sched, cohort);
    }
    TABLE_FOR_EACH (const struct queue, queue, &sched->queues) {
        history_read_member(sched, &queue->member);
    }
    TABLE_FOR_EACH (const struct local, local, &sched->locals) {
        history_read_local(sched, local);
    }
    for (size_t kind = 0; kind < HISTORY_N_KINDS; kind++) {
        TABLE_FOR_EACH (struct account, account, &sched->history->book.accounts[kind]) {
            end_if_gone(sched, account);
        }
    }
    sched->history->relinked = false;
}

/* Whatever changes what a queue holds or asks for also changes its status, and its cohorts'. */
static void
read_changes(struct sched *sched)
{
    LIST_FOR_EACH (link, &sched->changed_members) {
        history_read_member(sched, CONTAINER_OF(link, struct member, changed_link));
    }
    LIST_FOR_EACH (link, &sched->changed_locals) {
        history_read_local(sched, CONTAINER_OF(link, struct local, changed_link));
    }
    for (struct list *link; (link = list_pop(&sched->history->stale));) {
        end_if_gone(sched, CONTAINER_OF(link, struct account, stale_link));
    }
}

void
history_forget_local(struct sched *sched, const struct local *local)
{
    struct history_subject subject = local_subject(local);
    struct account *account = sched->history ? book_find(&sched->history->book, &subject) : NULL;
    if (account && !list_is_linked(&account->stale_link)) {
        list_append(&sched->history->stale, &account->stale_link);
    }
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
    struct book *book = &history->book;
    book_average(book);
    history_weigh(sched);
    history_review_drift(sched);
    book_sweep(book, exists, sched);
    history->next_tick = round_down(book->now, book->policy->interval) + book->policy->interval;
    sched->work += book->meters.n;
}

void
history_before_pass(struct sched *sched)
{
    struct history *history = sched->history;
    if (!history) {
        return;
    }
    if (!history->running) {
        history_close_gap(sched);
    }
    book_advance(&history->book, sched->now, sched->now);
    if (history->relinked) {
        history_read_all(sched);
    }
    read_changes(sched);
    if (history->book.now >= history->next_tick) {
        tick(sched);
    } else if (history->arrivals) {
        history_weigh(sched);
    }
}

void
history_after_pass(struct sched *sched)
{
    if (sched->history && sched->n_admissions) {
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
        record_read(follows ? &history->book : NULL, text, span, problem);
    if (follows && verdict == HISTORY_SOUND) {
        /* A replica may stand by for years. */
        book_expire(&history->book, span->end);
        book_sweep(&history->book, exists, sched);
        history->loaded = true;
    }
    return verdict;
}

usec_t
sched_history_horizon(const struct sched *sched, enum history_track track, usec_t now)
{
    return now - sched->history->book.tracks[track].retention;
}

bool
sched_history_record(struct sched *sched, enum history_track track, usec_t from,
                     struct history_span *span, struct buf *text)
{
    const struct book *book = &sched->history->book;
    const struct record *record = NULL;
    struct record open = {0};
    VEC_FOR_EACH (closed, &book->tracks[track].closed) {
        if (!record && closed->start >= from) {
            record = closed;
        }
    }
    if (!record) {
        book_open_record(book, track, &open);
        record = &open;
    }
    bool found = record->rows.n && record->start >= from;
    *span = (struct history_span){track, record == &open, record->start, record->end};
    if (found && text) {
        record_print(book, span, record, text);
    }
    VEC_DESTROY(&open.rows);
    return found;
}
