/* retry.h: exponential backoff, for every operation that is repeated after a failure.
 *
 * This module reads no clock and starts no timer: the caller passes the time and gets a delay. */
#pragma once

#include "usher/base/usec.h"

/* The delay is 'first' after one failure, and grows by 'factor' with each further failure, up to
 * 'limit'.  A random amount of up to 'jitter_percent' of the delay is then added. */
struct retry_policy {
    usec_t first, limit;
    int factor, jitter_percent;
};

/* The delay after 'failures' consecutive failures, where 0 counts as 1.  'at_least', such as a
 * server's Retry-After, overrides a shorter delay and the policy's limit. */
usec_t retry_delay(const struct retry_policy *policy, uint32_t failures, usec_t at_least);

/* The backoff of one operation.  It starts zeroed, and is packed because every job has one. */
struct __attribute__((packed, aligned(4))) retry {
    usec_t due;        /* The earliest time for the next attempt.  Set it to 0 to end the wait. */
    uint32_t failures; /* Since the last success. */
};

/* Counts a failure at 'now', and returns the delay until the next attempt. */
usec_t retry_fail(struct retry *retry, const struct retry_policy *policy, usec_t now,
                  usec_t at_least);
void retry_reset(struct retry *retry);

/* The time left until the next attempt, or 0. */
usec_t retry_wait(const struct retry *retry, usec_t now);

/* A random duration from 'low' to 'high', both included. */
usec_t retry_jitter(usec_t low, usec_t high);
