/* preemption_log.h: the most recent preemptions, kept in memory.
 *
 * Every replica learns them from the Workloads that it watches, and nothing is written for the log.
 * An entry outlives its victim.  After a restart the log has the last eviction of each Workload
 * that still exists, if that was a preemption. */
#pragma once

#include "control/workload/records.h"

#define PREEMPTION_LOG_SIZE 1000

/* What a request can filter a victim or a preemptor by.  Any of these may be NULL. */
struct preemption_party {
    atom_t namespace, local_queue, cluster_queue;
};

/* Counted. */
struct logged_preemption {
    usec_t time;
    struct preemption_party victim, preemptor;
    const char *json; /* As from past_eviction_read(), with a reference to the "victim". */
};

struct preemption_log {
    VEC(const struct logged_preemption *) entries; /* Oldest first. */
};

/* Logs the stored preemption of the record's Workload, unless that has been done. */
void preemption_log_observe(struct preemption_log *log, struct workload_record *record);
void preemption_log_destroy(struct preemption_log *log);
