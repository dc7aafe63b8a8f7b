/* leader_handover.h: a new leader decides nothing until it has seen all that the last one stored.
 *
 * A standby's watches may lack the last leader's latest admissions.  So the new leader creates a
 * Workload as a marker: once the watch has delivered the marker, it has delivered all before it. */
#pragma once

#include "control/workload/records.h"

struct leader_handover {
    struct records *records;
    struct runtime *runtime;
    atom_t marker; /* The marker's name, until the watch has delivered the marker. */
    struct kube_writer writer;
    struct timer timeout;
    struct informer_refresh *pods; /* The list of queued pods, while it is in flight. */
};

void leader_handover_begin(struct leader_handover *handover);
void leader_handover_destroy(struct leader_handover *handover);

/* Call this for each change of a Workload, to look for the marker. */
void leader_handover_observe(struct leader_handover *handover, const struct store_change *change);

/* Returns false if this replica has yet to catch up.  Otherwise takes over the claims and the
 * starts that the last leader left unfinished, and returns true. */
bool leader_handover_finish(struct leader_handover *handover);
