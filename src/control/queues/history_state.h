/* history_state.h: what history_store.c, which reads, shares with history_save.c, which writes.
 *
 * A record's ConfigMap has its text under "record".  If that is too long, the rest is in immutable
 * ConfigMaps of its own, which are written first and listed under "parts".  So one write still
 * makes the whole record appear, or replaces it. */
#pragma once

#include "history_store.h"
#include "usher/sched/history.h"

#define LABEL_HISTORY "usher/history" /* "period", "day" or "part". */
#define LABEL_SET_ASIDE "usher/set-aside"

enum map_state {
    MAP_PART,
    MAP_UNREAD, /* A record that waits for the end of the list, which may bring its parts. */
    MAP_USABLE,
    MAP_UNUSABLE,
};

/* One ConfigMap. */
struct history_map {
    const struct meta *meta; /* The store keeps it alive. */
    enum map_state state;
    uint64_t content; /* A hash of its data. */
    char *text;       /* NULL once the record has been read. */
    VEC(atom_t) parts;
    struct history_span span; /* Set if MAP_USABLE. */

    /* Set if MAP_UNUSABLE. */
    enum history_verdict verdict;
    const char *problem;
    bool labelled;
};

/* The record that is being saved. */
struct pending_save {
    struct history_span span;
    struct buf text;  /* Empty if no record is being saved. */
    size_t n_parts;   /* The ConfigMaps that it needs besides the record's own. */
    size_t n_written; /* How many of those parts are stored. */
};

struct history_store {
    struct records *records;
    struct runtime *runtime;
    struct store_type type;
    struct store store; /* Has only the ConfigMaps' metadata. */
    struct table maps;  /* By (NULL, name). */
    bool loaded;        /* The ConfigMaps have been listed once. */
    bool resumed;       /* This replica has begun to decide, and so to save. */

    /* For history_save.c. */
    struct kube_writer writer;
    struct timer timer; /* Runs after a failure. */
    struct retry retry;
    bool warned;
    usec_t next_save;
    usec_t saved[HISTORY_N_TRACKS]; /* The end of the last closed record that is stored. */
    bool due[HISTORY_N_TRACKS];
    struct pending_save pending_save;
    enum kube_verb verb; /* Of the request in flight. */
    atom_t subject;      /* The ConfigMap that it labels or deletes.  NULL for a save. */
};

void history_store_forget(struct history_store *history, struct history_map *map);

void history_store_start_saving(struct history_store *history);
void history_store_stop_saving(struct history_store *history);

/* Queues the writer, which then looks for something to write. */
void history_store_wake(struct history_store *history);
