#include "postgres.h"

#include <sys/mman.h>

#include "copy.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define POLL_PERIOD (500 * USEC_MS)

/* Each copy costs a fork and a connection.  Queries add what is not copied yet. */
#define COPY_PERIOD (2 * USEC_SECOND)

/* With nothing new, a copy still notices a database that is down, or was restored or replaced. */
#define CHECK_PERIOD USEC_MINUTE

/* These allow for a migration, and for years of daily sums. */
#define STATEMENT_TIME_LIMIT (2 * USEC_MINUTE)
#define COPY_TIME_LIMIT (10 * USEC_MINUTE)

static const struct retry_policy backoff = {USEC_SECOND, 30 * USEC_SECOND, 2, 10};

/* Changes whenever there is something to copy. */
static uint64_t
digest_log(const struct job_log *log)
{
    uint64_t digest = hash_add(job_log_summed_through(log), (uint64_t) job_log_counts_from(log));
    VEC_FOR_EACH (segment, job_log_segments(log)) {
        digest = hash_add(digest, (*segment)->map.meta->version);
    }
    return digest;
}

/* Runs in the child.  The output is the result in binary, followed by the error if there is one. */
static void
copy_in_child(void *postgres_, struct buf *output)
{
    const struct postgres *postgres = postgres_;
    struct sql sql;
    sql_begin(&sql, &postgres->secret, false, STATEMENT_TIME_LIMIT);
    struct copy_result result = copy_job_log(&sql, job_history_log(postgres->history));
    buf_add(output, &result, sizeof result);
    buf_add_string(output, str_or(sql.error, ""));
    sql_destroy(&sql);
}

static void
note_failure(struct postgres *postgres, const char *error)
{
    if (!str_equal(error, postgres->error)) {
        LOG_ERROR("cannot copy job history to PostgreSQL", "error", error);
        free(postgres->error);
        postgres->error = xstrdup(error);
    }
    postgres->next_check = 0;
    retry_fail(&postgres->retry, &backoff, clock_monotonic(), 0);
}

static void
note_success(struct postgres *postgres, const struct copy_result *result)
{
    if (postgres->error) {
        LOG_INFO("copying job history to PostgreSQL again");
        free(postgres->error);
        postgres->error = NULL;
    }
    retry_reset(&postgres->retry);
    postgres->n_refused = result->n_refused;
    if (!result->is_complete) {
        postgres->next_check = 0;
        timer_start(postgres->runtime->loop, &postgres->poll, 0);
        return;
    }
    postgres->copied = postgres->copying;
    postgres->next_check = clock_monotonic() + CHECK_PERIOD;
    bool has_grown = digest_log(job_history_log(postgres->history)) != postgres->copied;
    postgres->behind_since = has_grown ? postgres->copy_began : 0;
    job_history_keep_from(postgres->history, result->keep_from);
}

static void
end_copy(void *postgres_, struct buf *output, const char *problem)
{
    struct postgres *postgres = postgres_;
    postgres->copy = NULL;
    struct copy_result result;
    if (problem) {
        char *error = xasprintf("the process that copies failed: %s", problem);
        note_failure(postgres, error);
        free(error);
    } else if (output->length > sizeof result) {
        note_failure(postgres, output->data + sizeof result);
    } else {
        memcpy(&result, output->data, sizeof result);
        note_success(postgres, &result);
    }
}

static void
begin_copy(struct postgres *postgres)
{
    char *problem = uri_secret_problem(&postgres->secret);
    if (problem) {
        note_failure(postgres, problem);
    } else {
        postgres->copy = offload_start(postgres->runtime->loop, COPY_TIME_LIMIT, copy_in_child,
                                       end_copy, postgres);
    }
    free(problem);
}

static void
on_poll(struct timer *timer)
{
    struct postgres *postgres = CONTAINER_OF(timer, struct postgres, poll);
    const struct job_log *log = job_history_log(postgres->history);
    timer_start(postgres->runtime->loop, timer, POLL_PERIOD);
    if (postgres->runtime->role != ROLE_LEADER || postgres->copy || !job_log_is_loaded(log) ||
        uri_secret_is_loading(&postgres->secret)) {
        return;
    }
    usec_t now = clock_monotonic();
    postgres->copying = digest_log(log);
    bool is_due = now >= postgres->next_check || (postgres->copying != postgres->copied &&
                                                  now >= postgres->copy_began + COPY_PERIOD);
    if (is_due && !retry_wait(&postgres->retry, now)) {
        postgres->copy_began = now;
        postgres->behind_since = postgres->behind_since ? postgres->behind_since : now;
        begin_copy(postgres);
    }
}

/* The new URI may lead to another database, which has nothing yet. */
static void
on_secret(struct uri_secret *secret)
{
    struct postgres *postgres = CONTAINER_OF(secret, struct postgres, secret);
    offload_cancel(postgres->copy);
    postgres->copy = NULL;
    postgres->next_check = 0;
    *postgres->paused_until = 0;
    retry_reset(&postgres->retry);
    job_history_keep_from(postgres->history, 1);
    timer_start(postgres->runtime->loop, &postgres->poll, 0);
}

struct postgres *
postgres_create(struct runtime *runtime, struct job_history *history)
{
    if (!history || !runtime->config->job_history.postgres_secret) {
        return NULL;
    }
    struct postgres *postgres = xmalloc(sizeof *postgres);
    *postgres = (struct postgres){runtime, history, .poll.fire = on_poll};
    postgres->paused_until = mmap(NULL, sizeof *postgres->paused_until, PROT_READ | PROT_WRITE,
                                  MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (postgres->paused_until == MAP_FAILED) {
        abort(); /* Out of memory, as in xmalloc(). */
    }
    job_history_keep_from(history, 1);
    uri_secret_start(&postgres->secret, runtime, on_secret);
    timer_start(runtime->loop, &postgres->poll, POLL_PERIOD);
    return postgres;
}

void
postgres_destroy(struct postgres *postgres)
{
    if (postgres) {
        offload_cancel(postgres->copy);
        timer_cancel(postgres->runtime->loop, &postgres->poll);
        uri_secret_destroy(&postgres->secret);
        munmap((void *) postgres->paused_until, sizeof *postgres->paused_until);
        free(postgres->error);
        free(postgres);
    }
}

void
postgres_render_metrics(const struct postgres *postgres, struct exposition *out)
{
    usec_t lag =
        postgres && postgres->behind_since ? clock_monotonic() - postgres->behind_since : 0;
    exposition_single(out, "usher_postgres_lag_seconds", "gauge",
                      "How long PostgreSQL has lacked a part of job history, or been out of reach.",
                      (double) lag / USEC_SECOND);
    exposition_single(out, "usher_postgres_refused_records", "gauge",
                      "Records of job history that PostgreSQL has refused.",
                      postgres ? (double) postgres->n_refused : 0);
}
