/* history_state.h: what archive.c, which reads, shares with archive_save.c, which writes.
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
    MAP_UNREAD, /* Until the list that may bring its parts has ended. */
    MAP_USABLE,
    MAP_UNUSABLE,
};

/* One ConfigMap. */
struct history_map {
    const struct meta *meta; /* The store keeps it alive. */
    enum map_state state;
    uint64_t content; /* A hash of its data. */
    char *text;       /* Until it has been read. */
    VEC(atom_t) parts;
    struct history_span span; /* If it is sound. */

    /* If it is unusable. */
    enum history_verdict verdict;
    const char *problem;
    bool labelled;
};

/* A record on its way. */
struct pending_save {
    struct history_span span;
    struct buf text;  /* Empty if there is none. */
    size_t n_parts;   /* Beyond the record's own ConfigMap. */
    size_t n_written; /* Of those. */
};

struct history_store {
    struct records *records;
    struct runtime *runtime;
    struct store_type type;
    struct store store; /* Has only the ConfigMaps' metadata. */
    struct table maps;  /* By (NULL, name). */
    bool loaded;        /* It has been listed once. */
    bool resumed;       /* There has been a pass. */

    /* archive_save.c */
    struct kube_writer writer;
    struct timer timer; /* Runs after a failure. */
    struct retry retry;
    bool warned;
    usec_t next_save;
    usec_t saved[HISTORY_N_TRACKS]; /* The end of the last closed record that is stored. */
    bool due[HISTORY_N_TRACKS];
    struct pending_save pending_save;
    enum kube_verb verb; /* Of the request in flight, */
    atom_t subject;      /* and what it is about, unless that is the consignment. */
};

void history_store_forget(struct history_store *history, struct history_map *map);

void history_store_start_saving(struct history_store *history);
void history_store_stop_saving(struct history_store *history);

/* Has it look for something to write. */
void history_store_wake(struct history_store *history);
