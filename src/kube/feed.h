/* feed.h: turns the bytes of lists and watches, and offered objects, into an informer's callbacks,
 * in order of version.  No I/O. */
#pragma once

#include "offers.h"
#include "usher/kube/informer.h"

/* Zero it, and set the members above the gap.  Others only read the rest. */
struct feed {
    const char *kind; /* For the log. */
    const struct informer_ops *ops;
    void *aux;

    enum feed_state {
        FEED_STALE, /* It needs a list, and ignores what it is given until one begins. */
        FEED_LISTING,
        FEED_SYNCED,
    } state;
    uint64_t cursor;      /* All up to this version has been passed on. */
    char *continue_token; /* For the list's next page, or NULL. */
    struct offers offers;
    struct splitter splitter;
    struct buf line; /* The start of a watch event. */
};

void feed_destroy(struct feed *feed);

/* Safe to call from a callback, as feed_offer() is. */
void feed_invalidate(struct feed *feed);

/* Drops what is left of a reply that has ended or failed. */
void feed_end_reply(struct feed *feed);

void feed_begin_list(struct feed *feed);
void feed_list_bytes(struct feed *feed, const char *bytes, size_t size);
/* Reads the version and the token.  Returns false if the page was not a whole list. */
bool feed_end_page(struct feed *feed);
void feed_end_list(struct feed *feed);

/* For a list that is asked for only to learn its version, which is 0 if it was not whole. */
void feed_skim_bytes(struct feed *feed, const char *bytes, size_t size);
uint64_t feed_skimmed_version(const struct feed *feed);

/* Returns NULL or, if the watch cannot go on, a Status that the caller frees.  Events that were
 * lost count as 410, since only a list can make up for them. */
cJSON *feed_watch_bytes(struct feed *feed, const char *bytes, size_t size);

/* Returns whether 'object' was passed on, ahead of the watch. */
bool feed_offer(struct feed *feed, const cJSON *object);
