#include "usher/base/retry.h"

#include <sys/random.h>

usec_t
retry_jitter(usec_t low, usec_t high)
{
    uint64_t bits = 0;
    if (low == high || getrandom(&bits, sizeof bits, GRND_NONBLOCK) < 0) {
        return high;
    }
    return low + (usec_t) (bits % (uint64_t) (high - low + 1));
}

usec_t
retry_delay(const struct retry_policy *policy, uint32_t failures, usec_t at_least)
{
    usec_t delay = policy->first;
    for (uint32_t i = 1; i < failures && delay && delay < policy->limit; i++) {
        delay *= policy->factor;
    }
    delay = MAX(MIN(delay, policy->limit), at_least);
    return retry_jitter(delay, delay + delay * policy->jitter_percent / 100);
}

usec_t
retry_fail(struct retry *retry, const struct retry_policy *policy, usec_t now, usec_t at_least)
{
    usec_t delay = retry_delay(policy, ++retry->failures, at_least);
    retry->due = now + delay;
    return delay;
}

void
retry_reset(struct retry *retry)
{
    *retry = (struct retry){0};
}

usec_t
retry_wait(const struct retry *retry, usec_t now)
{
    return MAX(retry->due - now, 0);
}
