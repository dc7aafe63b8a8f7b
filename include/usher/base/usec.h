/* usec.h: times and durations, in microseconds, and their text.  Reads no clock. */
#pragma once

#include "usher/base/util.h"

/* A duration, or a time since the Unix epoch.  The time 0 means "not set". */
typedef int64_t usec_t;

#define USEC_MS INT64_C(1000)
#define USEC_SECOND (1000 * USEC_MS)
#define USEC_MINUTE (60 * USEC_SECOND)
#define USEC_HOUR (60 * USEC_MINUTE)
#define USEC_DAY (24 * USEC_HOUR)
#define USEC_NEVER INT64_MAX

static inline usec_t
usec_round_down(usec_t time, usec_t step)
{
    return time - ((time % step) + step) % step;
}

/* The Monday's midnight, in UTC, at which the week of 'time' began. */
usec_t usec_week_start(usec_t time);

/* Divides each year, in UTC, into spans of 'n_months'.  Returns the start of the span that is
 * 'n_later' spans after that of 'time'. */
usec_t usec_months_start(usec_t time, int n_months, int n_later);

/* Returned by value, so that 'usec_format(t).text' can be an argument. */
struct usec_text {
    char text[40];
};

/* RFC 3339 in UTC, to the second as most Kubernetes fields have it, or with six decimals. */
struct usec_text usec_format(usec_t time);
struct usec_text usec_format_micro(usec_t time);

/* Like "1h30m0s". */
struct usec_text usec_format_duration(usec_t duration);

/* Reads RFC 3339.  Returns 0 if 'text' is NULL or malformed. */
usec_t usec_parse(const char *text);

/* Reads a duration like "90s", "1.5h" or "1h30m", with the units ns, us, ms, s, m, h, d and w.
 * Fails on NULL and beyond 290 years. */
bool usec_parse_duration(const char *text, usec_t *duration) MUST_USE;
