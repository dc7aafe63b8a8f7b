/* topology.h: what the nodes have free, and where a workload's pods go.  Knows nothing of quota.
 *
 * Capacity is kept per node and shared by all flavors.  Objects may be given in any order, and may
 * name objects that do not exist yet.  A function takes its own reference to what it keeps. */
#pragma once

#include "usher/base/buf.h"
#include "usher/model/admission.h"
#include "usher/model/demand.h"
#include "usher/model/queues.h"
#include "usher/sched/inventory.h"
#include "usher/sched/wait_reason.h"

struct topo;

struct topo *topo_create(void);
void topo_destroy(struct topo *topo); /* Remove its charges first. */

/* Each adds or replaces the object of that name, or with NULL removes it.  An update that does not
 * affect placement is cheap.  Flavors without a topology are ignored. */
void topo_set_node(struct topo *topo, atom_t name, const struct node *object);
void topo_set_flavor(struct topo *topo, atom_t name, const struct flavor *flavor);
void topo_set_topology(struct topo *topo, atom_t name, const struct topology *topology);

/* Adds ('delta' 1) or removes (-1), on the node 'name', a pod that no charge covers. */
void topo_count_pod(struct topo *topo, atom_t name, const struct pod_usage *usage, int delta);

/* See usher/sched/devices.h. */
struct resource_slice;
struct device_class;
struct device_hold;
void topo_set_slice(struct topo *topo, atom_t name, const struct resource_slice *slice);
void topo_count_hold(struct topo *topo, const struct device_hold *hold, int delta);
void topo_set_device_class(struct topo *topo, atom_t name, const struct device_class *class);
const struct device_class *topo_device_class(const struct topo *topo, atom_t name);

/* Removes every hold. */
void topo_release_devices(struct topo *topo);

/* These copy to a new 'topo' the nodes of 'original' with their counted pods, and its slices,
 * classes and holds.  They return how many objects. */
size_t topo_copy_nodes(struct topo *topo, const struct topo *original);
size_t topo_copy_devices(struct topo *topo, const struct topo *original);

/* The Node of that name, or NULL. */
const struct node *topo_node_object(const struct topo *topo, atom_t name);

/* Adds the nodes of any flavor, with a topology or not, to 'capacity'. */
struct node_capacity;
void topo_add_capacity(const struct topo *topo, const struct flavor *flavor,
                       struct node_capacity *capacity);

/* Returns the name of a flavor whose room may have grown since it was last returned, or NULL if
 * there is none.  Call it in a loop before each pass. */
atom_t topo_next_grown(struct topo *topo);

/* The room on nodes that one admission or claim takes. */
struct topo_charge;

/* Charges the placements of 'admission', whether or not they fit, with the requests of the pod sets
 * of the same name in 'demand'.  Returns NULL if there are no placements. */
struct topo_charge *topo_add_charge(struct topo *topo, const struct admission *admission,
                                    const struct demand *demand);

/* Says whose a new 'charge' is, so that what that workload's pods hold counts in place
 * of what they could get.  The names must outlive the charge. */
void topo_name_charge(struct topo *topo, struct topo_charge *charge, atom_t namespace, atom_t name);

/* Accepts NULL.  The freed room counts as growth unless 'charge' is lifted, so lift a trial
 * first. */
void topo_remove_charge(struct topo *topo, struct topo_charge *charge);

/* These take 'charge' off its nodes and put it back, to ask "what if".  They are cheap, do not
 * count as growth, and do nothing if 'charge' is NULL or already in that state. */
void topo_lift(struct topo *topo, struct topo_charge *charge);
void topo_restore(struct topo *topo, struct topo_charge *charge);

/* Whether a pod set asks for placement.  If it does not, but every flavor of its ClusterQueue has a
 * topology, an unconstrained placement is 'implied'. */
bool topo_is_explicit(const struct topology_request *request);

/* Whether 'flavor', with a topology or without, can serve a pod set.  If not, appends why to
 * 'reason', unless that is NULL.  Looks at no node. */
bool topo_accepts(const struct topo *topo, const struct flavor *flavor,
                  const struct topology_request *request, bool implied, struct buf *reason);

struct topo_pod_set {
    const struct pod_demand *pods; /* Its 'count' is not read. */
    atom_t flavor;                 /* One with a topology; or NULL to leave this pod set out. */
    int32_t count;                 /* 0 leaves the pod set out, too. */
};

/* A workload's pod sets, in the order of its spec. */
struct topo_request {
    struct topo_pod_set sets[MAX_POD_SETS];
    size_t n;
    bool assume_empty; /* Ignore all charges, but not the pods of topo_count_pod(). */
};

/* Whether all of 'request' fits at once.  If so, and 'placements' is not NULL, stores there a new
 * reference for each pod set, or NULL for one that is left out.  Charges nothing. */
bool topo_place(struct topo *topo, const struct topo_request *request,
                const struct placement **placements);

/* Whether the slices of 'request' suit its flavors' topologies, so that some nodes could take it.
 */
bool topo_is_valid(struct topo *topo, const struct topo_request *request);

/* For a request that does not fit: appends why, and returns the index of the pod set to blame. */
size_t topo_explain(struct topo *topo, const struct topo_request *request,
                    struct wait_reason *reason);

/* Whether 'charge' uses a node of one of the flavors of 'request', even through another flavor, or
 * devices that nodes share.  If not, evicting its workload cannot make room.  False for NULL. */
bool topo_competes(struct topo *topo, const struct topo_charge *charge,
                   const struct topo_request *request);

struct topo_candidate {
    struct topo_charge *charge; /* Not lifted; may be NULL. */
    bool evicted;               /* Its workload is leaving anyway, so it costs nothing. */
    bool ties;                  /* Only age or UID sorts it after the previous candidate. */
    bool preferred;             /* Set by topo_prefer_victims(). */
};

/* 'candidates' are in the order in which a victim search would take them.  If clearing one domain
 * makes room for 'request' with fewer victims than that order would, and none that is more
 * important, marks those victims 'preferred' and returns true: the search should take them first.
 * Otherwise returns false, and the order stands. */
bool topo_prefer_victims(struct topo *topo, const struct topo_request *request,
                         struct topo_candidate *candidates, size_t n_candidates);

/* Whether charges and other pods together take more of some charged resource than the node with
 * this hostname label has.  A claim overlaps its victims, so lift claims first. */
bool topo_is_overcommitted(const struct topo *topo, atom_t hostname);

/* See sched_replace_nodes().  Returns NULL if 'charge' is NULL. */
struct node_failures;
const struct admission *topo_replace_nodes(struct topo *topo, const struct topo_charge *charge,
                                           const struct node_failures *failures);

/* See inventory_domains(). */
void topo_visit_domains(struct topo *topo, const struct resource_rules *rules, atom_t flavor,
                        size_t level, inventory_domain_fn *visit, void *aux);

/* Recounts each node's usage from the charges and repairs it.  Returns how many amounts were wrong:
 * 0, unless there is a bug. */
size_t topo_recount(struct topo *topo);
