/* node_room.h: tells the scheduler what room a Workload's pods take on their nodes.
 *
 * A pod in a domain of its Workload's placement is already counted as part of that placement.
 * Every other bound pod is counted against its node, whatever its annotations say. */
#pragma once

#include "workload_pods.h"

/* Recounts the pods if the admission that 'record' (or NULL) is charged for has changed. */
void node_room_follow_charge(struct workload_pods *pods, const struct workload_record *record);

/* Follows a change of the pod, which was 'old' before. */
void node_room_recount(struct tracked_pod *tracked, const struct pod *old);

const struct placement *node_room_placement(const struct workload_pods *pods, atom_t pod_set);

/* Finds the domain, in its pod set's placement, that the pod's node selector names. */
bool node_room_locate(const struct tracked_pod *tracked, size_t *domain);
