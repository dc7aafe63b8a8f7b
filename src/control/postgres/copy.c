#include "copy.h"

#include "job_rows.h"
#include "progress.h"
#include "schema.h"
#include "usage_rows.h"
#include "usher/base/log.h"

/* A transaction begins no further segment after so many records. */
#define RECORDS_PER_TRANSACTION 5000

struct batch {
    usec_t counts_from;
    cJSON *rows;
    struct usage_sums usage;
};

static void
add_job(void *batch_, const struct past_job *job)
{
    struct batch *batch = batch_;
    job_rows_add(batch->rows, job);
    past_job_usage(job, batch->counts_from, USEC_NEVER, usage_sums_add, &batch->usage);
}

static void
copy_segment(struct sql *sql, const struct segment_rest *rest, usec_t counts_from)
{
    struct batch batch = {counts_from, .rows = json_new_array()};
    progress_visit_new(sql, segment_rest_read, rest, add_job, &batch);
    job_rows_store(sql, batch.rows);
    usage_rows_add(sql, &batch.usage);
    progress_note_segment(sql, rest->segment);
    usage_sums_destroy(&batch.usage);
    json_free(batch.rows);
}

struct copy_result
copy_job_log(struct sql *sql, const struct job_log *log)
{
    schema_lock_and_migrate(sql);
    struct progress progress;
    progress_read(sql, log, &progress);
    size_t n_copied = 0;
    VEC_FOR_EACH (rest, &progress.unseen) {
        if (n_copied < RECORDS_PER_TRANSACTION && !sql->error) {
            copy_segment(sql, rest, job_log_counts_from(log));
            n_copied += rest->segment->n_jobs - rest->skip;
        }
    }

    struct copy_result result = {0};
    bool has_all = n_copied == progress.n_unseen && !sql->error;
    if (has_all) {
        if (progress.misses_sums) {
            usage_rows_raise(sql, log);
        }
        result.keep_from = progress_note_log(sql, log, &progress);
        result.is_complete = !job_rows_retry(sql);
    }
    sql_script(sql, "SELECT count(*) FROM usher_refused_jobs");
    result.n_refused = sql_int(sql, 0, 0);
    sql_script(sql, "COMMIT");
    if (has_all && progress.misses_segments && !sql->error) {
        LOG_WARN("records were dropped before PostgreSQL could copy them, so it has only their "
                 "daily usage");
    }
    progress_destroy(&progress);
    return result;
}
