/* trace_writer.h: writes the jobs that have run as a CSV trace. */
#pragma once

#include "usher/base/json.h"

struct trace_writer;

/* The writer keeps only jobs that were queued at 'since' or later. */
struct trace_writer *trace_writer_create(usec_t since);
void trace_writer_destroy(struct trace_writer *writer);

/* Add past jobs and then Workloads last, because they depend on the other objects.  Add LimitRanges
 * in order of name. */
void trace_writer_add_cluster_queue(struct trace_writer *writer, const cJSON *object);
void trace_writer_add_local_queue(struct trace_writer *writer, const cJSON *object);
void trace_writer_add_limit_range(struct trace_writer *writer, const cJSON *object);
void trace_writer_add_runtime_class(struct trace_writer *writer, const cJSON *object);
void trace_writer_add_job(struct trace_writer *writer, const cJSON *object);

/* Takes an item of the view jobhistory, with its pod sets. */
void trace_writer_add_past_job(struct trace_writer *writer, const cJSON *item);

/* Adds a Workload that has finished, unless it was added as a past job.  Only a Workload tells of
 * its job's dependencies and sweep. */
void trace_writer_add_workload(struct trace_writer *writer, const cJSON *object);

/* How many of the jobs were in a LocalQueue that was not added. */
size_t trace_writer_count_strays(const struct trace_writer *writer);

/* The jobs with resourceClaims that job history has no record of, so that their charge is lost. */
size_t trace_writer_count_without_devices(const struct trace_writer *writer);

/* Appends the trace, in order of arrival, and returns the number of jobs. */
size_t trace_writer_print(struct trace_writer *writer, struct buf *out);
