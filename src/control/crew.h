/* crew.h: the pods of each Workload, and the room that they take on their nodes.
 *
 * A pod in a domain of its Workload's placement is paid for by that placement.  Every other bound
 * one is counted against its node, whatever its annotations say. */
#ifndef USHER_CONTROL_CREW_H
#define USHER_CONTROL_CREW_H

#include "unit.h"
#include "usher/model/pod.h"

enum pod_action {
    POD_LEAVE,
    POD_UNGATE,
    POD_FAIL,
    POD_DELETE,
};

struct member {
    struct crew *crew;
    const struct pod *pod; /* The store keeps it alive. */
    bool counted;

    /* ungate.c */
    enum pod_action action;
    bool failed;   /* The action is to be tried again. */
    size_t domain; /* Where it is being sent, while it is being ungated. */
    struct kube_writer writer;
};

struct crew {
    struct control *control;
    atom_t namespace, name;
    struct table members; /* By (NULL, the pod's name). */

    const struct admission *admission; /* What the scheduler charges the Workload for, or NULL. */
    struct table domains; /* By pod set and a hash of label values: the domain's count. */

    struct timer timer; /* Gathers pod events into one review of the unit. */
    unsigned failures;
};

void crews_pod_changed(struct control *control, const struct store_change *change);
void crews_destroy(struct control *control);

/* NULL if the unit's Workload has no pods. */
struct crew *crew_find(const struct unit *unit);

/* Recounts the unit's pods if the scheduler now charges it for another placement. */
void crew_follow_charge(struct unit *unit);

const struct placement *crew_placement(const struct crew *crew, atom_t pod_set);

/* Finds the domain of its pod set's placement that 'pod' selects. */
bool crew_locate(const struct crew *crew, const struct pod *pod, size_t *domain);

enum crew_presence {
    CREW_ABSENT,   /* No pod is known to be on a node. */
    CREW_STRANDED, /* Only deleted ones, on lost nodes, which will never report their end. */
    CREW_PRESENT,
};

enum crew_presence crew_presence(const struct unit *unit);

#endif
