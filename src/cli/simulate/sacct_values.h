/* sacct_values.h: parses the values that Slurm's sacct prints. */
#pragma once

#include "usher/base/usec.h"

/* Whether sacct prints 'text' in place of a value, as it does "Unknown" and "UNLIMITED". */
bool sacct_is_absent(const char *text);

struct sacct_id {
    uint32_t number;
    int32_t task;      /* Of an array, or -1. */
    int32_t component; /* Of a heterogeneous job, or -1. */
    bool is_step;      /* Like "123.batch". */
    bool is_range;     /* Like "123_[5-9%2]": tasks of an array that have not started. */
};

bool sacct_parse_id(const char *text, struct sacct_id *id) MUST_USE;

enum sacct_state {
    SACCT_STATE_UNKNOWN,
    SACCT_PENDING,
    SACCT_RUNNING,
    SACCT_INTERRUPTED, /* This run is over, and the job may have run again. */
    SACCT_CANCELLED,   /* Before or after its start. */
    SACCT_ENDED,
};

enum sacct_state sacct_parse_state(const char *text);

/* A time in a SLURM_TIME_FORMAT that has the year and the time of day, and is unambiguous.  With
 * no zone it counts as UTC. */
bool sacct_parse_time(const char *text, usec_t *time) MUST_USE;

/* "MM:SS", "HH:MM:SS", "D-HH:MM:SS", "D-HH:MM" or "D-HH".  The seconds may have a fraction.  A bare
 * number counts in 'unit'. */
bool sacct_parse_duration(const char *text, usec_t unit, usec_t *duration) MUST_USE;

/* Reads a number like "16", "1K" or "62.50G", whose suffixes are powers of 1024.  One with no
 * suffix counts in 'unit'.  Returns the text after it, or NULL. */
const char *sacct_parse_amount(const char *text, double unit, double *amount) MUST_USE;
