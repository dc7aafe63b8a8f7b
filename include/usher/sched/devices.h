/* devices.h: tells the scheduler which devices the nodes have, and who holds them.
 *
 * As in sched.h, objects may come in any order, and may name objects that do not exist. */
#pragma once

#include "usher/model/device_claims.h"
#include "usher/sched/sched.h"

/* Adds or replaces a slice that kube-scheduler can allocate from, or with NULL removes it. */
void sched_set_slice(struct sched *sched, atom_t name, const struct resource_slice *slice);

/* Likewise for a DeviceClass.  Only inventories and usher/quota-from-nodes depend on these. */
void sched_set_device_class(struct sched *sched, atom_t name, const struct device_class *class);

struct device_id {
    atom_t driver, pool, name;
};

/* The devices that are allocated to one ResourceClaim, without those that it has admin access to.
 * A counted object (rc.h), which keeps its atoms alive.
 *
 * If no placement accounts for the claim's pod, as with a pod that sched_count_pod() is told of, or
 * if the claim has no pod, only 'devices' is set.  Those devices are given to nobody else.
 *
 * If a placement does account for the pod, all members are set, and the claim is reported only once
 * the pod is bound.  The devices are then held for as long as the placement is charged, and are
 * free if the workload is preempted.  Leaving such a claim out is safe, but wastes room: the
 * scheduler then allows for every device that the pod could get.
 *
 * When a pod passes from one sort to the other, remove its hold and add a new one. */
struct device_hold {
    SPAN(struct device_id) devices;

    atom_t namespace, workload; /* As in its sched_workload. */
    atom_t pod_set;
    atom_t node;
    atom_t pod; /* Its name or UID: the same in the holds of all its claims. */
};

/* Adds ('delta' 1) a hold, or removes (-1) the very object that was added.  Two holds may name one
 * device. */
void sched_count_hold(struct sched *sched, const struct device_hold *hold, int delta);
