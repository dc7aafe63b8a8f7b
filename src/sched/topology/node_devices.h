/* node_devices.h: the devices that a node can use, and what the pods on it need of them.
 *
 * A charge's pod is "pending" until it is known to hold its devices.  Each need of a pending pod
 * relies on one site: the node's own if that has enough devices, or else a shared one.  It may
 * still get devices of the others, and counts against those too. */
#pragma once

#include "node.h"
#include "sched/devices/site_room.h"

/* Like pods on a node. */
struct device_users {
    const struct pod_devices *devices;
    int64_t counts[N_USES];
};

struct site_share {
    struct device_site *site;
    struct pending_pods pods;
};

/* The pods that one pod set of a named charge has on a host.  Pods on a wide domain are charged to
 * nodes that they may not be on, so their holds are never in force. */
struct placed_pods {
    const void *part; /* Only its address is used. */
    atom_t namespace, workload;
    const struct pod_demand *pods;
    int32_t count;
};

/* A hold of a placed pod.  It is in force while the pod's charge is on the node. */
struct placed_hold {
    const struct device_hold *hold;
    bool in_force;
};

/* A node has this only while some vector is not empty. */
struct node_devices {
    VEC(struct device_site *) shared_sites; /* By key. */
    VEC(struct device_users) users;
    VEC(struct site_share) shares; /* What the node has added to the sites' pending pods. */
    VEC(struct placed_pods) placed;
    VEC(struct placed_hold) holds;
    struct device_index *index; /* Set while there are holds. */
};

void node_devices_destroy(struct node_devices *devices);

/* Adds 'count' pods, or subtracts a negative number. */
void node_devices_use(struct topo_node *node, enum node_use use, const struct pod_devices *devices,
                      int64_t count);

/* Says whose some of the charged pods are, or with 'present' false that they no longer are charged.
 * Call node_devices_use() next. */
void node_devices_place(struct topo_node *node, const struct placed_pods *placed, bool present);

/* Adds ('delta' 1) or removes (-1) a hold that names 'node'. */
void node_devices_hold(struct topo_node *node, struct device_index *index,
                       const struct device_hold *hold, int delta);

/* Makes 'site', which is shared, one of the node's or not. */
void node_devices_reach(struct topo_node *node, struct device_site *site, bool reaches);

/* Call this after the node's Node has changed. */
void node_devices_find_sites(struct topo_node *node, const struct device_index *index);

/* Call this after a change to the node's sites. */
void node_devices_update(struct topo_node *node);

/* Whether 'node' serves a request for 'resource' with 'devices', rather than by a device plugin. */
bool node_devices_replace(const struct topo_node *node, const struct pod_devices *devices,
                          atom_t resource);

/* The room of a shared site changes with the pods of other nodes, so counts that are cached by node
 * leave it out.  shared_devices.h makes up for that. */
enum site_choice {
    SITES_LOCAL,
    SITES_ALL,
};

/* For how many pods, up to 'limit', the devices of 'node' are enough.  'leader', which may be NULL,
 * is the devices of one more pod that goes there too. */
struct device_room node_devices_room(const struct topo_node *node, enum site_choice sites,
                                     const struct pod_devices *devices,
                                     const struct pod_devices *leader, int64_t limit,
                                     bool assume_empty);

/* Whether some pending pod cannot get its devices, whichever the others get. */
bool node_devices_are_overcommitted(const struct topo_node *node);

static inline bool
node_has_shared_sites(const struct topo_node *node)
{
    return node->devices && node->devices->shared_sites.n;
}
