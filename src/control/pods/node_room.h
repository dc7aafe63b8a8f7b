/* node_room.h: the room that a Workload's pods take on their nodes.
 *
 * A pod in a domain of its Workload's placement is paid for by that placement.  Every other bound
 * one is counted against its node, whatever its annotations say. */
#pragma once

#include "workload_pods.h"

/* Recounts the pods if the scheduler now charges 'record', which may be NULL, for another
 * admission.
 */
void node_room_follow_charge(struct workload_pods *pods, const struct workload_record *record);

/* Follows a change of the pod, which was 'old' before. */
void node_room_recount(struct tracked_pod *tracked, const struct pod *old);

const struct placement *node_room_placement(const struct workload_pods *pods, atom_t pod_set);

/* Finds the domain of its pod set's placement that a pod selects. */
bool node_room_locate(const struct tracked_pod *tracked, size_t *domain);
