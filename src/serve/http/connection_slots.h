/* connection_slots.h: limits the number of a server's connections, and how long each may last.
 *
 * A connection is ended by shutting its socket down, which its owner then notices.  Every timeout
 * is a fixed deadline, so a client cannot extend it by sending a byte now and then. */
#pragma once

#include "usher/base/list.h"
#include "usher/base/loop.h"

/* Longer than the 90 s after which the API server drops an idle connection, so that we never close
 * one just as it sends a request, which it would not retry. */
#define SLOT_IDLE_TIME (2 * USEC_MINUTE)

struct slot_list {
    struct list slots; /* Least recently used first. */
    unsigned length;
};

struct connection_slots {
    struct loop *loop;
    unsigned capacity;
    struct slot_list unused; /* Connections that have not completed a request. */
    struct slot_list used;
};

struct connection_slot {
    struct connection_slots *all;
    struct slot_list *list; /* NULL once the connection is ended. */
    struct list link;
    struct timer deadline;
    int fd;
};

void slots_init(struct connection_slots *slots, struct loop *loop, unsigned capacity);
unsigned slots_count(const struct connection_slots *slots);

/* The timeout starts as SLOT_IDLE_TIME.  If no slot is free, this ends the oldest unused
 * connection; or, while those hold under a quarter of the slots, the least recently used other. */
void slot_open(struct connection_slot *slot, struct connection_slots *slots, int fd);
void slot_close(struct connection_slot *slot);

/* Replaces the deadline.  'time' may be USEC_NEVER. */
void slot_set_timeout(struct connection_slot *slot, usec_t time);
void slot_mark_used(struct connection_slot *slot);
