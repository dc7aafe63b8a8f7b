/* rate_limiter.h: decides when a request may go, and from which class.  No I/O; is told the time.
 *
 * The Lease is outside all of this. */
#pragma once

#include "usher/kube/client.h"

/* At 25 ms a request, this allows some 1,300 a second.  Each costs a connection. */
#define RATE_LIMITER_MAX_WINDOW 32

struct token_bucket {
    double rate; /* Tokens a second.  Not positive for no limit. */
    double burst, tokens;
    usec_t filled_at;
};

/* It starts full. */
struct token_bucket token_bucket_make(double rate, int burst);
/* How long until it holds a token, or 0. */
usec_t token_bucket_wait(struct token_bucket *bucket, usec_t now);
void token_bucket_take(struct token_bucket *bucket);

struct rate_limiter {
    struct token_bucket bucket;
    unsigned in_flight[KUBE_N_CLASSES];

    /* Classes share by virtual time: a request moves its class on by that class's stride. */
    uint64_t virtual_now, virtual_next[KUBE_N_CLASSES];

    unsigned window;      /* How many may be in flight. */
    unsigned n_slowdowns; /* Since the last answer that was not one. */
    usec_t slowed_at, paused_until;

    /* A rush is a run of urgent writes with no pause between them. */
    usec_t urgent_run_began, urgent_run_ends;
};

void rate_limiter_init(struct rate_limiter *limiter, double qps, int burst);

/* How long until the slow-down allows a request, or 0. */
usec_t rate_limiter_pause(const struct rate_limiter *limiter, usec_t now);

/* How much longer statuses and events should stand back, or 0.  A start is a few urgent writes in a
 * row, and each is slower for anything that the API server does beside it. */
usec_t rate_limiter_low_priority_wait(const struct rate_limiter *limiter, usec_t now);

/* Of the classes that are 'waiting' and have room, the one whose turn it is, or KUBE_N_CLASSES. */
enum kube_class rate_limiter_choose(const struct rate_limiter *limiter,
                                    const bool waiting[KUBE_N_CLASSES]);
void rate_limiter_sent(struct rate_limiter *limiter, enum kube_class class, usec_t now);
void rate_limiter_ended(struct rate_limiter *limiter, enum kube_class class, usec_t now);

/* The server coped with a request, or it answered 429 or could not be reached. */
void rate_limiter_speed_up(struct rate_limiter *limiter);
void rate_limiter_slow_down(struct rate_limiter *limiter, usec_t sent_at, usec_t now);
