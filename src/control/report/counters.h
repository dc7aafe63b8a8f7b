/* counters.h: counts admissions, evictions and the like for the metrics.  Only the leader
 * counts. */
#pragma once

#include "control/workload/assumed.h"
#include "series.h"

struct counters {
    struct records *records;
    const struct cache *cache;
    const struct config *config;
    struct series_set series;
};

/* Subscribes to queues and cohorts, so as to drop the series of one that is gone. */
void counters_init(struct counters *counters, struct records *records);

/* Counts a stored Workload's transitions, whoever wrote them and whether or not the reply came. */
void counters_workload_changed(struct counters *counters, const struct store_change *change);

void counters_add_pass(struct counters *counters, usec_t duration);
void counters_add_preemption(struct counters *counters, const struct workload_record *preemptor,
                             const char *reason);

/* One of the record's pods has lost the scheduling gate 'gate'.  'record' may be NULL. */
void counters_add_ungating(struct counters *counters, const struct workload_record *record,
                           const char *gate, bool is_group);
