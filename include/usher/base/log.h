/* log.h: one JSON object per line on standard error.
 *
 * The message is a constant.  What varies goes in fields, as pairs of key and string:
 *
 *     LOG_WARN("write failed", "workload", name, "error", reply->message);
 *
 * Values are escaped, so users' text cannot forge a line.  A NULL value leaves its field out.
 * Each call site prints at most 50 lines in 10 seconds, except at the debug level, and its next
 * line counts those that it dropped. */
#pragma once

#include "usher/base/usec.h"

enum log_level {
    LOG_LEVEL_DEBUG,
    LOG_LEVEL_INFO,
    LOG_LEVEL_WARN,
    LOG_LEVEL_ERROR,
};

/* Takes "debug", "info", "warn" or "error"; returns false for anything else. */
bool log_set_level(const char *name) MUST_USE;
void log_errors_only(void);
bool log_is_enabled(enum log_level level);

/* For a number as a field: 'log_int(n).text'. */
struct log_number {
    char text[24];
};
struct log_number log_int(int64_t value);

#define LOG_DEBUG(...) LOG_AT(LOG_LEVEL_DEBUG, __VA_ARGS__)
#define LOG_INFO(...) LOG_AT(LOG_LEVEL_INFO, __VA_ARGS__)
#define LOG_WARN(...) LOG_AT(LOG_LEVEL_WARN, __VA_ARGS__)
#define LOG_ERROR(...) LOG_AT(LOG_LEVEL_ERROR, __VA_ARGS__)

#define LOG_AT(level, ...)                                                                         \
    do {                                                                                           \
        static struct log_site log_site_;                                                          \
        if (log_is_enabled(level)) {                                                               \
            log_write(&log_site_, level, __VA_ARGS__, NULL);                                       \
        }                                                                                          \
    } while (0)

struct log_site {
    usec_t window_start;
    int printed, dropped;
};

void log_write(struct log_site *site, enum log_level level, const char *message, ...)
    __attribute__((sentinel));
