/* history_state.h: what the three parts of the store share.  history_store.c reads,
 * history_save.c stores records, and history_cleanup.c labels and deletes.
 *
 * A ConfigMap belongs to the store by its name.  Its labels are only for people.  A record's
 * ConfigMap has its text under "record".  If that is too long, the rest is in immutable ConfigMaps
 * of its own, which are written first and listed under "parts".  So one write still makes the whole
 * record appear, or replaces it.
 *
 * The writers compare the watch with the scheduler's records, and take no reply as proof that a
 * record is stored.  So a record that somebody deletes or spoils is stored again. */
#pragma once

#include "history_store.h"
#include "usher/sched/history.h"

#define HISTORY_NAME_PREFIX "usher-usage-"
#define HISTORY_PART_PREFIX HISTORY_NAME_PREFIX "part-"

#define LABEL_HISTORY "usher/history" /* A track's name, or "part". */
#define LABEL_SET_ASIDE "usher/set-aside"

extern const char *const history_track_names[HISTORY_N_TRACKS];

enum map_state {
    MAP_PART,
    MAP_UNREAD, /* A record that waits for the end of the list, which may bring its parts. */
    MAP_USABLE,
    MAP_UNUSABLE,
};

/* One ConfigMap. */
struct history_map {
    const struct meta *meta; /* The store keeps it alive. */
    atom_t history_label, set_aside_label;
    enum map_state state;
    uint64_t content; /* A hash of its data. */
    char *text;       /* NULL once the record has been read. */
    VEC(atom_t) parts;

    /* Set if MAP_USABLE. */
    struct history_span span;
    bool refuses_edits;

    /* Set if MAP_UNUSABLE. */
    enum history_verdict verdict;
    const char *problem;
    bool reported; /* Its event has been emitted. */

    struct retry cleanup; /* Counts every attempt to label or delete it. */
};

/* The record that is being saved.  It stays the same until it is stored. */
struct pending_save {
    struct history_span span;
    struct buf text; /* Empty if no record is being saved. */
    size_t n_parts;  /* The ConfigMaps that it needs besides the record's own. */
    char part_prefix[sizeof HISTORY_PART_PREFIX "0123456789abcdef-"];
};

/* Saves one track, so that a refused record does not delay the other track. */
struct track_saver {
    struct history_store *history;
    enum history_track track;
    struct kube_writer writer;
    struct timer timer; /* Runs after a failure. */
    struct retry retry;
    bool due;                  /* A new interval has begun since the open record was saved. */
    struct history_span saved; /* The open record that this replica stored last. */
    struct pending_save pending;

    /* Of the request in flight. */
    size_t piece;   /* The number of the part, or 0 for the record's own ConfigMap. */
    atom_t patched; /* NULL if the request creates a ConfigMap. */
};

struct history_cleanup {
    struct kube_writer writer;
    struct timer timer;
    atom_t subject; /* The ConfigMap that the request in flight labels or deletes. */
    bool deletes;
};

struct history_store {
    struct records *records;
    struct runtime *runtime;
    struct store *store;
    struct table maps; /* By (NULL, name). */
    bool loaded;       /* The ConfigMaps have been listed once. */
    bool resumed;      /* This replica has begun to decide, and so to write. */

    struct track_saver savers[HISTORY_N_TRACKS];
    usec_t next_save;
    struct history_cleanup cleanup;
};

/* The ConfigMap with this name, or NULL. */
struct history_map *history_map_find(const struct history_store *history, const char *name);

/* Whether a restart would find this ConfigMap's record whole. */
bool history_map_is_intact(const struct history_store *history, const struct history_map *map);

/* Whether an intact ConfigMap has this record. */
bool history_is_stored(const struct history_store *history, const struct history_span *span);

bool history_may_write(const struct history_store *history);

/* Each 'wake' queues its writers, which then look for something to write. */
void history_save_init(struct history_store *history);
void history_save_destroy(struct history_store *history);
void history_save_wake(struct history_store *history);

void history_cleanup_init(struct history_store *history);
void history_cleanup_destroy(struct history_store *history);
void history_cleanup_wake(struct history_store *history);
