/* loop.h: the event loop: descriptors and timers, on one thread. */
#pragma once

#include "usher/base/usec.h"

struct loop;

struct loop *loop_create(void);
void loop_destroy(struct loop *loop);

/* Waits until a descriptor is ready or a timer is due, serves the descriptors, then the timers. */
void loop_turn(struct loop *loop);

/* Calls 'ready' in each turn in which any of 'events' (EPOLLIN and so on) holds.  A second call for
 * the same descriptor replaces the first.  Forget a descriptor before closing it. */
typedef void loop_ready_fn(void *aux, int fd, uint32_t events);
void loop_watch(struct loop *loop, int fd, uint32_t events, loop_ready_fn *ready, void *aux);
void loop_forget(struct loop *loop, int fd);

/* A one-shot timer, embedded in its owner, who finds itself with CONTAINER_OF.  Zero it and set
 * 'fire'.  Cancel it before freeing it. */
struct timer {
    void (*fire)(struct timer *timer);
    usec_t due;  /* On the monotonic clock. */
    size_t slot; /* Place in the loop's heap, from 1; 0 while idle. */
};

/* Arms or moves 'timer'.  With no delay it fires at the end of this turn, or of the next turn if
 * the caller is itself a timer, so long work can yield that way.  USEC_NEVER cancels. */
void timer_start(struct loop *loop, struct timer *timer, usec_t delay);
void timer_cancel(struct loop *loop, struct timer *timer);
bool timer_is_armed(const struct timer *timer);

/* Like timer_start(), but leaves alone a timer that is already due within 'delay'. */
void timer_start_by(struct loop *loop, struct timer *timer, usec_t delay);
