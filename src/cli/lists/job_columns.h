/* job_columns.h: the columns of "jobs" and "pending": how each is printed, and how it is sorted. */
#pragma once

#include "sort_order.h"

/* Every column, and the JSONPaths into a workload's row. */
extern const struct sort_field job_sort_fields[];

/* Adds the cells of 'row' in the columns with these headers, which end with NULL. */
void job_columns_add(struct grid *grid, const cJSON *view, const cJSON *row,
                     const char *const *headers);
