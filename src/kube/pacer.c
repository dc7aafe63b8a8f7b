#include "pacer.h"

#include <math.h>

#define MIN_WINDOW 4
/* Enough for the reply to one urgent write to lead to the next. */
#define RUSH_GAP (3 * USEC_MS)
/* A longer rush is a backlog, and the classes share by their strides. */
#define MAX_RIGHT_OF_WAY (100 * USEC_MS)

static const struct retry_policy pause_policy = {10 * USEC_MS, USEC_SECOND, .factor = 2};

static const struct {
    unsigned stride;  /* Under contention, a class gets turns in inverse proportion to this. */
    unsigned eighths; /* Of the window, for this class and those below it together. */
} shares[KUBE_N_CLASSES] = {
    [KUBE_URGENT] = {1, 8},
    [KUBE_CREATE] = {2, 6},
    [KUBE_STATUS] = {4, 3},
    [KUBE_EVENT] = {8, 1},
};

struct bucket
bucket_make(double rate, int burst)
{
    return (struct bucket){.rate = rate, .burst = MAX(burst, 1), .tokens = MAX(burst, 1)};
}

usec_t
bucket_wait(struct bucket *bucket, usec_t now)
{
    if (bucket->rate <= 0) {
        return 0;
    }
    double seconds = (double) (now - bucket->filled_at) / USEC_SECOND;
    bucket->tokens = MIN(bucket->burst, bucket->tokens + seconds * bucket->rate);
    bucket->filled_at = now;
    double wait = ceil((1 - bucket->tokens) / bucket->rate * USEC_SECOND);
    return wait > 0 ? (usec_t) MIN(wait, (double) USEC_HOUR) : 0;
}

void
bucket_take(struct bucket *bucket)
{
    bucket->tokens--;
}

void
pacer_init(struct pacer *pacer, double qps, int burst)
{
    *pacer = (struct pacer){.bucket = bucket_make(qps, burst), .window = PACER_MAX_WINDOW};
}

usec_t
pacer_pause(const struct pacer *pacer, usec_t now)
{
    return MAX(pacer->paused_until - now, 0);
}

static bool
is_rushing(const struct pacer *pacer, usec_t now)
{
    return pacer->in_flight[KUBE_URGENT] || now < pacer->rush_ends;
}

usec_t
pacer_right_of_way(const struct pacer *pacer, usec_t now)
{
    usec_t rush_ends = pacer->in_flight[KUBE_URGENT] ? USEC_NEVER : pacer->rush_ends;
    return MAX(MIN(rush_ends, pacer->rush_began + MAX_RIGHT_OF_WAY) - now, 0);
}

static bool
has_room(const struct pacer *pacer, enum kube_class class)
{
    unsigned at_or_below = 0;
    for (enum kube_class level = KUBE_EVENT; level >= KUBE_URGENT; level--) {
        at_or_below += pacer->in_flight[level];
        if (level <= class && at_or_below >= MAX(pacer->window * shares[level].eighths / 8, 1)) {
            return false;
        }
    }
    return true;
}

/* A class saves up no turns while it is idle, so the one that it has saved is at most its next. */
static uint64_t
virtual_start(const struct pacer *pacer, enum kube_class class)
{
    return MAX(pacer->virtual_next[class], pacer->virtual_now);
}

enum kube_class
pacer_choose(const struct pacer *pacer, const bool waiting[KUBE_N_CLASSES])
{
    enum kube_class best = KUBE_N_CLASSES;
    for (enum kube_class class = KUBE_URGENT; class < KUBE_N_CLASSES; class ++) {
        if (waiting[class] && has_room(pacer, class) &&
            (best == KUBE_N_CLASSES || virtual_start(pacer, class) < virtual_start(pacer, best))) {
            best = class;
        }
    }
    return best;
}

void
pacer_sent(struct pacer *pacer, enum kube_class class, usec_t now)
{
    if (class == KUBE_URGENT && !is_rushing(pacer, now)) {
        pacer->rush_began = now;
    }
    pacer->in_flight[class]++;
    if (class != KUBE_LEASE) {
        bucket_take(&pacer->bucket);
        pacer->virtual_now = virtual_start(pacer, class);
        pacer->virtual_next[class] = pacer->virtual_now + shares[class].stride;
    }
}

void
pacer_ended(struct pacer *pacer, enum kube_class class, usec_t now)
{
    pacer->in_flight[class]--;
    if (class == KUBE_URGENT) {
        pacer->rush_ends = now + RUSH_GAP;
    }
}

void
pacer_answered(struct pacer *pacer)
{
    pacer->setbacks = 0;
    pacer->window = MIN(pacer->window + 1, PACER_MAX_WINDOW);
}

void
pacer_set_back(struct pacer *pacer, usec_t sent_at, usec_t now)
{
    /* Requests that were already in flight at the last setback bring no news. */
    if (sent_at > pacer->set_back_at) {
        pacer->set_back_at = now;
        pacer->paused_until = now + retry_delay(&pause_policy, ++pacer->setbacks, 0);
        pacer->window = MAX(pacer->window / 2, MIN_WINDOW);
    }
}
