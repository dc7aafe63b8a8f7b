/* csv_cells.h: parses the values in a CSV trace.  A 'unit' is the suffix of bare numbers, or
 * NULL. */
#pragma once

#include "usher/base/usec.h"

/* Whether a cell is empty, or says that its value is unknown. */
bool cell_is_blank(const char *text);

/* Seconds, "1h30m", "1:30:00" or "2-01:30:00". */
bool cell_duration(const char *text, const char *unit, usec_t *duration) MUST_USE;

/* A duration from any origin, or a date with the year first; '*is_date' tells which. */
bool cell_time(const char *text, const char *unit, usec_t *time, bool *is_date) MUST_USE;

/* A whole number, even if it is written "4.0". */
bool cell_int32(const char *text, int32_t *value) MUST_USE;
