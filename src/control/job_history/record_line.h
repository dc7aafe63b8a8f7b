/* record_line.h: a record of job history as one line of text.  docs/internals.md has the format. */
#pragma once

#include "past_job.h"
#include "words.h"

/* No run is longer, which bounds the days that one record can add to the sums. */
#define MAX_RUN_LENGTH (USEC_HOUR * 24 * 366 * 10)

/* Appends the line, without a newline. */
void record_line_print(const struct past_job *job, struct buf *line);

/* 'job' points into 'line', which is changed.  Destroy it even if the line is malformed. */
bool record_line_parse(char *line, struct past_job *job) MUST_USE;

/* The part of the line that has the runs.  Parsing appends to 'runs'. */
void record_line_print_runs(const job_run_vec *runs, struct buf *line);
void record_line_parse_runs(struct word_reader *reader, job_run_vec *runs);
