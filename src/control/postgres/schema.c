#include "schema.h"

#include <inttypes.h>

#include "usher/base/log.h"

/* Names are compared and grouped as bytes, which is the fastest. */
#define NAME "text COLLATE \"C\""

/* clang-format off */
static const char jobs[] =
    "CREATE TABLE usher_jobs ("
    " workload_uid " NAME " PRIMARY KEY, workload " NAME " NOT NULL,"
    " namespace " NAME " NOT NULL, kind " NAME " NOT NULL, name " NAME " NOT NULL, uid " NAME ","
    " user_name " NAME " NOT NULL, local_queue " NAME " NOT NULL, cluster_queue " NAME " NOT NULL,"
    " priority integer NOT NULL, submitted timestamptz NOT NULL, ended timestamptz NOT NULL,"
    " result " NAME " NOT NULL, reason text, requests jsonb NOT NULL, pods bigint NOT NULL,"
    " time_limit_seconds bigint, expected_seconds bigint,"
    " wait_seconds bigint NOT NULL, run_seconds bigint NOT NULL,"
    " group_id bigint NOT NULL, revision bigint NOT NULL, record text NOT NULL);"

    /* See query/history/postgres_jobs.c for the groups and these indexes. */
    "CREATE INDEX usher_jobs_by_end ON usher_jobs (ended, group_id);"
    "CREATE INDEX usher_jobs_by_group ON usher_jobs (group_id, ended);"
    "CREATE INDEX usher_jobs_by_name ON usher_jobs (name, ended, group_id);"
    "CREATE INDEX usher_jobs_by_workload ON usher_jobs (workload, ended, group_id);"
    "CREATE TABLE usher_job_groups ("
    " namespace " NAME ", user_name " NAME ", local_queue " NAME ", cluster_queue " NAME ","
    " kind " NAME ", result " NAME ", group_id bigint GENERATED ALWAYS AS IDENTITY,"
    " jobs bigint NOT NULL, first_ended timestamptz NOT NULL, last_ended timestamptz NOT NULL,"
    " PRIMARY KEY (namespace, user_name, local_queue, cluster_queue, kind, result))"
    " WITH (fillfactor = 80);"

    /* A query needs only an index for the rows that have been vacuumed. */
    "ALTER TABLE usher_jobs SET (autovacuum_vacuum_insert_scale_factor = 0.005);"

    "CREATE TABLE usher_runs ("
    " workload_uid " NAME " REFERENCES usher_jobs ON DELETE CASCADE, number integer,"
    " started timestamptz, admitted timestamptz, ended timestamptz, cluster_queue " NAME ","
    " flavors text[] NOT NULL, held jsonb NOT NULL, nodes text[], domains text[],"
    " reason text, cause text, preemptor_namespace text, preemptor_kind text, preemptor_name text,"
    " preemptor_cluster_queue text, merged_runs integer NOT NULL,"
    " PRIMARY KEY (workload_uid, number));"

    "CREATE TABLE usher_refused_jobs ("
    " workload_uid " NAME " NOT NULL, namespace " NAME " NOT NULL, revision bigint NOT NULL,"
    " record text NOT NULL, error text);"
    "CREATE INDEX ON usher_refused_jobs USING hash (workload_uid);";

#define KEYS "user_name, namespace, local_queue, cluster_queue, flavor, resource"
#define ROLL_UP(name, event, rows, sign) \
    "CREATE TRIGGER " name " AFTER " event " ON usher_daily_usage REFERENCING " rows \
    " TABLE AS changed EXECUTE FUNCTION usher_roll_up(" sign ");"

#define DAY_COLUMN(n) ", day_" #n " float8"
#define DAY_CHANGE(n) ", sum(change) FILTER (WHERE number = " #n ")"
#define DAY_UPDATE(n) \
    ", day_" #n " = coalesce(stored.day_" #n " + excluded.day_" #n ", stored.day_" #n "," \
    " excluded.day_" #n ")"

static const char usage[] =
    "CREATE TABLE usher_daily_usage ("
    " day date, user_name " NAME ", namespace " NAME ", local_queue " NAME ","
    " cluster_queue " NAME ", flavor " NAME ", resource " NAME ", hours float8 NOT NULL,"
    " PRIMARY KEY (day, " KEYS "));"

    /* The same hours with a column for each day, since a query's time goes by its rows. */
    "CREATE TABLE usher_monthly_usage ("
    " month date, user_name " NAME ", namespace " NAME ", local_queue " NAME ","
    " cluster_queue " NAME ", flavor " NAME ", resource " NAME ", hours float8 NOT NULL"
    EACH_DAY_OF_MONTH(DAY_COLUMN) ", PRIMARY KEY (month, " KEYS "));"
    "CREATE INDEX ON usher_monthly_usage (user_name, month);"
    "CREATE FUNCTION usher_roll_up() RETURNS trigger LANGUAGE plpgsql"
    " SET search_path FROM CURRENT AS $$ BEGIN"
    "  INSERT INTO usher_monthly_usage AS stored"
    "   SELECT day - number + 1, " KEYS ", sum(change)" EACH_DAY_OF_MONTH(DAY_CHANGE)
    "   FROM (SELECT *, date_part('day', day)::integer AS number,"
    "    TG_ARGV[0]::integer * hours AS change FROM changed OFFSET 0) AS changes GROUP BY 1, " KEYS
    "   ON CONFLICT (month, " KEYS ") DO UPDATE SET hours = stored.hours + excluded.hours"
    EACH_DAY_OF_MONTH(DAY_UPDATE) ";"
    "  RETURN NULL;"
    " END $$;"
    ROLL_UP("add_inserted", "INSERT", "NEW", "1")
    ROLL_UP("add_updated", "UPDATE", "NEW", "1")
    ROLL_UP("subtract_updated", "UPDATE", "OLD", "'-1'")
    ROLL_UP("subtract_deleted", "DELETE", "OLD", "'-1'");

/* See progress.h. */
static const char progress[] =
    "CREATE TABLE usher_segments (number bigint PRIMARY KEY, jobs bigint NOT NULL,"
    " digest bigint NOT NULL);"
    "CREATE TABLE usher_progress (copied_through bigint NOT NULL, counts_from bigint,"
    " missed_jobs boolean NOT NULL);"
    "INSERT INTO usher_progress VALUES (0, NULL, false);";

static const char version_table[] =
    "CREATE TABLE usher_schema (version integer NOT NULL); INSERT INTO usher_schema VALUES (0);";
/* clang-format on */

/* Each step leads to the next version.  A step that has been released never changes: add one.  The
 * column "record" has the line of record_line.h, so a change of that format needs a step too. */
static const char *const *const steps[] = {
    STRINGS(version_table, jobs, usage, progress),
};

const int64_t schema_version = ARRAY_SIZE(steps);

int64_t
schema_read_version(struct sql *sql)
{
    /* This reads the catalog itself, since the session's cache of it may predate the lock. */
    sql_script(sql,
               "SELECT count(*) FROM pg_tables"
               " WHERE tablename = 'usher_schema' AND schemaname = ANY (current_schemas(false))");
    if (!sql_int(sql, 0, 0)) {
        return 0;
    }
    sql_script(sql, "SELECT version FROM usher_schema");
    int64_t version = sql_int(sql, 0, 0);
    if (version > schema_version) {
        sql_fail(sql,
                 "the tables have version %" PRId64
                 ", and this release of Usher knows only %" PRId64
                 ": it leaves them alone until it is upgraded",
                 version, schema_version);
    } else if (version < 1) {
        sql_fail(sql, "the table usher_schema has no valid version");
    }
    return version;
}

void
schema_lock_and_migrate(struct sql *sql)
{
    sql_script(sql, "SELECT pg_advisory_xact_lock(hashtext('usher'), hashtext(current_schema()))");
    int64_t version = schema_read_version(sql);
    if (sql->error || version == schema_version) {
        return;
    }
    for (int64_t i = version; i < schema_version; i++) {
        for (const char *const *script = steps[i]; *script; script++) {
            sql_script(sql, *script);
        }
    }
    SQL_RUN(sql, "UPDATE usher_schema SET version = $1", log_int(schema_version).text);
    if (!sql->error) {
        LOG_INFO("migrating PostgreSQL's tables", "from", log_int(version).text, "to",
                 log_int(schema_version).text);
    }
}
