/* topology.h: what the nodes have free, and where a workload's pods go.  Knows nothing of quota.
 *
 * Capacity is kept per real node and shared by all flavors.  Objects may be given in any order, and
 * may name things that do not exist yet; references are taken where they are kept. */
#pragma once

#include "usher/base/buf.h"
#include "usher/model/admission.h"
#include "usher/model/demand.h"
#include "usher/model/queues.h"
#include "usher/sched/inventory.h"

struct topo;

struct topo *topo_create(void);
void topo_destroy(struct topo *topo); /* After its bookings have ended. */

/* Each adds or replaces the object of that name, or with NULL removes it.  A new version that
 * changes nothing for placement costs next to nothing.  Flavors without a topology are ignored. */
void topo_set_node(struct topo *topo, atom_t name, const struct node *object);
void topo_set_flavor(struct topo *topo, atom_t name, const struct flavor *flavor);
void topo_set_topology(struct topo *topo, atom_t name, const struct topology *topology);

/* Counts one more ('delta' 1) or one fewer (-1) pod on a node that no booking accounts for. */
void topo_count_pod(struct topo *topo, atom_t name, const struct pod_usage *usage, int delta);

/* Gives a new 'topo' the nodes of 'original', and the pods counted on them.  Returns how many. */
size_t topo_copy_nodes(struct topo *topo, const struct topo *original);

/* Returns the name of a flavor in which something may fit that did not, and forgets that; or NULL
 * if there are no more.  Call it in a loop before each pass. */
atom_t topo_next_grown(struct topo *topo);

/* The room on nodes that one admission or claim takes. */
struct topo_charge;

/* Charges the placements of 'admission', whether or not they fit, with the requests of the pod sets
 * of the same name in 'demand'.  Returns NULL if it has none.  The next three accept NULL. */
struct topo_charge *topo_add_charge(struct topo *topo, const struct admission *admission,
                                    const struct demand *demand);

/* Ends a booking.  That counts as growth, unless it is lifted: so lift a trial before ending it. */
void topo_remove_charge(struct topo *topo, struct topo_charge *charge);

/* Take a booking off its nodes and put it back, for asking "what if".  They look nothing up, count
 * as no growth, and do nothing if the booking is in that state already. */
void topo_lift(struct topo *topo, struct topo_charge *charge);
void topo_restore(struct topo *topo, struct topo_charge *charge);

/* Whether a pod set asks for placement itself.  One that does not is placed all the same, as
 * unconstrained, if every flavor of its ClusterQueue has a topology: that is 'implied' below. */
bool topo_is_explicit(const struct topology_request *request);

/* Whether 'flavor', with a topology or without, can serve a pod set.  If not, appends why to
 * 'reason', unless that is NULL.  Looks at no node. */
bool topo_accepts(const struct topo *topo, const struct flavor *flavor,
                  const struct topology_request *request, bool implied, struct buf *reason);

struct topo_pod_set {
    const struct pod_demand *pods; /* Its 'count' is not read. */
    atom_t flavor;                 /* One with a topology; or NULL to leave this pod set out. */
    int32_t count;                 /* 0 leaves it out, too. */
};

/* A workload's pod sets, in the order of its spec. */
struct topo_request {
    struct topo_pod_set sets[MAX_POD_SETS];
    size_t n;
    bool assume_empty; /* As if there were no bookings; other pods stay. */
};

/* Whether all of 'request' fits at once.  If so, and 'placements' is not NULL, stores there a new
 * reference for each pod set, or NULL for one that is left out.  Charges nothing. */
bool topo_place(struct topo *topo, const struct topo_request *request,
                const struct placement **placements);

/* For a request that does not fit: appends why, and returns the index of the pod set to blame. */
size_t topo_explain(struct topo *topo, const struct topo_request *request, struct buf *reason);

/* Whether a booking holds a node of one of the flavors of 'request', through whichever flavor of
 * its own.  Evicting any other cannot make room.  False for NULL. */
bool topo_competes(struct topo *topo, const struct topo_charge *charge,
                   const struct topo_request *request);

struct topo_candidate {
    struct topo_charge *charge; /* Not lifted; may be NULL. */
    bool evicted;               /* It is leaving anyway, so taking it costs nothing. */
    bool ties;                  /* Only age or UID puts it after the one before. */
    bool preferred;             /* The answer. */
};

/* 'candidates' are in the order in which a victim search would take them.  If clearing one domain
 * makes room for 'request' with fewer victims than that order would, and none that is more
 * important, marks those victims 'preferred' and returns true: the search should take them first.
 * Otherwise returns false, and the order stands. */
bool topo_prefer_victims(struct topo *topo, const struct topo_request *request,
                         struct topo_candidate *candidates, size_t n_candidates);

/* Whether bookings and other pods together take more of some booked resource than the node with
 * this hostname label has.  A claim overlaps its victims, so lift claims first. */
bool topo_is_overcommitted(const struct topo *topo, atom_t hostname);

/* As sched_replace_nodes().  Returns NULL if 'booking' is NULL. */
struct node_failures;
const struct admission *topo_replace_nodes(struct topo *topo, const struct topo_charge *charge,
                                           const struct node_failures *failures);

/* See inventory_domains(). */
void topo_visit_domains(struct topo *topo, atom_t flavor, size_t level, inventory_domain_fn *visit,
                        void *aux);

/* Recounts each node's usage from the bookings and repairs it.  Returns how many figures were
 * wrong: 0, unless there is a bug. */
size_t topo_recount(struct topo *topo);
