/* archive_state.h: what archive.c, which reads, shares with archive_save.c, which writes.
 *
 * A record's ConfigMap has its text under "record".  If that is too long, the rest is in immutable
 * ConfigMaps of its own, which are written first and listed under "parts".  So one write still
 * makes the whole record appear, or replaces it. */
#pragma once

#include "archive.h"
#include "state.h"
#include "usher/sched/history.h"

#define LABEL_HISTORY "usher/history" /* "period", "day" or "part". */
#define LABEL_SET_ASIDE "usher/set-aside"

enum sheet_state {
    SHEET_PART,
    SHEET_UNREAD, /* Until the list that may bring its parts has ended. */
    SHEET_SOUND,
    SHEET_UNUSABLE,
};

/* One ConfigMap. */
struct sheet {
    const struct meta *meta;
    enum sheet_state state;
    uint64_t content; /* A hash of its data. */
    char *text;       /* Until it has been read. */
    VEC(atom_t) parts;
    struct history_span span; /* If it is sound. */

    /* If it is unusable. */
    enum history_verdict verdict;
    const char *problem;
    bool labelled;

    bool listed; /* The last list, or the watch since, has mentioned it. */
};

/* A record on its way. */
struct consignment {
    struct history_span span;
    struct buf text;  /* Empty if there is none. */
    size_t n_parts;   /* Beyond the record's own ConfigMap. */
    size_t n_written; /* Of those. */
};

struct archive {
    struct control *control;
    struct informer *informer;
    struct table sheets; /* By (NULL, name). */
    bool loaded;         /* It has been listed once. */
    bool resumed;        /* There has been a pass. */

    /* archive_save.c */
    struct kube_writer writer;
    struct timer retry;
    unsigned failures;
    bool warned;
    usec_t next_save;
    usec_t saved[HISTORY_N_TRACKS]; /* The end of the last closed record that is stored. */
    bool due[HISTORY_N_TRACKS];
    struct consignment consignment;
    enum kube_verb verb; /* Of the request in flight, */
    atom_t subject;      /* and what it is about, unless that is the consignment. */
};

extern const struct kube_resource config_maps;

void archive_forget(struct archive *archive, struct sheet *sheet);

void archive_start_saving(struct archive *archive);
void archive_stop_saving(struct archive *archive);

/* Has it look for something to write. */
void archive_wake(struct archive *archive);
