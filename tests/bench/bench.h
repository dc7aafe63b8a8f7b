/* bench.h: what the benchmarks of the scheduler and of placement share. */
#pragma once

#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "usher/base/json.h"

static inline void
check(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "benchmark failed: %s\n", what);
        exit(1);
    }
}

/* Processor time, which other work on the machine disturbs least. */
static inline double
cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (double) now.tv_sec * 1e3 + (double) now.tv_nsec / 1e6;
}

static inline double
heap_bytes(void)
{
    struct mallinfo2 heap = mallinfo2();
    return (double) (heap.uordblks + heap.hblkhd);
}

/* JSON with ' for ". */
static inline cJSON *PRINTF_LIKE(1, 2) parse(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    for (char *c = text; *c; c++) {
        *c = (char) (*c == '\'' ? '"' : *c);
    }
    cJSON *json = json_parse_string(text);
    free(text);
    check(json != NULL, "bad JSON");
    return json;
}

/* Prints one line: the label, the value and the unit, with tabs between. */
static inline void PRINTF_LIKE(3, 4) report(double value, const char *unit, const char *label, ...)
{
    va_list args;
    va_start(args, label);
    vprintf(label, args);
    va_end(args);
    printf(value < 100 ? "\t%.3g\t%s\n" : "\t%.0f\t%s\n", value, unit);
    fflush(stdout);
}

static inline int
compare_times(const void *a, const void *b)
{
    return COMPARE(*(const double *) a, *(const double *) b);
}

/* Sorts 'times'. */
static inline double
percentile(double *times, size_t n, size_t percent)
{
    qsort(times, n, sizeof *times, compare_times);
    return times[n * percent / 100];
}
