/* copy.h: one transaction that brings the database closer to the job log.  For use in a child
 * process.  Records, their usage and the note that they are copied change together. */
#pragma once

#include "control/job_history/job_log.h"
#include "sql.h"

struct copy_result {
    bool is_complete;   /* The database has all of the log.  Otherwise copy again. */
    uint64_t keep_from; /* If so, it needs no segment before this one again. */
    int64_t n_refused;  /* The records in usher_refused_jobs. */
};

/* Commits, unless 'sql' fails. */
struct copy_result copy_job_log(struct sql *sql, const struct job_log *log);
