/* leader_handover.h: taking over from an earlier leader.
 *
 * A standby's caches are warm, but may lack its predecessor's last admissions.  So the new leader
 * creates a Workload as a marker: once the watch has brought that, it has brought all before it. */
#pragma once

#include "control/workload/records.h"

struct leader_handover {
    struct records *records;
    struct runtime *runtime;
    atom_t marker; /* The marker's name, until the watch has brought it. */
    struct kube_writer writer;
    struct timer timeout;
    struct informer_refresh *pods; /* Until the queued pods have been read. */
};

void leader_handover_begin(struct leader_handover *handover);
void leader_handover_destroy(struct leader_handover *handover);

/* Takes each change of a Workload. */
void leader_handover_observe(struct leader_handover *handover, const struct store_change *change);

/* Returns false if this replica has yet to catch up.  Otherwise takes over the claims and the
 * starts that the last leader left unfinished, and returns true. */
bool leader_handover_finish(struct leader_handover *handover);
