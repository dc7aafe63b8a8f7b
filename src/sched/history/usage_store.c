#include "usage_store.h"

#include <math.h>
#include <string.h>

/* Use counts as even within a period, so the window's start is exact to about one period. */
#define PERIODS_PER_WINDOW 56

void
usage_store_init(struct usage_store *store, const struct history_policy *policy)
{
    usec_t span = PERIODS_PER_WINDOW * policy->interval;
    usec_t period = (policy->window + span - 1) / span * policy->interval;
    *store = (struct usage_store){.policy = policy};
    store->tracks[HISTORY_PERIODS] = (struct track){.length = period, .retention = policy->window};
    store->tracks[HISTORY_DAYS] =
        (struct track){.length = USEC_DAY, .retention = HISTORY_DAYS_KEPT * USEC_DAY};
}

struct usage_account *
usage_store_find(const struct usage_store *store, const struct history_subject *subject)
{
    return table_find(&store->accounts[subject->kind], subject->namespace, subject->name);
}

struct usage_account *
usage_store_account(struct usage_store *store, const struct history_subject *subject)
{
    struct usage_account *account = usage_store_find(store, subject);
    if (!account) {
        account = xcalloc(1, sizeof *account);
        account->subject = *subject;
        account->factor = account->least = account->most = account->reported_factor = 1;
        table_put(&store->accounts[subject->kind], atom_ref(subject->namespace),
                  atom_ref(subject->name), account);
    }
    return account;
}

static void
account_destroy(struct usage_store *store, struct usage_account *account)
{
    const struct history_subject *subject = &account->subject;
    table_remove(&store->accounts[subject->kind], subject->namespace, subject->name);
    atom_unref(subject->namespace);
    atom_unref(subject->name);
    VEC_DESTROY(&account->meters);
    free(account);
}

struct meter *
account_find(const struct usage_account *account, const struct meter_key *key)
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
usage_store_meter(struct usage_store *store, struct usage_account *account,
                  const struct meter_key *key)
{
    struct meter *meter = account_find(account, key);
    if (meter) {
        return meter;
    }
    meter = xmalloc(sizeof *meter);
    *meter = (struct meter){account, *key, .id = (uint32_t) store->meters.n, .since = store->now};
    atom_ref(key->flavor);
    atom_ref(key->resource);
    atom_ref(key->cluster_queue);
    if (store->free_ids.n) {
        meter->id = store->free_ids.items[--store->free_ids.n];
        store->meters.items[meter->id] = meter;
    } else {
        VEC_PUSH(&store->meters, meter);
    }
    VEC_PUSH(&account->meters, meter);
    return meter;
}

static void
meter_destroy(struct usage_store *store, struct meter *meter)
{
    store->meters.items[meter->id] = NULL;
    VEC_PUSH(&store->free_ids, meter->id);
    atom_unref(meter->key.flavor);
    atom_unref(meter->key.resource);
    atom_unref(meter->key.cluster_queue);
    free(meter);
}

static void
prune_meters(struct usage_store *store, struct usage_account *account)
{
    size_t n = 0;
    VEC_FOR_EACH (item, &account->meters) {
        struct meter *meter = *item;
        if (meter->n_rows || meter->reading > 0 || meter->sums[HISTORY_PERIODS] > 0 ||
            meter->sums[HISTORY_DAYS] > 0) {
            account->meters.items[n++] = meter;
        } else {
            meter_destroy(store, meter);
        }
    }
    account->meters.n = n;
}

void
usage_store_prune(struct usage_store *store,
                  bool (*exists)(const void *aux, const struct history_subject *), const void *aux)
{
    for (size_t kind = 0; kind < HISTORY_N_KINDS; kind++) {
        TABLE_FOR_EACH (struct usage_account, account, &store->accounts[kind]) {
            prune_meters(store, account);
            if (!account->meters.n && !exists(aux, &account->subject)) {
                account_destroy(store, account);
            }
        }
    }
}

void
usage_store_destroy(struct usage_store *store)
{
    for (size_t i = 0; i < HISTORY_N_TRACKS; i++) {
        VEC_FOR_EACH (record, &store->tracks[i].closed) {
            VEC_DESTROY(&record->rows);
        }
        VEC_DESTROY(&store->tracks[i].closed);
    }
    for (size_t kind = 0; kind < HISTORY_N_KINDS; kind++) {
        TABLE_FOR_EACH (struct usage_account, account, &store->accounts[kind]) {
            VEC_FOR_EACH (meter, &account->meters) {
                meter_destroy(store, *meter);
            }
            account_destroy(store, account);
        }
    }
    VEC_DESTROY(&store->meters);
    VEC_DESTROY(&store->free_ids);
}

/* The daily track keeps only what LocalQueues held. */
static bool
is_on_track(const struct meter *meter, enum history_track track)
{
    return track == HISTORY_PERIODS || meter->key.cluster_queue;
}

static double
meter_sum(const struct usage_store *store, const struct meter *meter, enum history_track track)
{
    usec_t elapsed = store->now - MAX(meter->since, store->tracks[track].floor);
    return meter->sums[track] +
           (elapsed > 0 && is_on_track(meter, track) ? meter->reading * (double) elapsed : 0);
}

static void
meter_settle(const struct usage_store *store, struct meter *meter)
{
    for (enum history_track track = 0; track < HISTORY_N_TRACKS; track++) {
        meter->sums[track] = meter_sum(store, meter, track);
    }
    meter->since = store->now;
}

void
meter_set(struct usage_store *store, struct meter *meter, double reading)
{
    if (reading != meter->reading) {
        meter_settle(store, meter);
        meter->reading = reading;
    }
}

double
meter_open_mean(const struct usage_store *store, const struct meter *meter,
                enum history_track track)
{
    usec_t length = track_end(store, track) - store->tracks[track].start;
    return length > 0 ? meter_sum(store, meter, track) / (double) length : 0;
}

void
usage_store_open_record(const struct usage_store *store, enum history_track track,
                        struct usage_record *record)
{
    *record =
        (struct usage_record){.start = store->tracks[track].start, .end = track_end(store, track)};
    VEC_FOR_EACH (meter, &store->meters) {
        float mean = *meter ? (float) meter_open_mean(store, *meter, track) : 0;
        if (*meter && mean > 0) {
            VEC_PUSH(&record->rows, (struct usage_row){(*meter)->id, mean});
        }
    }
}

/* Empties a track's open record, and starts it at 'start'. */
static void
reopen(struct usage_store *store, enum history_track track, usec_t start)
{
    VEC_FOR_EACH (meter, &store->meters) {
        if (*meter) {
            meter_settle(store, *meter);
            (*meter)->sums[track] = 0;
        }
    }
    store->tracks[track].start = store->tracks[track].floor = start;
    store->tracks[track].begun = true;
}

/* Takes the rows of 'record'. */
static void
insert_record(struct usage_store *store, struct track *track, size_t slot,
              struct usage_record *record)
{
    if (!record->rows.n) {
        return;
    }
    VEC_FOR_EACH (row, &record->rows) {
        store->meters.items[row->meter]->n_rows++;
    }
    record->rows.capacity = record->rows.n;
    record->rows.items =
        xreallocarray(record->rows.items, record->rows.n, sizeof(struct usage_row));
    VEC_INSERT(&track->closed, slot, *record);
    *record = (struct usage_record){0};
}

static void
remove_oldest(struct usage_store *store, struct track *track)
{
    struct usage_record *record = &track->closed.items[0];
    VEC_FOR_EACH (row, &record->rows) {
        store->meters.items[row->meter]->n_rows--;
    }
    VEC_DESTROY(&record->rows);
    VEC_REMOVE(&track->closed, 0);
}

void
usage_store_expire(struct usage_store *store, usec_t now)
{
    for (struct track *track = store->tracks; track < store->tracks + HISTORY_N_TRACKS; track++) {
        while (track->closed.n && track->closed.items[0].end <= now - track->retention) {
            remove_oldest(store, track);
        }
    }
}

static usec_t
closing_time(const struct track *track, usec_t destination)
{
    return MAX(usec_round_down(track->floor, track->length) + track->length,
               usec_round_down(destination - track->retention, track->length));
}

void
usage_store_advance(struct usage_store *store, usec_t now, usec_t destination)
{
    for (;;) {
        usec_t period_end = closing_time(&store->tracks[HISTORY_PERIODS], destination);
        usec_t day_end = closing_time(&store->tracks[HISTORY_DAYS], destination);
        enum history_track id = period_end <= day_end ? HISTORY_PERIODS : HISTORY_DAYS;
        if (MIN(period_end, day_end) > now) {
            break;
        }
        struct usage_record record;
        store->now = MIN(period_end, day_end);
        usage_store_open_record(store, id, &record);
        insert_record(store, &store->tracks[id], store->tracks[id].closed.n, &record);
        reopen(store, id, store->now);
    }
    store->now = MAX(store->now, now);
    usage_store_expire(store, store->now);
}

/* The weight of the time from 'start' to 'end' in a mean.  Divide it by the whole window's. */
static double
relevance(const struct usage_store *store, usec_t start, usec_t end)
{
    const struct history_policy *policy = store->policy;
    usec_t now = track_end(store, HISTORY_PERIODS);
    double oldest = (double) MIN(now - start, policy->window), newest = (double) (now - end);
    if (newest >= oldest) {
        return 0;
    }
    double half_life = (double) policy->half_life;
    return policy->half_life ? exp2(-newest / half_life) - exp2(-oldest / half_life)
                             : oldest - newest;
}

void
usage_store_average(struct usage_store *store)
{
    const struct track *track = &store->tracks[HISTORY_PERIODS];
    usec_t now = track_end(store, HISTORY_PERIODS);
    double whole = relevance(store, now - store->policy->window, now);
    double *means = xcalloc(store->meters.n + 1, sizeof *means);
    VEC_FOR_EACH (record, &track->closed) {
        double part = relevance(store, record->start, record->end) / whole;
        VEC_FOR_EACH (row, &record->rows) {
            means[row->meter] += part * row->mean;
        }
    }
    double open = relevance(store, track->start, now) / whole;
    VEC_FOR_EACH (item, &store->meters) {
        struct meter *meter = *item;
        if (meter) {
            meter->mean = means[meter->id] + open * meter_open_mean(store, meter, HISTORY_PERIODS);
        }
    }
    free(means);
}

static int
compare_rows(const void *a, const void *b)
{
    return COMPARE(((const struct usage_row *) a)->meter, ((const struct usage_row *) b)->meter);
}

double
record_mean(const struct usage_record *record, const struct meter *meter)
{
    struct usage_row key = {meter->id, 0};
    const struct usage_row *row =
        record->rows.n ? bsearch(&key, record->rows.items, record->rows.n, sizeof key, compare_rows)
                       : NULL;
    return row ? row->mean : 0;
}

/* Two leaders may each have closed the same stretch of time.  The record loaded first is kept. */
static bool
adopt_closed(struct usage_store *store, enum history_track id, struct usage_record *record)
{
    struct track *track = &store->tracks[id];
    size_t slot = track->closed.n;
    while (slot && track->closed.items[slot - 1].start >= record->end) {
        slot--;
    }
    if (slot && track->closed.items[slot - 1].end > record->start) {
        return false;
    }
    if (!track->begun || record->end > track->start) {
        reopen(store, id, record->end);
    }
    VEC_SORT(&record->rows, compare_rows);
    insert_record(store, track, slot, record);
    return true;
}

static bool
adopt_open(struct usage_store *store, enum history_track id, const struct usage_record *record)
{
    struct track *track = &store->tracks[id];
    if (track->begun && (record->start < track->start || record->end <= track->floor)) {
        return false;
    }
    reopen(store, id, record->start);
    track->floor = record->end;
    VEC_FOR_EACH (row, &record->rows) {
        store->meters.items[row->meter]->sums[id] =
            row->mean * (double) (record->end - record->start);
    }
    return true;
}

bool
usage_store_adopt(struct usage_store *store, const struct history_span *span,
                  struct usage_record *record)
{
    return span->open ? adopt_open(store, span->track, record)
                      : adopt_closed(store, span->track, record);
}

static void
copy_account(struct usage_store *store, const struct usage_account *other)
{
    struct usage_account *account = usage_store_account(store, &other->subject);
    *account = *other;
    account->meters.items = NULL;
    account->meters.n = account->meters.capacity = 0;
}

void
usage_store_copy(struct usage_store *store, const struct usage_store *other)
{
    store->now = other->now;
    for (size_t kind = 0; kind < HISTORY_N_KINDS; kind++) {
        TABLE_FOR_EACH (const struct usage_account, account, &other->accounts[kind]) {
            copy_account(store, account);
        }
    }
    /* The meters keep their order, so that rows stay sorted. */
    uint32_t *ids = xcalloc(other->meters.n + 1, sizeof *ids);
    VEC_FOR_EACH (item, &other->meters) {
        const struct meter *from = *item;
        if (from) {
            struct meter *to = usage_store_meter(
                store, usage_store_find(store, &from->account->subject), &from->key);
            to->reading = from->reading;
            to->since = from->since;
            to->mean = from->mean;
            memcpy(to->sums, from->sums, sizeof to->sums);
            ids[from->id] = to->id;
        }
    }
    for (size_t i = 0; i < HISTORY_N_TRACKS; i++) {
        store->tracks[i].start = other->tracks[i].start;
        store->tracks[i].floor = other->tracks[i].floor;
        store->tracks[i].begun = other->tracks[i].begun;
    }
    struct track *periods = &store->tracks[HISTORY_PERIODS];
    VEC_FOR_EACH (from, &other->tracks[HISTORY_PERIODS].closed) {
        struct usage_record record = {.start = from->start, .end = from->end};
        VEC_FOR_EACH (row, &from->rows) {
            VEC_PUSH(&record.rows, (struct usage_row){ids[row->meter], row->mean});
        }
        insert_record(store, periods, periods->closed.n, &record);
    }
    free(ids);
}
