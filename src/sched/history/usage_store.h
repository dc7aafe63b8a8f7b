/* usage_store.h: the figures of usage history, by name.  It knows nothing of trees or workloads.
 *
 * Each cohort and queue has an account, with a meter for each thing that is measured of it.  A
 * meter adds up its reading over time, once for each track.  When a track's open record closes, the
 * sums become its rows.  A meter lasts as long as any row refers to it. */
#pragma once

#include "usher/base/table.h"
#include "usher/sched/history.h"

enum usage_measure {
    MEASURE_HELD,     /* By a ClusterQueue or a LocalQueue. */
    MEASURE_BORROWED, /* By a ClusterQueue or a cohort. */
    MEASURE_ACTIVE,   /* 1 while a queue has workloads. */
    MEASURE_DISCOUNT, /* The fraction of the weight that history takes away. */
    N_MEASURES,
};

struct meter_key {
    enum usage_measure measure;
    atom_t flavor, resource; /* For MEASURE_HELD and MEASURE_BORROWED. */
    atom_t cluster_queue;    /* For a LocalQueue's MEASURE_HELD. */
};

struct meter {
    struct usage_account *account;
    struct meter_key key;
    uint32_t id;     /* The index in the store's 'meters'. */
    uint32_t n_rows; /* How many rows refer to this meter. */
    double reading;
    usec_t since;                  /* 'sums' cover the time up to here. */
    double sums[HISTORY_N_TRACKS]; /* Reading times microseconds, in the open records. */
    double mean;                   /* Over the window, as of usage_store_average(). */
    bool current;                  /* Scratch: the meter has just been read. */
};

struct usage_account {
    struct history_subject subject;
    VEC(struct meter *) meters;

    double used, target;
    double factor;      /* The effective weight over the spec's weight. */
    double least, most; /* The range through which 'factor' has drifted. */
    double reported_used, reported_factor;
    bool active;  /* The subject had use or demand in the window. */
    bool arrived; /* It became active after the weights were last computed. */
    bool waits;
    bool lacks_cohort_quota; /* No cohort of its tree has quota of its own. */
};

struct usage_row {
    uint32_t meter;
    float mean;
};

struct usage_record {
    usec_t start, end;
    VEC(struct usage_row) rows; /* Sorted by meter.  None has a mean of 0. */
};

struct track {
    VEC(struct usage_record) closed; /* Oldest first.  None is empty, and none overlaps another. */
    usec_t start;                    /* Of the open record. */
    usec_t floor;                    /* The time before this is counted already. */
    bool begun;                      /* 'start' and 'floor' are set. */
    usec_t length, retention;
};

struct usage_store {
    const struct history_policy *policy;
    usec_t now;
    struct table accounts[HISTORY_N_KINDS];
    VEC(struct meter *) meters; /* NULL at the places in 'free_ids'. */
    VEC(uint32_t) free_ids;
    struct track tracks[HISTORY_N_TRACKS];
};

void usage_store_init(struct usage_store *store, const struct history_policy *policy);
void usage_store_destroy(struct usage_store *store);

/* Copies all of 'other' to an empty store, except the closed days. */
void usage_store_copy(struct usage_store *store, const struct usage_store *other);

struct usage_account *usage_store_find(const struct usage_store *store,
                                       const struct history_subject *subject);
struct usage_account *usage_store_account(struct usage_store *store,
                                          const struct history_subject *subject);
struct meter *account_find(const struct usage_account *account, const struct meter_key *key);
struct meter *usage_store_meter(struct usage_store *store, struct usage_account *account,
                                const struct meter_key *key);

/* Drops the meters that have no reading, sum or row; then the accounts that have no meter and whose
 * subject does not exist. */
void usage_store_prune(struct usage_store *store,
                       bool (*exists)(const void *aux, const struct history_subject *),
                       const void *aux);

/* Changes a reading as of 'store->now'. */
void meter_set(struct usage_store *store, struct meter *meter, double reading);

/* Drops the closed records that are too old at 'now'. */
void usage_store_expire(struct usage_store *store, usec_t now);

/* Moves 'store->now' on, closing records on the way and dropping those that are too old.  Time that
 * will be too old by 'destination' is passed in one step. */
void usage_store_advance(struct usage_store *store, usec_t now, usec_t destination);

/* Sets every meter's 'mean'. */
void usage_store_average(struct usage_store *store);

/* Fills in 'record' with a track's open record.  The caller destroys its rows. */
void usage_store_open_record(const struct usage_store *store, enum history_track track,
                             struct usage_record *record);

/* A meter's mean in a track's open record, which ends at track_end(). */
double meter_open_mean(const struct usage_store *store, const struct meter *meter,
                       enum history_track track);

static inline usec_t
track_end(const struct usage_store *store, enum history_track track)
{
    return MAX(store->now, store->tracks[track].floor);
}

/* Takes a stored record, unless the store covers that time already.  Returns whether it did. */
bool usage_store_adopt(struct usage_store *store, const struct history_span *span,
                       struct usage_record *record);

double record_mean(const struct usage_record *record, const struct meter *meter);
