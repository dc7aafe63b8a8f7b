#include "sacct_values.h"

#include <ctype.h>
#include <math.h>
#include <string.h>
#include <time.h>

#include "csv_cells.h"
#include "trace.h"

#define DIGITS "0123456789"

/* 4 EiB, so that an amount fits in 64 bits. */
#define MAX_AMOUNT 0x1p62

bool
sacct_is_absent(const char *text)
{
    return !isdigit((unsigned char) *text) &&
           (cell_is_blank(text) || !strcasecmp(text, "Partition_Limit") ||
            !strcasecmp(text, "INVALID") || !strcasecmp(text, "NOT_SET"));
}

/* Returns the text after a number of at most 'most', or NULL. */
static const char *
parse_whole(const char *text, uint32_t most, uint32_t *value)
{
    char *end;
    unsigned long long parsed = strtoull(text, &end, 10);
    *value = (uint32_t) parsed;
    return isdigit((unsigned char) *text) && parsed <= most ? end : NULL;
}

bool
sacct_parse_id(const char *text, struct sacct_id *id)
{
    *id = (struct sacct_id){.task = -1, .component = -1};
    text = parse_whole(text, UINT32_MAX, &id->number);
    if (text && str_has_prefix(text, "_[")) {
        id->is_range = true; /* sacct may cut a long range short. */
        return true;
    }
    if (text && (*text == '_' || *text == '+')) {
        int32_t *part = *text == '_' ? &id->task : &id->component;
        uint32_t number;
        text = parse_whole(text + 1, INT32_MAX, &number);
        *part = (int32_t) number;
    }
    id->is_step = text && *text == '.';
    return text && (!*text || id->is_step);
}

enum sacct_state
sacct_parse_state(const char *text)
{
    static const struct {
        const char *prefix;
        enum sacct_state state;
    } states[] = {
        {"COMPLETED", SACCT_ENDED},       {"FAILED", SACCT_ENDED},
        {"TIMEOUT", SACCT_ENDED},         {"OUT_OF_ME", SACCT_ENDED},
        {"CANCELLED", SACCT_CANCELLED},   {"DEADLINE", SACCT_CANCELLED},
        {"REVOKED", SACCT_CANCELLED},     {"PENDING", SACCT_PENDING},
        {"RUNNING", SACCT_RUNNING},       {"SUSPENDED", SACCT_RUNNING},
        {"COMPLETING", SACCT_RUNNING},    {"CONFIGURING", SACCT_RUNNING},
        {"REQUEUE", SACCT_INTERRUPTED},   {"PREEMPTED", SACCT_INTERRUPTED},
        {"NODE_FAIL", SACCT_INTERRUPTED}, {"BOOT_FAIL", SACCT_INTERRUPTED},
        {"RESIZING", SACCT_INTERRUPTED},
    };
    for (size_t i = 0; i < ARRAY_SIZE(states); i++) {
        if (!strncasecmp(text, states[i].prefix, strlen(states[i].prefix))) {
            return states[i].state;
        }
    }
    return SACCT_STATE_UNKNOWN;
}

bool
sacct_parse_time(const char *text, usec_t *time)
{
    /* Seconds since 1970 have had nine or ten digits since 1973. */
    size_t n_digits = strspn(text, DIGITS);
    bool is_seconds = !text[n_digits] && (n_digits == 9 || n_digits == 10), is_date;
    if ((is_seconds || strchr(text, ':')) && cell_time(text, NULL, time, &is_date) &&
        is_date != is_seconds) {
        return true;
    }
    static const char *const formats[] = {"%Y-%m-%d-%T", "%Y-%m-%d_%T",   "%a %b %d %T %Y",
                                          "%d %b %Y %T", "%Y%m%dT%H%M%S", "%Y%m%d%H%M%S"};
    for (size_t i = 0; i < ARRAY_SIZE(formats) && strlen(text) >= 14; i++) {
        struct tm fields = {0};
        const char *rest = strptime(text, formats[i], &fields);
        if (rest && !*rest) {
            time_t seconds = timegm(&fields);
            *time = seconds * USEC_SECOND;
            return seconds >= 0 && seconds <= (time_t) TRACE_MAX_SECONDS;
        }
    }
    return false;
}

/* Reads a number with no sign or exponent.  Returns the text after it, or NULL. */
static const char *
parse_decimal(const char *text, double *value)
{
    char *end;
    *value = strtod(text, &end);
    return isdigit((unsigned char) *text) && end <= text + strspn(text, DIGITS ".") ? end : NULL;
}

bool
sacct_parse_duration(const char *text, usec_t unit, usec_t *duration)
{
    uint32_t days = 0;
    const char *rest = parse_whole(text, UINT32_MAX, &days);
    bool has_days = rest && *rest == '-';
    rest = has_days ? rest + 1 : text;

    double seconds = 0, part;
    int n_parts = 0;
    for (; (rest = parse_decimal(rest, &part)); rest++) {
        seconds = 60 * seconds + part;
        if (++n_parts == 3 || *rest != ':') {
            break;
        }
    }
    if (has_days) {
        seconds = days * 86400.0 + seconds * pow(60, 3 - n_parts);
    } else if (n_parts == 1) {
        seconds *= (double) unit / USEC_SECOND;
    }
    if (!rest || *rest || !(seconds <= TRACE_MAX_SECONDS)) {
        return false;
    }
    *duration = llround(seconds * USEC_SECOND);
    return true;
}

const char *
sacct_parse_amount(const char *text, double unit, double *amount)
{
    static const char suffixes[] = "KMGTP";
    text = parse_decimal(text, amount);
    const char *suffix = text && *text ? strchr(suffixes, *text) : NULL;
    *amount *= suffix ? ldexp(1024, 10 * (int) (suffix - suffixes)) : unit;
    return !text || !(*amount <= MAX_AMOUNT) ? NULL : suffix ? text + 1 : text;
}
