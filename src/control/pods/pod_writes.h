/* pod_writes.h: sends the requests about single pods of a started job.
 *
 * A pod has at most one action, which it keeps until the watch shows the effect.  A request that
 * failed is sent again when the action is next set. */
#pragma once

#include "workload_pods.h"

enum pod_action {
    POD_NO_ACTION,
    POD_UNGATE,
    POD_FAIL,            /* The pod is unbound, and selects a node that has failed. */
    POD_DELETE,          /* The pod is bound to a node that has failed. */
    POD_DELETE_LEFTOVER, /* The job must stop, but its controller leaves the pod running. */
};

/* The domain of a pod that only copied a pod set's marks.  Ungating removes the pod set's label. */
#define POD_NO_DOMAIN SIZE_MAX

/* 'domain' is an index into the pod set's placement, and matters only for POD_UNGATE. */
void pod_writes_set(struct tracked_pod *tracked, enum pod_action action, size_t domain);

enum pod_action pod_writes_action(const struct tracked_pod *tracked);
size_t pod_writes_domain(const struct tracked_pod *tracked);
bool pod_writes_in_flight(const struct tracked_pod *tracked);

void pod_writes_cancel(struct tracked_pod *tracked);

/* Cancels an action that depends on the placement.  An ungating in flight is still waited for,
 * since the pod may take a slot. */
void pod_writes_cancel_placed(struct tracked_pod *tracked);

void pod_writes_pod_changed(struct tracked_pod *tracked);
void pod_writes_pod_gone(struct tracked_pod *tracked);
