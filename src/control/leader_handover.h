/* leader_handover.h: taking over from an earlier leader.
 *
 * A standby's caches are warm, but may lack its predecessor's last admissions.  So the new leader
 * creates a Workload as a marker: once the watch has brought that, it has brought all before it. */
#pragma once

#include "usher/kube/informer_refresh.h"
#include "usher/model/workload.h"

struct control;
struct workload_record;

struct leader_handover {
    atom_t marker; /* Its name, until it has been seen. */
    struct kube_writer writer;
    struct timer timeout;
    struct informer_refresh *pods; /* Until the queued pods have been read. */
};

void leader_handover_begin(struct control *control);
void leader_handover_destroy(struct control *control);
bool leader_handover_is_over(const struct control *control);

/* Whether it is any leader's marker, which is of no use once it is seen. */
bool leader_handover_is_marker(const struct control *control, const struct workload *workload);

/* Looks at a new version of the record's Workload, before the record has drawn its conclusions. */
void leader_handover_observe(struct workload_record *record, const struct workload *old);

/* A Lease does not fence: a predecessor's write can land after the catch-up.  If such an admission
 * breaks a limit and its job has not started, this decides its eviction and returns true. */
bool leader_handover_revoke(struct workload_record *record);
