#include "csv_cells.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "trace.h"

bool
cell_is_blank(const char *text)
{
    static const char *const words[] = {"",    "-",    "-1",   "n/a",     "#n/a",     "na",
                                        "nan", "none", "null", "unknown", "unlimited"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (!strcasecmp(text, words[i])) {
            return true;
        }
    }
    return false;
}

static bool
parse_number(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return *text && !*end && !text[strspn(text, "0123456789.eE+-")];
}

/* "[DAYS-]HOURS:MINUTES:SECONDS", as Slurm and spreadsheets write a duration. */
static bool
parse_clock(const char *text, double *seconds)
{
    char *end;
    *seconds = 0;
    static const struct {
        char end;
        double scale;
    } parts[] = {{'-', 86400}, {':', 3600}, {':', 60}, {'\0', 1}};
    for (size_t i = !strchr(text, '-'); i < ARRAY_SIZE(parts); i++, text = end + 1) {
        *seconds += strtod(text, &end) * parts[i].scale;
        if (!isdigit((unsigned char) *text) || *end != parts[i].end) {
            return false;
        }
    }
    return true;
}

bool
cell_duration(const char *text, const char *unit, usec_t *duration)
{
    double seconds;
    usec_t parsed;
    if (parse_number(text, &seconds)) {
        char *one = unit ? xasprintf("1%s", unit) : NULL;
        seconds *= !one                                ? 1
                   : usec_parse_duration(one, &parsed) ? (double) parsed / USEC_SECOND
                                                       : NAN;
        free(one);
    } else if (usec_parse_duration(text, &parsed)) {
        seconds = (double) parsed / USEC_SECOND;
    } else if (!parse_clock(text, &seconds)) {
        return false;
    }
    if (!(seconds >= 0 && seconds <= TRACE_MAX_SECONDS)) {
        return false;
    }
    *duration = llround(seconds * USEC_SECOND);
    return true;
}

static bool
parse_date(const char *text, usec_t *time)
{
    struct tm fields = {0};
    if (strspn(text, "0123456789") != 4) {
        return false;
    }
    const char *rest = strptime(text, text[4] == '/' ? "%Y/%m/%d" : "%Y-%m-%d", &fields);
    if (rest && *rest) {
        rest = strptime(rest + (*rest == 'T'), " %H:%M", &fields);
    }
    char *end = (char *) rest;
    double seconds = rest && *rest == ':' ? strtod(rest + 1, &end) : 0;
    rest = end && *end && !str_equal(end, " UTC") ? strptime(end, " %z", &fields) : end ? "" : NULL;
    if (!rest || *rest || !(seconds >= 0 && seconds < 61)) {
        return false;
    }
    long offset = fields.tm_gmtoff;
    time_t whole = timegm(&fields) - offset;
    *time = whole * USEC_SECOND + llround(seconds * USEC_SECOND);
    return whole >= 0 && whole <= (time_t) TRACE_MAX_SECONDS;
}

bool
cell_time(const char *text, const char *unit, usec_t *time, bool *is_date)
{
    *is_date = parse_date(text, time);
    return *is_date || cell_duration(text, unit, time);
}

bool
cell_int32(const char *text, int32_t *value)
{
    double number;
    if (!parse_number(text, &number) || number < INT32_MIN || number > INT32_MAX) {
        return false;
    }
    *value = (int32_t) number;
    return *value == number;
}
