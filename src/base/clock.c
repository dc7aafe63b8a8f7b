#include "usher/base/clock.h"

#include <time.h>

static usec_t
read_clock(clockid_t id)
{
    struct timespec now;
    clock_gettime(id, &now);
    return now.tv_sec * USEC_SECOND + now.tv_nsec / 1000;
}

usec_t
clock_wall(void)
{
    return read_clock(CLOCK_REALTIME);
}

usec_t
clock_stamp(void)
{
    static usec_t last;
    usec_t now = clock_wall();
    last = MAX(now, last + 1);
    return last;
}

usec_t
clock_monotonic(void)
{
    return read_clock(CLOCK_MONOTONIC);
}
