/* rows.h: finished Workloads, as a trace in CSV. */
#pragma once

#include "usher/base/json.h"

struct rows;

/* For the Workloads that were queued at 'since' or later. */
struct rows *rows_create(usec_t since);
void rows_destroy(struct rows *rows);

/* What Workloads depend on comes first.  LimitRanges come in order of name. */
void rows_add_limit_range(struct rows *rows, const cJSON *object);
void rows_add_runtime_class(struct rows *rows, const cJSON *object);
void rows_add_job(struct rows *rows, const cJSON *object);
void rows_add_workload(struct rows *rows, const cJSON *object);

/* Appends them in order of arrival, and returns how many there are. */
size_t rows_print(struct rows *rows, struct buf *out);
