/* record_columns.h: a record of job history as a row of a table or of CSV. */
#pragma once

#include "cli/output/grid.h"
#include "usher/base/json.h"

/* With a NULL 'record', both give the headers. */
void record_columns_add(struct grid *grid, const cJSON *view, const cJSON *record, bool all,
                        bool wide);
void record_columns_print_csv(const cJSON *view, const cJSON *record);
