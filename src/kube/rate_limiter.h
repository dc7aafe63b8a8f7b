/* rate_limiter.h: decides when a request may go, and from which class.  No I/O; is told the time.
 *
 * It combines a token bucket for QPS, a window of requests in flight that shrinks when the server
 * is overloaded, and stride scheduling between the classes.  The Lease is exempt. */
#pragma once

#include "usher/kube/client.h"

/* At 25 ms a request, this allows some 1,300 a second.  Each costs a connection. */
#define RATE_LIMITER_MAX_WINDOW 32

struct token_bucket {
    double rate; /* Tokens a second.  Not positive for no limit. */
    double burst, tokens;
    usec_t filled_at;
};

/* The bucket starts full. */
struct token_bucket token_bucket_make(double rate, int burst);
/* How long until the bucket holds a token, or 0. */
usec_t token_bucket_wait(struct token_bucket *bucket, usec_t now);
void token_bucket_take(struct token_bucket *bucket);

struct rate_limiter {
    struct token_bucket bucket;
    unsigned in_flight[KUBE_N_CLASSES];

    /* Stride scheduling: each request advances its class's virtual time by the class's stride. */
    uint64_t virtual_now, virtual_next[KUBE_N_CLASSES];

    unsigned window;      /* How many requests may be in flight. */
    unsigned n_slowdowns; /* Since the last rate_limiter_speed_up(). */
    usec_t slowed_at, paused_until;

    /* An urgent run is a series of urgent writes with less than URGENT_RUN_GAP between them. */
    usec_t urgent_run_began, urgent_run_ends;
};

void rate_limiter_init(struct rate_limiter *limiter, double qps, int burst);

/* How long all requests must still wait after rate_limiter_slow_down(), or 0. */
usec_t rate_limiter_pause(const struct rate_limiter *limiter, usec_t now);

/* How long statuses and events should still wait for an urgent run, or 0.  Starting a job takes a
 * few urgent writes in a row, and other requests would slow each of them down. */
usec_t rate_limiter_low_priority_wait(const struct rate_limiter *limiter, usec_t now);

/* Of the classes that are 'waiting' and have room, the one whose turn it is, or KUBE_N_CLASSES. */
enum kube_class rate_limiter_choose(const struct rate_limiter *limiter,
                                    const bool waiting[KUBE_N_CLASSES]);
void rate_limiter_sent(struct rate_limiter *limiter, enum kube_class class, usec_t now);
void rate_limiter_ended(struct rate_limiter *limiter, enum kube_class class, usec_t now);

/* Call speed_up after a normal reply, and slow_down after a 429, a 503 or no reply. */
void rate_limiter_speed_up(struct rate_limiter *limiter);
void rate_limiter_slow_down(struct rate_limiter *limiter, usec_t sent_at, usec_t now);
