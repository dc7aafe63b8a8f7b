/* maintenance.h: the controller's housework: recounting usage, and giving memory back. */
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

/* Takes the number of records reconciled so far, from which it tells that a burst has ended. */
void maintenance_note_work(struct maintenance *maintenance, uint64_t n_reconciled);
