/* ungate.h: sends an admitted Workload's pods to their domains, and ends those that are stuck in
 * one that it no longer has. */
#ifndef USHER_CONTROL_UNGATE_H
#define USHER_CONTROL_UNGATE_H

#include "crew.h"

void ungate_review(const struct unit *unit);

/* Gives up whatever was being done to the pod. */
void ungate_cancel(struct member *member);

/* The same, but an ungating that is in flight is still waited for, since it takes a slot. */
void ungate_recall(struct member *member);

/* The same as ungate_cancel(), for a pod that has ended or is gone. */
void ungate_pod_gone(struct member *member);

#endif
