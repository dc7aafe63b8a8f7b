/* pacer.h: decides when a request may go, and from which class.  No I/O; is told the time.
 *
 * The Lease is outside all of this. */
#pragma once

#include "usher/kube/client.h"

/* At 25 ms a request, this allows some 1,300 a second.  Each costs a connection. */
#define PACER_MAX_WINDOW 32

struct bucket {
    double rate; /* Tokens a second.  Not positive for no limit. */
    double burst, tokens;
    usec_t filled_at;
};

/* It starts full. */
struct bucket bucket_make(double rate, int burst);
/* How long until it holds a token, or 0. */
usec_t bucket_wait(struct bucket *bucket, usec_t now);
void bucket_take(struct bucket *bucket);

struct pacer {
    struct bucket bucket;
    unsigned in_flight[KUBE_N_CLASSES];

    /* Classes share by virtual time: a request moves its class on by that class's stride. */
    uint64_t virtual_now, virtual_next[KUBE_N_CLASSES];

    unsigned window;   /* How many may be in flight. */
    unsigned setbacks; /* Since the last answer that was not one. */
    usec_t set_back_at, paused_until;

    /* A rush is a run of urgent writes with no pause between them. */
    usec_t rush_began, rush_ends;
};

void pacer_init(struct pacer *pacer, double qps, int burst);

/* How long until the slow-down allows a request, or 0. */
usec_t pacer_pause(const struct pacer *pacer, usec_t now);

/* How much longer statuses and events should stand back, or 0.  A start is a few urgent writes in a
 * row, and each is slower for anything that the API server does beside it. */
usec_t pacer_right_of_way(const struct pacer *pacer, usec_t now);

/* Of the classes that are 'waiting' and have room, the one whose turn it is, or KUBE_N_CLASSES. */
enum kube_class pacer_choose(const struct pacer *pacer, const bool waiting[KUBE_N_CLASSES]);
void pacer_sent(struct pacer *pacer, enum kube_class class, usec_t now);
void pacer_ended(struct pacer *pacer, enum kube_class class, usec_t now);

/* The server coped with a request, or it answered 429 or could not be reached. */
void pacer_answered(struct pacer *pacer);
void pacer_set_back(struct pacer *pacer, usec_t sent_at, usec_t now);
