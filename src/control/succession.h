/* succession.h: taking over from an earlier leader.
 *
 * A standby's caches are warm, but may lack its predecessor's last admissions.  So the new leader
 * creates a Workload as a marker: once the watch has brought that, it has brought all before it. */
#pragma once

#include "usher/kube/informer_refresh.h"
#include "usher/model/workload.h"

struct control;
struct unit;

struct succession {
    atom_t marker; /* Its name, until it has been seen. */
    struct kube_writer writer;
    struct timer patience;
    struct informer_refresh *pods; /* Until the queued pods have been read. */
};

void succession_begin(struct control *control);
void succession_destroy(struct control *control);
bool succession_is_over(const struct control *control);

/* Whether it is any leader's marker, which is of no use once it is seen. */
bool succession_is_marker(const struct control *control, const struct workload *workload);

/* Looks at a new version of the unit's Workload, before the unit has drawn its conclusions. */
void succession_observe(struct unit *unit, const struct workload *old);

/* A Lease does not fence: a predecessor's write can land after the catch-up.  If such an admission
 * breaks a limit and its job has not started, this decides its eviction and returns true. */
bool succession_revoke(struct unit *unit);
