/* slots.h: which of a server's connections may stay, and for how long.
 *
 * A connection is ended by shutting its socket down, which its owner then notices.  Every limit is
 * a deadline, so sending a byte now and then extends none. */
#pragma once

#include "usher/base/list.h"
#include "usher/base/loop.h"

/* Longer than the 90 s after which the API server drops an idle connection, so that we never close
 * one just as it sends a request, which it would not retry. */
#define SLOT_IDLE_TIME (2 * USEC_MINUTE)

struct slot_line {
    struct list slots; /* The one that has been of no use for longest comes first. */
    unsigned length;
};

struct slots {
    struct loop *loop;
    unsigned capacity;
    struct slot_line strangers; /* Yet to complete a request. */
    struct slot_line regulars;
};

struct slot {
    struct slots *all;
    struct slot_line *line; /* NULL once it is ended. */
    struct list link;
    struct timer deadline;
    int fd;
};

void slots_init(struct slots *slots, struct loop *loop, unsigned capacity);

/* Allows it SLOT_IDLE_TIME.  If no slot is free, this ends the oldest stranger; or, while strangers
 * have less than a quarter of the slots, the stalest regular. */
void slot_open(struct slot *slot, struct slots *slots, int fd);
void slot_close(struct slot *slot);

/* Replaces the deadline.  'time' may be USEC_NEVER. */
void slot_allow(struct slot *slot, usec_t time);
void slot_mark_useful(struct slot *slot);
