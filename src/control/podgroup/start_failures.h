/* start_failures.h: gives up an admission under which one of the pods cannot start.
 *
 * The Workload is evicted, so the pods that did start are stopped and its quota is freed once they
 * are gone.  The cause may pass, so it queues again, after a delay that grows each time. */
#pragma once

#include "control/workload/status_edit.h"
#include "group_state.h"

#define EVICTION_START_REFUSED "StartRefused"

/* Notes that the pod's start, or its dry run, has failed.  Evicts if the failures have lasted. */
void start_failures_note(struct group_member *member, const struct kube_reply *reply);

/* Evicts at once, if the group may start. */
void start_failures_evict(struct group_member *member, const char *cause);

/* Forgets how the pod fared under an admission. */
void start_failures_forget(struct group_member *member);

/* Adds the requeue delay to the status that stores such an eviction. */
void start_failures_report(struct status_edit *edit);
