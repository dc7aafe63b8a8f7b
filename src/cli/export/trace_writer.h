/* trace_writer.h: writes finished Workloads as a CSV trace. */
#pragma once

#include "usher/base/json.h"

struct trace_writer;

/* The writer keeps only Workloads that were queued at 'since' or later. */
struct trace_writer *trace_writer_create(usec_t since);
void trace_writer_destroy(struct trace_writer *writer);

/* Add Workloads last, because they depend on the other objects.  Add LimitRanges in order of
 * name. */
void trace_writer_add_limit_range(struct trace_writer *writer, const cJSON *object);
void trace_writer_add_runtime_class(struct trace_writer *writer, const cJSON *object);
void trace_writer_add_job(struct trace_writer *writer, const cJSON *object);
void trace_writer_add_workload(struct trace_writer *writer, const cJSON *object);

/* Appends the trace, in order of arrival, and returns the number of jobs. */
size_t trace_writer_print(struct trace_writer *writer, struct buf *out);
