/* maintenance.h: recounts usage periodically, and returns free memory to the system. */
#pragma once

#include "control/workload/records.h"

struct maintenance {
    struct records *records;
    struct timer recount, trim;
    uint64_t n_repairs;    /* The figures that a recount has found to be wrong. */
    uint64_t n_reconciled; /* As of 'counted_at', in whole batches. */
    usec_t counted_at;     /* Monotonic. */
};

void maintenance_start(struct maintenance *maintenance, struct records *records);
void maintenance_stop(struct maintenance *maintenance);

/* Call this after each turn with the total of records reconciled, to trim memory after a burst. */
void maintenance_note_work(struct maintenance *maintenance, uint64_t n_reconciled);
