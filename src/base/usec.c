#include "usher/base/usec.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#define LONGEST_DURATION (USEC_HOUR * 24 * 365 * 290)

/* The microseconds since the whole second before 'time', which may be before 1970. */
static usec_t
fraction_of(usec_t time)
{
    return (time % USEC_SECOND + USEC_SECOND) % USEC_SECOND;
}

static size_t
format_seconds(usec_t time, struct usec_text *out)
{
    time_t seconds = time / USEC_SECOND - (time % USEC_SECOND < 0);
    struct tm fields;
    gmtime_r(&seconds, &fields);
    return strftime(out->text, sizeof out->text, "%Y-%m-%dT%H:%M:%S", &fields);
}

struct usec_text
usec_format(usec_t time)
{
    struct usec_text out = {0};
    out.text[format_seconds(time, &out)] = 'Z';
    return out;
}

struct usec_text
usec_format_micro(usec_t time)
{
    struct usec_text out;
    size_t length = format_seconds(time, &out);
    snprintf(out.text + length, sizeof out.text - length, ".%06" PRId64 "Z", fraction_of(time));
    return out;
}

struct usec_text
usec_format_duration(usec_t duration)
{
    uint64_t size = duration < 0 ? 0 - (uint64_t) duration : (uint64_t) duration;
    unsigned rest = (unsigned) (size % USEC_HOUR);
    struct usec_text out = {"-"};
    char *next = out.text + (duration < 0), *end = out.text + sizeof out.text;
    if (size >= USEC_HOUR) {
        next += snprintf(next, (size_t) (end - next), "%" PRIu64 "h", size / USEC_HOUR);
    }
    if (size >= USEC_MINUTE) {
        next += snprintf(next, (size_t) (end - next), "%" PRId64 "m", rest / USEC_MINUTE);
    }
    next += snprintf(next, (size_t) (end - next), "%.6f", (double) (rest % USEC_MINUTE) / 1e6);
    while (next[-1] == '0') {
        next--;
    }
    memcpy(next - (next[-1] == '.'), "s", sizeof "s");
    return out;
}

/* Reads an optional ".digits" at '*text' as a number below 1. */
static double
read_fraction(const char **text)
{
    double fraction = 0;
    if (**text == '.') {
        double scale = 1;
        for (++*text; isdigit((unsigned char) **text); ++*text) {
            scale /= 10;
            fraction += scale * (**text - '0');
        }
    }
    return fraction;
}

static usec_t
round_to_usec(double value)
{
    return (usec_t) (value + 0.5);
}

usec_t
usec_parse(const char *text)
{
    struct tm fields = {0};
    const char *rest = text ? strptime(text, "%Y-%m-%dT%H:%M:%S", &fields) : NULL;
    if (!rest) {
        return 0;
    }
    usec_t fraction = round_to_usec(read_fraction(&rest) * USEC_SECOND);
    rest = strptime(rest, "%z", &fields);
    if (!rest || *rest) {
        return 0;
    }
    /* timegm() would make 30 February a day of March. */
    int month = fields.tm_mon, seconds = fields.tm_sec;
    long offset = fields.tm_gmtoff;
    fields.tm_sec = 0; /* Nor must a leap second turn the month. */
    time_t minute = timegm(&fields);
    if (fields.tm_mon != month || labs(offset) * USEC_SECOND >= USEC_DAY) {
        return 0;
    }
    return (minute + seconds - offset) * USEC_SECOND + fraction;
}

/* Reads a unit at '*text' and returns its length in microseconds, or 0. */
static double
read_unit(const char **text)
{
    static const struct {
        const char *name;
        double usec;
    } units[] = {
        {"ns", 1e-3}, {"us", 1},     {"µs", 1},      {"ms", 1e3},     {"s", 1e6},
        {"m", 60e6},  {"h", 3600e6}, {"d", 86400e6}, {"w", 604800e6},
    };
    for (size_t i = 0; i < ARRAY_SIZE(units); i++) {
        if (str_has_prefix(*text, units[i].name)) {
            *text += strlen(units[i].name);
            return units[i].usec;
        }
    }
    return 0;
}

bool
usec_parse_duration(const char *text, usec_t *duration)
{
    if (!text) {
        return false;
    }
    bool negative = *text == '-';
    text += negative || *text == '+';
    if (str_equal(text, "0")) {
        *duration = 0;
        return true;
    }
    double total = 0;
    do {
        if (!isdigit((unsigned char) text[*text == '.'])) {
            return false;
        }
        double number = 0;
        for (; isdigit((unsigned char) *text); text++) {
            number = 10 * number + (*text - '0');
        }
        number += read_fraction(&text);
        double unit = read_unit(&text);
        total += number * unit;
        if (unit == 0 || total > (double) LONGEST_DURATION) {
            return false;
        }
    } while (*text);
    *duration = negative ? -round_to_usec(total) : round_to_usec(total);
    return true;
}

usec_t
usec_week_start(usec_t time)
{
    const usec_t first_monday = 4 * USEC_DAY; /* 1970 began on a Thursday. */
    return usec_round_down(time - first_monday, 7 * USEC_DAY) + first_monday;
}

usec_t
usec_months_start(usec_t time, int n_months, int n_later)
{
    struct tm now;
    gmtime_r(&(time_t){time / USEC_SECOND}, &now);
    struct tm start = {.tm_year = now.tm_year,
                       .tm_mon = (now.tm_mon / n_months + n_later) * n_months,
                       .tm_mday = 1};
    return timegm(&start) * USEC_SECOND;
}
