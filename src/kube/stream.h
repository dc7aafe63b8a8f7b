/* stream.h: turns the bytes of lists and watches, and offered objects, into an informer's
 * callbacks, in order of version.  No I/O. */
#pragma once

#include "early_replies.h"
#include "usher/kube/informer.h"

/* Zero it, and set the members above the gap.  Others only read the rest. */
struct stream {
    const char *kind; /* For the log. */
    const struct informer_ops *ops;
    void *aux;

    enum stream_state {
        STREAM_STALE, /* A list is needed, and input is ignored until one begins. */
        STREAM_LISTING,
        STREAM_SYNCED,
    } state;
    uint64_t cursor;      /* Every change up to this version has been delivered. */
    char *continue_token; /* For the list's next page, or NULL. */
    struct early_replies early_replies;
    struct list_splitter splitter;
    struct buf line; /* The watch event that is being received. */
};

void stream_destroy(struct stream *stream);

/* Safe to call from a callback, as stream_offer() is. */
void stream_invalidate(struct stream *stream);

/* Drops what is left of a reply that has ended or failed. */
void stream_end_reply(struct stream *stream);

void stream_begin_list(struct stream *stream);
void stream_list_bytes(struct stream *stream, const char *bytes, size_t size);
/* Reads the version and the token.  Returns false if the page was not a whole list. */
bool stream_end_page(struct stream *stream);
void stream_end_list(struct stream *stream);

/* These read a list only for its resource version, which is 0 if the list was incomplete. */
void stream_envelope_bytes(struct stream *stream, const char *bytes, size_t size);
uint64_t stream_envelope_version(const struct stream *stream);

/* Returns NULL or, if the watch cannot go on, a Status that the caller frees.  Events that were
 * lost count as 410, since only a list can make up for them. */
cJSON *stream_watch_bytes(struct stream *stream, const char *bytes, size_t size);

/* Implements informer_offer().  Returns whether 'object' was delivered now, ahead of the watch. */
bool stream_offer(struct stream *stream, const cJSON *object);
