/* log_writer.h: the leader's writes to the job log, one request at a time.
 *
 * Each write either creates a ConfigMap or changes one version of it.  So a write that is repeated,
 * or that comes from a replica with an old view, fails; and the watch then shows which records are
 * stored.  Only the log says that a record is stored, never the reply. */
#pragma once

#include "control/workload/records.h"
#include "log_trim.h"
#include "unstored.h"

struct log_writer {
    struct records *records;
    struct job_log *log;
    const struct unstored *unstored;
    uint64_t keep_from; /* See job_history_keep_from(). */

    struct kube_writer writer;
    struct timer timer;
    usec_t batch_due; /* Monotonic.  When to store the unstored records, or USEC_NEVER. */

    /* The ConfigMap of the request in flight. */
    enum log_map_kind kind;
    uint64_t number;
    enum kube_verb verb;

    struct retry retry;
    usec_t failing_since; /* Monotonic.  When the writes began to fail, or 0. */
    atom_t error;         /* Set once the writes have been failing for too long to wait for them. */

    /* A trim waits for receipts, then for the child, and then for its write. */
    usec_t expiring;       /* The latest end among the records that it will drop, or 0. */
    usec_t expiring_since; /* Monotonic. */
    struct log_trim trim;
    struct offload *child;
    struct buf page;
    size_t max_segments;
};

void log_writer_init(struct log_writer *writer, struct records *records, struct job_log *log,
                     const struct unstored *unstored);
void log_writer_destroy(struct log_writer *writer);

/* Looks for something to write. */
void log_writer_wake(struct log_writer *writer);

/* Has the unstored records stored within 'delay'. */
void log_writer_store_by(struct log_writer *writer, usec_t delay);

/* Why nothing can be stored, or NULL. */
const char *log_writer_error(const struct log_writer *writer);
