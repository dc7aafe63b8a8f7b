#include "job_rows.h"

#include "control/job_history/record_line.h"
#include "usher/base/log.h"

#define GROUP_KEYS "namespace, user_name, local_queue, cluster_queue, kind, result"

static const char delete_replaced[] =
    "DELETE FROM usher_jobs WHERE workload_uid = ANY (ARRAY("
    " SELECT job ->> 'workloadUID' FROM jsonb_array_elements($1) AS job))";

static const char insert_jobs[] =
    "WITH given AS ("
    " SELECT DISTINCT ON (\"workloadUID\") *, \"user\" AS user_name,"
    "  coalesce(\"localQueue\", '') AS local_queue, coalesce(\"clusterQueue\", '') AS cluster_queue"
    " FROM jsonb_to_recordset($1) AS job (\"workloadUID\" text, workload text, namespace text,"
    "  kind text, name text, uid text, \"user\" text, \"localQueue\" text, \"clusterQueue\" text,"
    "  priority integer, submitted timestamptz, ended timestamptz, result text, reason text,"
    "  requests jsonb, pods bigint, \"timeLimitSeconds\" bigint, \"expectedSeconds\" bigint,"
    "  \"waitSeconds\" bigint, \"runSeconds\" bigint, revision bigint, record text, runs jsonb)"
    " ORDER BY \"workloadUID\", revision DESC"
    "), groups AS ("
    " INSERT INTO usher_job_groups AS stored (" GROUP_KEYS ", jobs, first_ended, last_ended)"
    " SELECT " GROUP_KEYS ", count(*), min(ended), max(ended) FROM given GROUP BY " GROUP_KEYS
    " ON CONFLICT (" GROUP_KEYS ") DO UPDATE SET jobs = stored.jobs + excluded.jobs,"
    "  first_ended = least(stored.first_ended, excluded.first_ended),"
    "  last_ended = greatest(stored.last_ended, excluded.last_ended)"
    " RETURNING " GROUP_KEYS ", group_id"
    "), jobs AS ("
    " INSERT INTO usher_jobs (workload_uid, workload, name, uid, " GROUP_KEYS ", priority,"
    "  submitted, ended, reason, requests, pods, time_limit_seconds, expected_seconds,"
    "  wait_seconds, run_seconds, group_id, revision, record)"
    " SELECT \"workloadUID\", workload, name, uid, " GROUP_KEYS ", priority,"
    "  submitted, ended, reason, requests, pods, \"timeLimitSeconds\", \"expectedSeconds\","
    "  \"waitSeconds\", \"runSeconds\", group_id, revision, record"
    " FROM given JOIN groups USING (" GROUP_KEYS ")"
    ") INSERT INTO usher_runs (workload_uid, number, started, admitted, ended, cluster_queue,"
    " flavors, held, nodes, domains, reason, cause, preemptor_namespace, preemptor_kind,"
    " preemptor_name, preemptor_cluster_queue, merged_runs)"
    " SELECT \"workloadUID\", number, start, admitted, \"end\", run.\"clusterQueue\","
    "  flavors, held, nodes, domains, run.reason, cause, preemptor ->> 'namespace',"
    "  preemptor ->> 'kind', preemptor ->> 'name', preemptor ->> 'clusterQueue',"
    "  coalesce(\"mergedRuns\", 0)"
    " FROM given, jsonb_array_elements(runs) WITH ORDINALITY AS item (value, number),"
    "  jsonb_to_record(value) AS run (start timestamptz, admitted timestamptz, \"end\" timestamptz,"
    "   \"clusterQueue\" text, flavors text[], held jsonb, nodes text[], domains text[],"
    "   reason text, cause text, preemptor jsonb, \"mergedRuns\" integer)";

static const char delete_refused[] =
    "DELETE FROM usher_refused_jobs WHERE workload_uid = ANY (ARRAY("
    " SELECT job ->> 'workloadUID' FROM jsonb_array_elements($1) AS job))";

/* The record's line in ASCII, so that the database keeps every byte.  The caller frees it. */
static char *
print_record(const struct past_job *job)
{
    struct buf line = {0}, ascii = {0};
    record_line_print(job, &line);
    for (size_t i = 0; i < line.length; i++) {
        unsigned char c = (unsigned char) line.data[i];
        if (c < 0x80) {
            buf_add_char(&ascii, (char) c);
        } else {
            buf_printf(&ascii, "%%%02X", c);
        }
    }
    buf_destroy(&line);
    return buf_steal(&ascii);
}

void
job_rows_add(void *rows, const struct past_job *job)
{
    cJSON *row = json_add(rows, NULL, past_job_to_json(job));
    json_set_string(row, "ended", usec_format_micro(job->ended).text);
    json_add_int(row, "revision", past_job_revision(job));
    json_adopt_string(row, "record", print_record(job));
}

static void
set_aside(struct sql *sql, const cJSON *row, const char *error)
{
    const char *namespace = json_string(row, "namespace");
    LOG_WARN("PostgreSQL refuses a record, which is kept in usher_refused_jobs", "namespace",
             namespace, "workload", json_string(row, "workload"), "error", error);
    SQL_RUN(sql,
            "WITH replaced AS (DELETE FROM usher_refused_jobs WHERE workload_uid = $1)"
            " INSERT INTO usher_refused_jobs VALUES ($1, $2, $3, $4, $5)",
            json_string(row, "workloadUID"), namespace, log_int(json_int(row, "revision", 0)).text,
            json_string(row, "record"), error);
}

void
job_rows_store(struct sql *sql, const cJSON *rows)
{
    sql_store(sql, STRINGS(delete_replaced, delete_refused, insert_jobs), rows, set_aside);
}

bool
job_rows_retry(struct sql *sql)
{
    size_t n = SQL_RUN(sql,
                       "UPDATE usher_refused_jobs SET error = $1 WHERE ctid = ANY (ARRAY("
                       " SELECT ctid FROM usher_refused_jobs WHERE error IS NULL LIMIT 500))"
                       " RETURNING record",
                       "the record is damaged");
    cJSON *rows = json_new_array();
    for (size_t row = 0; row < n; row++) {
        char *line = xstrdup(sql_text(sql, row, 0));
        struct past_job job;
        if (record_line_parse(line, &job)) {
            job_rows_add(rows, &job);
        }
        past_job_destroy(&job);
        free(line);
    }
    job_rows_store(sql, rows);
    json_free(rows);
    return n;
}
