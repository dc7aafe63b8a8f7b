/* postgres.h: keeps a copy of job history in PostgreSQL.
 *
 * The job log is the only source, so a database that is down, restored or replaced catches up from
 * it.  The leader copies in a child process, and the loop never waits for the database. */
#pragma once

#include "control/job_history/job_history.h"
#include "uri_secret.h"
#include "usher/base/exposition.h"
#include "usher/base/offload.h"
#include "usher/base/retry.h"

struct postgres {
    struct runtime *runtime;
    struct job_history *history;
    struct uri_secret secret;

    /* Until this monotonic time, queries leave the database alone, since it let one time out.  The
     * memory is shared with child processes, which set it. */
    _Atomic(usec_t) *paused_until;

    /* The rest is private.  Its times are monotonic. */
    struct timer poll;
    struct offload *copy;
    struct retry retry;
    uint64_t copying, copied; /* Digests of the log, as of this copy and the last complete one. */
    usec_t copy_began, next_check;
    usec_t behind_since; /* 0 while the database has everything. */
    int64_t n_refused;
    char *error; /* Why the last copy failed, or NULL. */
};

/* Returns NULL unless job history is on and has a database.  The other functions accept NULL. */
struct postgres *postgres_create(struct runtime *runtime, struct job_history *history);
void postgres_destroy(struct postgres *postgres);

void postgres_render_metrics(const struct postgres *postgres, struct exposition *out);
