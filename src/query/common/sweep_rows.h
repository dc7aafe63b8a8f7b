/* sweep_rows.h: folds the rows of a sweep into one, so that a page of a list has room for others.
 */
#pragma once

#include "workload_row.h"

/* With the parameter "fold", keeps only the first of the rows that have one namespace, sweep,
 * ClusterQueue and state, and counts them all in it. */
void rows_fold_sweeps(const struct view *view, row_vec *rows);
