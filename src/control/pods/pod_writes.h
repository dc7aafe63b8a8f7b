/* pod_writes.h: the requests about single pods of a started job.
 *
 * A pod has at most one action.  It keeps that until it is seen to have changed, and a request that
 * failed is sent again when the action is next set. */
#pragma once

#include "workload_pods.h"

enum pod_action {
    POD_NO_ACTION,
    POD_UNGATE,
    POD_FAIL,            /* It is unbound, and selects a node that its Workload has lost. */
    POD_DELETE,          /* It is bound to such a node. */
    POD_DELETE_LEFTOVER, /* Its job must stop, and its controller leaves it running. */
};

/* For a pod that has a pod set's marks, but is none of its pods.  It loses the pod set's label. */
#define POD_NO_DOMAIN SIZE_MAX

/* 'domain' is of the pod set's placement, and matters only for POD_UNGATE. */
void pod_writes_set(struct tracked_pod *tracked, enum pod_action action, size_t domain);

enum pod_action pod_writes_action(const struct tracked_pod *tracked);
size_t pod_writes_domain(const struct tracked_pod *tracked);
bool pod_writes_in_flight(const struct tracked_pod *tracked);

/* Gives up whatever was being done to the pod. */
void pod_writes_cancel(struct tracked_pod *tracked);

/* Gives up what was being done under a placement.  An ungating that is in flight is still waited
 * for, since it takes a slot. */
void pod_writes_cancel_placed(struct tracked_pod *tracked);

void pod_writes_pod_changed(struct tracked_pod *tracked);
void pod_writes_pod_gone(struct tracked_pod *tracked);
