#include "usher/base/log.h"

#include <inttypes.h>
#include <stdio.h>

#include "usher/base/clock.h"
#include "usher/base/json.h"

#define WINDOW (10 * USEC_SECOND)
#define LINES_PER_WINDOW 50

static const char *const level_names[] = {"debug", "info", "warn", "error"};
static enum log_level threshold = LOG_LEVEL_INFO;

bool
log_set_level(const char *name)
{
    int level = str_index(name, level_names, ARRAY_SIZE(level_names));
    if (level >= 0) {
        threshold = (enum log_level) level;
    }
    return level >= 0;
}

void
log_errors_only(void)
{
    threshold = LOG_LEVEL_ERROR;
}

bool
log_is_enabled(enum log_level level)
{
    return level >= threshold;
}

struct log_number
log_int(int64_t value)
{
    struct log_number number;
    snprintf(number.text, sizeof number.text, "%" PRId64, value);
    return number;
}

static bool
may_print(struct log_site *site)
{
    usec_t now = clock_monotonic();
    if (now - site->window_start >= WINDOW) {
        site->window_start = now;
        site->printed = 0;
    }
    if (threshold != LOG_LEVEL_DEBUG && site->printed >= LINES_PER_WINDOW) {
        site->dropped++;
        return false;
    }
    site->printed++;
    return true;
}

static void
add_field(struct buf *line, const char *key, const char *value)
{
    if (value) {
        buf_printf(line, ",\"%s\":", key);
        json_print_string(value, line);
    }
}

void
log_write(struct log_site *site, enum log_level level, const char *message, ...)
{
    if (!may_print(site)) {
        return;
    }
    struct buf line = {0};
    buf_printf(&line, "{\"ts\":\"%s\"", usec_format_micro(clock_wall()).text);
    add_field(&line, "level", level_names[level]);
    add_field(&line, "msg", message);

    va_list args;
    va_start(args, message);
    for (const char *key; (key = va_arg(args, const char *));) {
        add_field(&line, key, va_arg(args, const char *));
    }
    va_end(args);

    if (site->dropped) {
        buf_printf(&line, ",\"dropped\":%d", site->dropped);
        site->dropped = 0;
    }
    buf_add_string(&line, "}\n");
    fwrite(line.data, 1, line.length, stderr);
    buf_destroy(&line);
}
