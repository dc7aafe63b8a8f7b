/* progress.h: what the job log has and the database lacks.  For use in a child process.
 *
 * The database remembers how many records of each segment it has seen, with a digest of them, so
 * that an edited or replaced segment is read again.  That only saves work.  Whether a record is
 * new is decided by its revision, so none counts twice, whichever replica reads or writes. */
#pragma once

#include "control/job_history/job_log.h"
#include "sql.h"

/* The records of a segment but the first 'skip'. */
struct segment_rest {
    const struct segment *segment;
    size_t skip;
};

struct progress {
    VEC(struct segment_rest) unseen; /* By rising number. */
    size_t n_unseen;                 /* The records in those. */
    bool misses_segments;            /* One was summed up before the database had seen it all. */
    bool misses_sums;                /* For that reason, or since no copy was complete yet. */
    bool missed_jobs;                /* An earlier copy found that it missed segments. */
};

void progress_read(struct sql *sql, const struct job_log *log, struct progress *progress);
void progress_destroy(struct progress *progress);

/* Notes that the database has seen all of this segment. */
void progress_note_segment(struct sql *sql, const struct segment *segment);

/* Notes that it has seen all of the log.  Returns the number of the first segment that can grow. */
uint64_t progress_note_log(struct sql *sql, const struct job_log *log,
                           const struct progress *progress);

/* Visits some jobs, the same ones at each call. */
typedef void job_source(const void *source, past_job_visit *visit, void *aux);

/* Fits job_source. */
void segment_rest_read(const void *rest, past_job_visit *visit, void *aux);

/* Visits each job of 'source' that has a higher revision than the database's record of it, if any,
 * and than those visited before it.  'visit' may not use 'sql'. */
void progress_visit_new(struct sql *sql, job_source *read, const void *source,
                        past_job_visit *visit, void *aux);
