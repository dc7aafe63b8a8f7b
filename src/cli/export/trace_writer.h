/* trace_writer.h: finished Workloads, as a trace in CSV. */
#pragma once

#include "usher/base/json.h"

struct trace_writer;

/* For the Workloads that were queued at 'since' or later. */
struct trace_writer *trace_writer_create(usec_t since);
void trace_writer_destroy(struct trace_writer *writer);

/* What Workloads depend on comes first.  LimitRanges come in order of name. */
void trace_writer_add_limit_range(struct trace_writer *writer, const cJSON *object);
void trace_writer_add_runtime_class(struct trace_writer *writer, const cJSON *object);
void trace_writer_add_job(struct trace_writer *writer, const cJSON *object);
void trace_writer_add_workload(struct trace_writer *writer, const cJSON *object);

/* Appends them in order of arrival, and returns how many there are. */
size_t trace_writer_print(struct trace_writer *writer, struct buf *out);
