/* status_writer.h: keeps the status of one queue or policy, with at most one write a second.
 *
 * The owner asks for a comparison whenever the object may be out of date.  The patch is planned
 * only when it can be sent, so changes coalesce. */
#pragma once

#include "control/cache/cache.h"

struct status_writer;

struct status_writer_ops {
    /* Returns a merge patch, or NULL.  It is of the status unless this sets '*of_metadata'. */
    cJSON *(*plan)(struct status_writer *writer, bool *of_metadata);

    /* These may be NULL.  The first is called when a comparison begins to wait for a connection. */
    void (*queued)(struct status_writer *writer);
    void (*answered)(struct status_writer *writer, const struct kube_reply *reply);
};

/* Embedded in its owner. */
struct status_writer {
    const struct status_writer_ops *ops;
    const struct cache *cache;
    struct store *store;
    const struct meta *object; /* The store keeps it alive. */
    atom_t status;             /* The stored status, as JSON text. */
    struct kube_writer request;
    struct timer timer;
    struct retry retry;  /* Its 'due' also spaces out the writes that succeed. */
    usec_t yields_until; /* Monotonic.  Until then, urgent writes go first. */
    bool of_metadata;    /* The write in flight is not of the status. */
};

void status_writer_init(struct status_writer *writer, const struct status_writer_ops *ops,
                        const struct cache *cache, struct store *store);
void status_writer_destroy(struct status_writer *writer);

/* Takes a new version of the object, and schedules a comparison. */
void status_writer_observe(struct status_writer *writer, const struct store_change *change);

/* These schedule a comparison soon, or within 'delay'.  Both do nothing unless this replica writes.
 */
void status_writer_schedule(struct status_writer *writer);
void status_writer_schedule_by(struct status_writer *writer, usec_t delay);
