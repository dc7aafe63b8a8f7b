#include "progress.h"

#include "usher/base/log.h"

/* A digest is a sum of these, so that a segment's sorted entries give it too. */
static uint64_t
digest_record(uint64_t key, uint32_t revision)
{
    return hash_add(key, revision);
}

static uint64_t
digest_segment(const struct segment *segment)
{
    uint64_t digest = 0;
    for (size_t i = 0; i < segment->n_jobs; i++) {
        digest += digest_record(segment->entries[i].key, segment->entries[i].revision);
    }
    return digest;
}

struct prefix {
    size_t n_left;
    uint64_t digest;
};

static void
add_to_prefix(void *prefix_, const struct past_job *job)
{
    struct prefix *prefix = prefix_;
    if (prefix->n_left) {
        prefix->n_left--;
        prefix->digest += digest_record(segment_key(job->workload_uid), past_job_revision(job));
    }
}

/* Whether the first 'n' records of the segment have this digest. */
static bool
begins_with(const struct segment *segment, size_t n, uint64_t digest)
{
    if (n >= segment->n_jobs) {
        return n == segment->n_jobs && digest == digest_segment(segment);
    }
    struct prefix prefix = {n, 0};
    segment_read(segment, 0, add_to_prefix, &prefix);
    return prefix.digest == digest;
}

static void
find_unseen(struct sql *sql, const struct job_log *log, struct progress *progress)
{
    sql_script(sql, "SELECT number, jobs, digest FROM usher_segments ORDER BY number");
    size_t row = 0;
    VEC_FOR_EACH (each, job_log_segments(log)) {
        const struct segment *segment = *each;
        int64_t number = (int64_t) segment->map.number;
        while (sql_text(sql, row, 0) && sql_int(sql, row, 0) < number) {
            row++;
        }
        size_t n_seen = sql_int(sql, row, 0) == number ? (size_t) sql_int(sql, row, 1) : 0;
        if (n_seen && !begins_with(segment, n_seen, (uint64_t) sql_int(sql, row, 2))) {
            n_seen = 0;
        }
        if (n_seen < segment->n_jobs) {
            VEC_PUSH(&progress->unseen, (struct segment_rest){segment, n_seen});
            progress->n_unseen += segment->n_jobs - n_seen;
        }
    }
}

void
progress_read(struct sql *sql, const struct job_log *log, struct progress *progress)
{
    *progress = (struct progress){0};
    find_unseen(sql, log, progress);

    /* An earlier release's usage is fixed by the time of the first record.  If it changes later,
     * the job log has begun again, and that usage is of days that the database has by user. */
    if (!SQL_RUN(sql,
                 "SELECT copied_through, missed_jobs::integer, (counts_from IS NULL"
                 " OR counts_from <> $1 AND NOT EXISTS (SELECT FROM usher_jobs))::integer"
                 " FROM usher_progress",
                 log_int(job_log_counts_from(log)).text)) {
        sql_fail(sql, "the table usher_progress has lost its row");
    }
    progress->misses_segments = job_log_summed_through(log) > (uint64_t) sql_int(sql, 0, 0);
    progress->missed_jobs = sql_int(sql, 0, 1);
    progress->misses_sums = progress->misses_segments || sql_int(sql, 0, 2);
}

void
progress_destroy(struct progress *progress)
{
    VEC_DESTROY(&progress->unseen);
}

void
progress_note_segment(struct sql *sql, const struct segment *segment)
{
    SQL_RUN(sql,
            "INSERT INTO usher_segments VALUES ($1, $2, $3)"
            " ON CONFLICT (number) DO UPDATE SET jobs = $2, digest = $3",
            log_int((int64_t) segment->map.number).text, log_int((int64_t) segment->n_jobs).text,
            log_int((int64_t) digest_segment(segment)).text);
}

uint64_t
progress_note_log(struct sql *sql, const struct job_log *log, const struct progress *progress)
{
    const segment_vec *segments = job_log_segments(log);
    const struct segment *last = segments->n ? segments->items[segments->n - 1] : NULL;
    uint64_t summed = job_log_summed_through(log);
    uint64_t through = last ? last->map.number - !last->full : summed;
    SQL_RUN(sql, "DELETE FROM usher_segments WHERE number <= $1", log_int((int64_t) summed).text);
    SQL_RUN(sql,
            "UPDATE usher_progress SET copied_through = $1, counts_from = $2, missed_jobs = $3"
            " WHERE (copied_through, counts_from, missed_jobs) IS DISTINCT FROM ($1, $2, $3)",
            log_int((int64_t) through).text, log_int(job_log_counts_from(log)).text,
            log_int(progress->missed_jobs || progress->misses_segments).text);
    return through + 1;
}

void
segment_rest_read(const void *rest_, past_job_visit *visit, void *aux)
{
    const struct segment_rest *rest = rest_;
    segment_read(rest->segment, rest->skip, visit, aux);
}

struct new_jobs {
    struct table revisions; /* By (NULL, segment_key()). */
    past_job_visit *visit;
    void *aux;
};

/* Returns whether 'revision' is the highest so far. */
static bool
raise_revision(struct new_jobs *jobs, const char *uid, uint64_t revision)
{
    const void *key = table_number(segment_key(uid));
    bool is_higher = revision > (uintptr_t) table_find(&jobs->revisions, NULL, key);
    if (is_higher) {
        table_put(&jobs->revisions, NULL, key, table_number(revision));
    }
    return is_higher;
}

static void
add_uid(void *uids, const struct past_job *job)
{
    sql_array_add(uids, job->workload_uid);
}

static void
visit_if_new(void *jobs_, const struct past_job *job)
{
    struct new_jobs *jobs = jobs_;
    if (raise_revision(jobs, job->workload_uid, past_job_revision(job))) {
        jobs->visit(jobs->aux, job);
    }
}

void
progress_visit_new(struct sql *sql, job_source *read, const void *source, past_job_visit *visit,
                   void *aux)
{
    struct sql_array uids = {0};
    read(source, add_uid, &uids);
    size_t n = SQL_RUN(sql,
                       "SELECT workload_uid, revision FROM usher_jobs WHERE workload_uid = ANY ($1)"
                       " UNION ALL SELECT workload_uid, revision FROM usher_refused_jobs"
                       " WHERE workload_uid = ANY ($1)",
                       sql_array_text(&uids));
    struct new_jobs jobs = {.visit = visit, .aux = aux};
    for (size_t row = 0; row < n; row++) {
        raise_revision(&jobs, sql_text(sql, row, 0), (uint64_t) sql_int(sql, row, 1));
    }
    if (!sql->error) {
        read(source, visit_if_new, &jobs);
    }
    table_destroy(&jobs.revisions);
    buf_destroy(&uids.text);
}
