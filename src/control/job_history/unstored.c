#include "unstored.h"

#include "record_line.h"

static void
record_destroy(struct unstored_record *record)
{
    atom_unref(record->namespace);
    atom_unref(record->workload);
    atom_unref(record->workload_uid);
    free(record);
}

void
unstored_remove(struct unstored *unstored, struct unstored_record *record)
{
    record_destroy(table_remove(&unstored->records, NULL, record->workload_uid));
}

void
unstored_destroy(struct unstored *unstored)
{
    TABLE_DESTROY_WITH(&unstored->records, record_destroy);
}

bool
unstored_add(struct unstored *unstored, const struct past_job *job)
{
    struct buf line = {0};
    record_line_print(job, &line);
    struct unstored_record *record = xmalloc(sizeof *record + line.length + 1);
    *record =
        (struct unstored_record){atom_new(job->namespace), atom_new(job->workload),
                                 atom_new(job->workload_uid), past_job_revision(job), job->ended};
    memcpy(record->line, line.data, line.length + 1);
    struct past_job copy;
    bool is_readable = record_line_parse(line.data, &copy);
    past_job_destroy(&copy);
    buf_destroy(&line);
    if (!is_readable) {
        record_destroy(record);
        return false;
    }

    struct unstored_record *earlier = unstored_find(unstored, job->workload_uid);
    if (earlier) {
        unstored_remove(unstored, earlier);
    }
    table_put(&unstored->records, NULL, record->workload_uid, record);
    return true;
}

struct unstored_record *
unstored_find(const struct unstored *unstored, const char *workload_uid)
{
    return table_find(&unstored->records, NULL, atom_find(workload_uid));
}

struct unstored_record *
unstored_oldest(const struct unstored *unstored)
{
    struct table_cursor cursor = table_begin(&unstored->records);
    return table_next(&cursor);
}

void
unstored_read(const struct unstored_record *record, const struct job_log *log,
              past_job_visit *visit, void *aux)
{
    char *line = xstrdup(record->line);
    struct past_job job;
    if (record_line_parse(line, &job)) {
        const struct segment_entry *earlier =
            job_log_find(log, job.workload_uid, job.submitted - CLOCK_SKEW);
        job.counted_until = MAX(job.counted_until, earlier ? earlier->ended * USEC_SECOND : 0);
        visit(aux, &job);
    }
    past_job_destroy(&job);
    free(line);
}
