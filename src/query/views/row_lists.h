/* row_lists.h: the rows that a request wants, of the workloads that wait or hold quota.
 *
 * Unless 'others' is NULL, it gets the number of each ClusterQueue's rows that are out of scope. */
#pragma once

#include "query/common/workload_row.h"

/* The workloads that have a position in a ClusterQueue, by queue and then by position. */
row_vec list_pending(const struct view *view, cJSON *others);

/* Appends the workloads that wait without a position in any queue, oldest first. */
void add_unqueued(const struct view *view, row_vec *rows);

/* The workloads that hold quota, in the order in which they started. */
row_vec list_running(const struct view *view, cJSON *others);

/* The workloads in scope that 'names' lists, like "NAMESPACE/NAME,...", in whatever state. */
row_vec list_named(const struct view *view, const char *names);
