/* reconciler.h: works through the enqueued records.
 *
 * Reconciling a record tells the scheduler its state, and queues its next write.  A record has one
 * request at a time, and each is planned from what the last one returned: see next_write.h. */
#pragma once

#include "control/report/preemption_log.h"
#include "control/report/start_estimates.h"
#include "control/topology/failed_nodes.h"
#include "pairing.h"
#include "preemption.h"

struct reconciler {
    struct records *records;
    struct estimates *estimates;
    struct failed_nodes *failed_nodes;
    struct pairing pairing;
    struct preemptions preemptions;
    struct preemption_log preemption_log;
    uint64_t n_reconciled;
};

/* Starts every module of this folder. */
void reconciler_init(struct reconciler *reconciler, struct pod_groups *groups,
                     struct failed_nodes *failed_nodes, struct estimates *estimates);
void reconciler_destroy(struct reconciler *reconciler);

/* Reconciles as many records as one turn allows.  Returns whether the work queue is empty. */
bool reconciler_run(struct reconciler *reconciler);

/* Empties the work queue without reconciling, and frees the records that are no longer needed.
 * This is for while a kind is being listed. */
void reconciler_discard_work(struct reconciler *reconciler);
