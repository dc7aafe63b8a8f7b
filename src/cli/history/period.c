#include "period.h"

#include <strings.h>
#include <time.h>

#define DAY (24 * USEC_HOUR)
#define DAY_LENGTH 10 /* The length of "2026-03-02". */

/* A month, a day or an instant, as its first and last moment. */
struct time_range {
    usec_t first, last;
};

struct usec_text
period_day(usec_t time)
{
    struct usec_text day = usec_format(time);
    day.text[DAY_LENGTH] = '\0';
    return day;
}

/* The start of the unit that comes 'n' units after that of 'time'. */
static usec_t
unit_start(const char *unit, usec_t time, int n)
{
    struct tm fields;
    gmtime_r(&(time_t){time / USEC_SECOND}, &fields);
    fields.tm_hour = fields.tm_min = fields.tm_sec = 0;
    if (str_equal(unit, "month")) {
        fields.tm_mday = 1;
        fields.tm_mon += n;
    } else {
        fields.tm_mday += str_equal(unit, "week") ? 7 * n - (fields.tm_wday + 6) % 7 : n;
    }
    return timegm(&fields) * USEC_SECOND;
}

static struct time_range
whole_unit(const char *unit, usec_t time)
{
    return (struct time_range){unit_start(unit, time, 0), unit_start(unit, time, 1) - 1};
}

/* Unlike strptime(), refuses a day that its month lacks, and a year like 26. */
static bool
parse_format(const char *text, const char *format, usec_t *time)
{
    struct tm fields = {.tm_mday = 1};
    const char *rest = strptime(text, format, &fields);
    if (!rest || *rest || fields.tm_year < 70) {
        return false;
    }
    int day = fields.tm_mday;
    long offset = fields.tm_gmtoff;
    *time = (timegm(&fields) - offset) * USEC_SECOND;
    return fields.tm_mday == day;
}

static bool
parse_instant(const char *text, usec_t *time)
{
    static const char *const formats[] = {
        "%Y-%m-%d %H:%M", "%Y-%m-%d %H:%M:%S", "%Y-%m-%d %H:%M %z", "%Y-%m-%d %H:%M:%S %z",
        "%Y-%m-%dT%H:%M", "%Y-%m-%dT%H:%M:%S", "%Y-%m-%dT%H:%M%z",  "%Y-%m-%dT%H:%M:%S%z",
    };
    for (size_t i = 0; i < ARRAY_SIZE(formats); i++) {
        if (parse_format(text, formats[i], time)) {
            return true;
        }
    }

    /* A record's "submitted" has a fraction of a second. */
    *time = usec_parse(text);
    return *time;
}

static bool
parse_range(const char *text, usec_t now, struct time_range *range)
{
    usec_t time;
    if (!strcasecmp(text, "today")) {
        *range = whole_unit("day", now);
    } else if (!strcasecmp(text, "yesterday")) {
        *range = whole_unit("day", now - DAY);
    } else if (parse_format(text, "%Y-%m", &time)) {
        *range = whole_unit("month", time);
    } else if (parse_format(text, "%Y-%m-%d", &time)) {
        *range = whole_unit("day", time);
    } else if (parse_instant(text, &time)) {
        *range = (struct time_range){time, time};
    } else {
        return false;
    }
    return true;
}

static bool
parse_duration(const char *text, struct usec_text *since)
{
    usec_t duration;
    if (!usec_parse_duration(text, &duration)) {
        return false;
    }
    *since = usec_format_duration(duration);
    return duration > 0;
}

/* Reads one end of the period into 'range', unless 'text' is NULL. */
static int
parse_end(const struct command *command, const char *flag, const char *text, bool whole_days,
          usec_t now, struct time_range *range)
{
    if (!text || (parse_range(text, now, range) && (!whole_days || range->first < range->last))) {
        return EXIT_SUCCESS;
    }
    char *problem = xasprintf(
        "--%s is %sa day like 2026-03-02, %sa month like 2026-03, today or yesterday, not", flag,
        str_equal(flag, "since") ? "a duration like 36h or 7d, " : "",
        whole_days ? "" : "a time like 2026-03-02T09:30, ");
    int status = command_misused(command, problem, text, NULL);
    free(problem);
    return status;
}

int
period_parse(struct period *period, const struct command *command, const struct period_flags *flags,
             usec_t now)
{
    *period = (struct period){0};
    if (flags->since && flags->from) {
        return command_misused(command, "--since does not go with", "--from", NULL);
    }
    const char *start = str_or(flags->since, flags->from);
    struct usec_text since;
    if (flags->since && parse_duration(flags->since, &since)) {
        period->since = since;
        start = NULL;
    }
    struct time_range from = {0}, to = {0};
    if (parse_end(command, flags->since ? "since" : "from", start, flags->whole_days, now, &from) ||
        parse_end(command, "to", flags->to, flags->whole_days, now, &to)) {
        return EXIT_USAGE;
    }
    if (start && flags->to && from.first > to.last) {
        return command_misused(command, "the period ends before it begins, at", flags->to, NULL);
    }
    if (start) {
        period->from = from.first < from.last ? period_day(from.first) : usec_format(from.first);
    }
    if (flags->to) {
        /* A view includes the day in its "to", but ends before a time. */
        period->to = to.first < to.last ? period_day(to.last) : usec_format(to.last + USEC_SECOND);
    }
    return EXIT_SUCCESS;
}

/* The midnight at which 'day' begins, or 0. */
static usec_t
parse_day(const char *day)
{
    usec_t time;
    return parse_format(day, "%Y-%m-%d", &time) ? time : 0;
}

usec_t
period_start(const struct period *period, usec_t now)
{
    usec_t duration;
    struct time_range from;
    return usec_parse_duration(period->since.text, &duration) ? now - duration
           : parse_range(period->from.text, now, &from)       ? from.first
                                                              : 0;
}

void
period_default_start(struct period *period, const char *unit, usec_t now)
{
    int n_before = str_equal(unit, "month") ? 3 : str_equal(unit, "week") ? 4 : 7;
    usec_t end = *period->to.text ? MIN(parse_day(period->to.text), now) : now;
    period->from = period_day(MAX(unit_start(unit, end, -n_before), 0));
}

struct usec_text
period_first_day(const char *unit, const char *day)
{
    return period_day(whole_unit(unit, parse_day(day)).first);
}

struct usec_text
period_last_day(const char *unit, const char *day)
{
    return period_day(whole_unit(unit, parse_day(day)).last);
}
