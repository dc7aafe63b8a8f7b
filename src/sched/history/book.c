#include "book.h"

#include <math.h>
#include <string.h>

/* Use is taken as even within a period, so the window's far edge is exact to about this part. */
#define PERIODS_PER_WINDOW 56

void
book_init(struct book *book, const struct history_policy *policy)
{
    usec_t span = PERIODS_PER_WINDOW * policy->interval;
    usec_t period = (policy->window + span - 1) / span * policy->interval;
    *book = (struct book){.policy = policy};
    book->tracks[HISTORY_PERIODS] = (struct track){.length = period, .retention = policy->window};
    book->tracks[HISTORY_DAYS] =
        (struct track){.length = HISTORY_DAY, .retention = HISTORY_DAYS_KEPT * HISTORY_DAY};
}

struct account *
book_find(const struct book *book, const struct history_subject *subject)
{
    return table_find(&book->accounts[subject->kind], subject->namespace, subject->name);
}

struct account *
book_account(struct book *book, const struct history_subject *subject)
{
    struct account *account = book_find(book, subject);
    if (!account) {
        account = xcalloc(1, sizeof *account);
        account->subject = *subject;
        account->factor = account->least = account->most = account->told_factor = 1;
        table_put(&book->accounts[subject->kind], atom_ref(subject->namespace),
                  atom_ref(subject->name), account);
    }
    return account;
}

static void
account_destroy(struct book *book, struct account *account)
{
    const struct history_subject *subject = &account->subject;
    table_remove(&book->accounts[subject->kind], subject->namespace, subject->name);
    list_remove(&account->stale_link);
    atom_unref(subject->namespace);
    atom_unref(subject->name);
    VEC_DESTROY(&account->meters);
    free(account);
}

struct meter *
account_find(const struct account *account, const struct meter_key *key)
{
    VEC_FOR_EACH (meter, &account->meters) {
        const struct meter_key *its = &(*meter)->key;
        if (its->measure == key->measure && its->flavor == key->flavor &&
            its->resource == key->resource && its->cluster_queue == key->cluster_queue) {
            return *meter;
        }
    }
    return NULL;
}

struct meter *
book_meter(struct book *book, struct account *account, const struct meter_key *key)
{
    struct meter *meter = account_find(account, key);
    if (meter) {
        return meter;
    }
    meter = xmalloc(sizeof *meter);
    *meter = (struct meter){account, *key, .id = (uint32_t) book->meters.n, .since = book->now};
    atom_ref(key->flavor);
    atom_ref(key->resource);
    atom_ref(key->cluster_queue);
    if (book->free_ids.n) {
        meter->id = book->free_ids.items[--book->free_ids.n];
        book->meters.items[meter->id] = meter;
    } else {
        VEC_PUSH(&book->meters, meter);
    }
    VEC_PUSH(&account->meters, meter);
    return meter;
}

static void
meter_destroy(struct book *book, struct meter *meter)
{
    book->meters.items[meter->id] = NULL;
    VEC_PUSH(&book->free_ids, meter->id);
    atom_unref(meter->key.flavor);
    atom_unref(meter->key.resource);
    atom_unref(meter->key.cluster_queue);
    free(meter);
}

static void
sweep_meters(struct book *book, struct account *account)
{
    size_t n = 0;
    VEC_FOR_EACH (item, &account->meters) {
        struct meter *meter = *item;
        if (meter->n_rows || meter->reading > 0 || meter->sums[HISTORY_PERIODS] > 0 ||
            meter->sums[HISTORY_DAYS] > 0) {
            account->meters.items[n++] = meter;
        } else {
            meter_destroy(book, meter);
        }
    }
    account->meters.n = n;
}

void
book_sweep(struct book *book, bool (*exists)(const void *aux, const struct history_subject *),
           const void *aux)
{
    for (size_t kind = 0; kind < HISTORY_N_KINDS; kind++) {
        TABLE_FOR_EACH (struct account, account, &book->accounts[kind]) {
            sweep_meters(book, account);
            if (!account->meters.n && !exists(aux, &account->subject)) {
                account_destroy(book, account);
            }
        }
    }
}

void
book_destroy(struct book *book)
{
    for (size_t i = 0; i < HISTORY_N_TRACKS; i++) {
        VEC_FOR_EACH (record, &book->tracks[i].closed) {
            VEC_DESTROY(&record->rows);
        }
        VEC_DESTROY(&book->tracks[i].closed);
    }
    for (size_t kind = 0; kind < HISTORY_N_KINDS; kind++) {
        TABLE_FOR_EACH (struct account, account, &book->accounts[kind]) {
            VEC_FOR_EACH (meter, &account->meters) {
                meter_destroy(book, *meter);
            }
            account_destroy(book, account);
        }
    }
    VEC_DESTROY(&book->meters);
    VEC_DESTROY(&book->free_ids);
}

/* Only what LocalQueues held is kept by the day. */
static bool
is_on_track(const struct meter *meter, enum history_track track)
{
    return track == HISTORY_PERIODS || meter->key.cluster_queue;
}

static double
meter_sum(const struct book *book, const struct meter *meter, enum history_track track)
{
    usec_t elapsed = book->now - MAX(meter->since, book->tracks[track].floor);
    return meter->sums[track] +
           (elapsed > 0 && is_on_track(meter, track) ? meter->reading * (double) elapsed : 0);
}

static void
meter_settle(const struct book *book, struct meter *meter)
{
    for (enum history_track track = 0; track < HISTORY_N_TRACKS; track++) {
        meter->sums[track] = meter_sum(book, meter, track);
    }
    meter->since = book->now;
}

void
meter_set(struct book *book, struct meter *meter, double reading)
{
    if (reading != meter->reading) {
        meter_settle(book, meter);
        meter->reading = reading;
    }
}

double
meter_open_mean(const struct book *book, const struct meter *meter, enum history_track track)
{
    usec_t length = track_end(book, track) - book->tracks[track].start;
    return length > 0 ? meter_sum(book, meter, track) / (double) length : 0;
}

void
book_open_record(const struct book *book, enum history_track track, struct record *record)
{
    *record = (struct record){.start = book->tracks[track].start, .end = track_end(book, track)};
    VEC_FOR_EACH (meter, &book->meters) {
        float mean = *meter ? (float) meter_open_mean(book, *meter, track) : 0;
        if (*meter && mean > 0) {
            VEC_PUSH(&record->rows, (struct row){(*meter)->id, mean});
        }
    }
}

/* Starts a track's open record afresh. */
static void
reopen(struct book *book, enum history_track track, usec_t start)
{
    VEC_FOR_EACH (meter, &book->meters) {
        if (*meter) {
            meter_settle(book, *meter);
            (*meter)->sums[track] = 0;
        }
    }
    book->tracks[track].start = book->tracks[track].floor = start;
    book->tracks[track].begun = true;
}

/* Takes the rows of 'record'. */
static void
insert_record(struct book *book, struct track *track, size_t slot, struct record *record)
{
    if (!record->rows.n) {
        return;
    }
    VEC_FOR_EACH (row, &record->rows) {
        book->meters.items[row->meter]->n_rows++;
    }
    record->rows.capacity = record->rows.n;
    record->rows.items = xreallocarray(record->rows.items, record->rows.n, sizeof(struct row));
    VEC_PUSH(&track->closed, *record);
    struct record *place = &track->closed.items[slot];
    memmove(place + 1, place, (track->closed.n - 1 - slot) * sizeof *place);
    *place = *record;
    *record = (struct record){0};
}

static void
remove_oldest(struct book *book, struct track *track)
{
    struct record *record = &track->closed.items[0];
    VEC_FOR_EACH (row, &record->rows) {
        book->meters.items[row->meter]->n_rows--;
    }
    VEC_DESTROY(&record->rows);
    memmove(record, record + 1, --track->closed.n * sizeof *record);
}

void
book_expire(struct book *book, usec_t now)
{
    for (struct track *track = book->tracks; track < book->tracks + HISTORY_N_TRACKS; track++) {
        while (track->closed.n && track->closed.items[0].end <= now - track->retention) {
            remove_oldest(book, track);
        }
    }
}

static usec_t
closing_time(const struct track *track, usec_t destination)
{
    return MAX(round_down(track->floor, track->length) + track->length,
               round_down(destination - track->retention, track->length));
}

void
book_advance(struct book *book, usec_t now, usec_t destination)
{
    for (;;) {
        usec_t period_end = closing_time(&book->tracks[HISTORY_PERIODS], destination);
        usec_t day_end = closing_time(&book->tracks[HISTORY_DAYS], destination);
        enum history_track id = period_end <= day_end ? HISTORY_PERIODS : HISTORY_DAYS;
        if (MIN(period_end, day_end) > now) {
            break;
        }
        struct record record;
        book->now = MIN(period_end, day_end);
        book_open_record(book, id, &record);
        insert_record(book, &book->tracks[id], book->tracks[id].closed.n, &record);
        reopen(book, id, book->now);
    }
    book->now = MAX(book->now, now);
    book_expire(book, book->now);
}

/* How much the time from 'start' to 'end' counts for, before it is divided by the whole window's.
 */
static double
relevance(const struct book *book, usec_t start, usec_t end)
{
    const struct history_policy *policy = book->policy;
    usec_t now = track_end(book, HISTORY_PERIODS);
    double oldest = (double) MIN(now - start, policy->window), newest = (double) (now - end);
    if (newest >= oldest) {
        return 0;
    }
    double half_life = (double) policy->half_life;
    return policy->half_life ? exp2(-newest / half_life) - exp2(-oldest / half_life)
                             : oldest - newest;
}

void
book_average(struct book *book)
{
    const struct track *track = &book->tracks[HISTORY_PERIODS];
    usec_t now = track_end(book, HISTORY_PERIODS);
    double whole = relevance(book, now - book->policy->window, now);
    double *means = xcalloc(book->meters.n + 1, sizeof *means);
    VEC_FOR_EACH (record, &track->closed) {
        double part = relevance(book, record->start, record->end) / whole;
        VEC_FOR_EACH (row, &record->rows) {
            means[row->meter] += part * row->mean;
        }
    }
    double open = relevance(book, track->start, now) / whole;
    VEC_FOR_EACH (item, &book->meters) {
        struct meter *meter = *item;
        if (meter) {
            meter->mean = means[meter->id] + open * meter_open_mean(book, meter, HISTORY_PERIODS);
        }
    }
    free(means);
}

static int
compare_rows(const void *a, const void *b)
{
    return COMPARE(((const struct row *) a)->meter, ((const struct row *) b)->meter);
}

double
record_mean(const struct record *record, const struct meter *meter)
{
    struct row key = {meter->id, 0};
    const struct row *row =
        record->rows.n ? bsearch(&key, record->rows.items, record->rows.n, sizeof key, compare_rows)
                       : NULL;
    return row ? row->mean : 0;
}

/* Two leaders may each have closed the same stretch of time.  The first that is seen stands. */
static bool
adopt_closed(struct book *book, enum history_track id, struct record *record)
{
    struct track *track = &book->tracks[id];
    size_t slot = track->closed.n;
    while (slot && track->closed.items[slot - 1].start >= record->end) {
        slot--;
    }
    if (slot && track->closed.items[slot - 1].end > record->start) {
        return false;
    }
    if (!track->begun || record->end > track->start) {
        reopen(book, id, record->end);
    }
    VEC_SORT(&record->rows, compare_rows);
    insert_record(book, track, slot, record);
    return true;
}

static bool
adopt_open(struct book *book, enum history_track id, const struct record *record)
{
    struct track *track = &book->tracks[id];
    if (track->begun && (record->start < track->start || record->end <= track->floor)) {
        return false;
    }
    reopen(book, id, record->start);
    track->floor = record->end;
    VEC_FOR_EACH (row, &record->rows) {
        book->meters.items[row->meter]->sums[id] =
            row->mean * (double) (record->end - record->start);
    }
    return true;
}

bool
book_adopt(struct book *book, const struct history_span *span, struct record *record)
{
    return span->open ? adopt_open(book, span->track, record)
                      : adopt_closed(book, span->track, record);
}

static void
copy_account(struct book *book, const struct account *other)
{
    struct account *account = book_account(book, &other->subject);
    *account = *other;
    account->stale_link = (struct list){0};
    account->meters.items = NULL;
    account->meters.n = account->meters.capacity = 0;
}

void
book_copy(struct book *book, const struct book *other)
{
    book->now = other->now;
    for (size_t kind = 0; kind < HISTORY_N_KINDS; kind++) {
        TABLE_FOR_EACH (const struct account, account, &other->accounts[kind]) {
            copy_account(book, account);
        }
    }
    /* The meters keep their order, so that rows stay sorted. */
    uint32_t *ids = xcalloc(other->meters.n + 1, sizeof *ids);
    VEC_FOR_EACH (item, &other->meters) {
        const struct meter *from = *item;
        if (from) {
            struct meter *to =
                book_meter(book, book_find(book, &from->account->subject), &from->key);
            to->reading = from->reading;
            to->since = from->since;
            to->mean = from->mean;
            memcpy(to->sums, from->sums, sizeof to->sums);
            ids[from->id] = to->id;
        }
    }
    for (size_t i = 0; i < HISTORY_N_TRACKS; i++) {
        book->tracks[i].start = other->tracks[i].start;
        book->tracks[i].floor = other->tracks[i].floor;
        book->tracks[i].begun = other->tracks[i].begun;
    }
    struct track *periods = &book->tracks[HISTORY_PERIODS];
    VEC_FOR_EACH (from, &other->tracks[HISTORY_PERIODS].closed) {
        struct record record = {.start = from->start, .end = from->end};
        VEC_FOR_EACH (row, &from->rows) {
            VEC_PUSH(&record.rows, (struct row){ids[row->meter], row->mean});
        }
        insert_record(book, periods, periods->closed.n, &record);
    }
    free(ids);
}
