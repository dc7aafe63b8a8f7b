/* sweep_rows.h: folds the jobs of a sweep into one row of a table. */
#pragma once

#include "cli/plugin/view_client.h"

/* Whether any of the rows is of a sweep. */
bool sweep_rows_present(const row_texts *rows);

/* Puts one row in the place of the first of each sweep that has several.  It has that job's values,
 * but the pods and requests of all, and their numbers by state in its message. */
void sweep_rows_fold(row_texts *rows);
