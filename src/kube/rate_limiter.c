#include "rate_limiter.h"

#include <math.h>

#define MIN_WINDOW 4
/* Long enough for the reply to one urgent write to lead to the next write. */
#define URGENT_RUN_GAP (3 * USEC_MS)
/* An urgent run that lasts longer is a backlog, and the classes then share by their strides. */
#define MAX_LOW_PRIORITY_WAIT (100 * USEC_MS)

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

struct token_bucket
token_bucket_make(double rate, int burst)
{
    return (struct token_bucket){.rate = rate, .burst = MAX(burst, 1), .tokens = MAX(burst, 1)};
}

usec_t
token_bucket_wait(struct token_bucket *bucket, usec_t now)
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
token_bucket_take(struct token_bucket *bucket)
{
    bucket->tokens--;
}

void
rate_limiter_init(struct rate_limiter *limiter, double qps, int burst)
{
    *limiter = (struct rate_limiter){.bucket = token_bucket_make(qps, burst),
                                     .window = RATE_LIMITER_MAX_WINDOW};
}

usec_t
rate_limiter_pause(const struct rate_limiter *limiter, usec_t now)
{
    return MAX(limiter->paused_until - now, 0);
}

static bool
is_in_urgent_run(const struct rate_limiter *limiter, usec_t now)
{
    return limiter->in_flight[KUBE_URGENT] || now < limiter->urgent_run_ends;
}

usec_t
rate_limiter_low_priority_wait(const struct rate_limiter *limiter, usec_t now)
{
    usec_t urgent_run_ends =
        limiter->in_flight[KUBE_URGENT] ? USEC_NEVER : limiter->urgent_run_ends;
    return MAX(MIN(urgent_run_ends, limiter->urgent_run_began + MAX_LOW_PRIORITY_WAIT) - now, 0);
}

static bool
has_room(const struct rate_limiter *limiter, enum kube_class class)
{
    unsigned at_or_below = 0;
    for (enum kube_class level = KUBE_EVENT; level >= KUBE_URGENT; level--) {
        at_or_below += limiter->in_flight[level];
        if (level <= class && at_or_below >= MAX(limiter->window * shares[level].eighths / 8, 1)) {
            return false;
        }
    }
    return true;
}

/* An idle class accumulates no credit: its virtual time is at least the current one. */
static uint64_t
virtual_start(const struct rate_limiter *limiter, enum kube_class class)
{
    return MAX(limiter->virtual_next[class], limiter->virtual_now);
}

enum kube_class
rate_limiter_choose(const struct rate_limiter *limiter, const bool waiting[KUBE_N_CLASSES])
{
    enum kube_class best = KUBE_N_CLASSES;
    for (enum kube_class class = KUBE_URGENT; class < KUBE_N_CLASSES; class ++) {
        if (waiting[class] && has_room(limiter, class) &&
            (best == KUBE_N_CLASSES ||
             virtual_start(limiter, class) < virtual_start(limiter, best))) {
            best = class;
        }
    }
    return best;
}

void
rate_limiter_sent(struct rate_limiter *limiter, enum kube_class class, usec_t now)
{
    if (class == KUBE_URGENT && !is_in_urgent_run(limiter, now)) {
        limiter->urgent_run_began = now;
    }
    limiter->in_flight[class]++;
    if (class != KUBE_LEASE) {
        token_bucket_take(&limiter->bucket);
        limiter->virtual_now = virtual_start(limiter, class);
        limiter->virtual_next[class] = limiter->virtual_now + shares[class].stride;
    }
}

void
rate_limiter_ended(struct rate_limiter *limiter, enum kube_class class, usec_t now)
{
    limiter->in_flight[class]--;
    if (class == KUBE_URGENT) {
        limiter->urgent_run_ends = now + URGENT_RUN_GAP;
    }
}

void
rate_limiter_speed_up(struct rate_limiter *limiter)
{
    limiter->n_slowdowns = 0;
    limiter->window = MIN(limiter->window + 1, RATE_LIMITER_MAX_WINDOW);
}

void
rate_limiter_slow_down(struct rate_limiter *limiter, usec_t sent_at, usec_t now)
{
    /* Ignore requests sent before the last slowdown, so that one overload counts once. */
    if (sent_at > limiter->slowed_at) {
        limiter->slowed_at = now;
        limiter->paused_until = now + retry_delay(&pause_policy, ++limiter->n_slowdowns, 0);
        limiter->window = MAX(limiter->window / 2, MIN_WINDOW);
    }
}
