/* topo_state.h: the state behind topology.h, which the files of this folder share. */
#pragma once

#include "charged_domain.h"
#include "domain_tree.h"
#include "sched/devices/device_index.h"
#include "topology.h"

struct topo {
    /* By (NULL, name). */
    struct table nodes;
    struct table topologies;
    struct table device_classes;
    struct table trees; /* One for each flavor that names a topology. */

    struct charged_domains domains;
    struct device_index devices;
    struct table holds; /* Each struct device_hold, by (NULL, its address). */
};

struct topo_charge {
    const struct admission *admission;
    const struct demand *demand;
    atom_t namespace, workload; /* Borrowed, or NULL: see topo_name_charge(). */
    bool lifted;
    size_t n_parts;
    struct charge_part parts[]; /* One for each domain of each placement. */
};

/* The first adds a node if there is none of that name. */
struct topo_node *topo_ensure_node(struct topo *topo, atom_t name);
void topo_forget_if_unused(struct topo *topo, struct topo_node *node);

/* The built tree of a flavor, or NULL if the flavor or its topology is missing. */
struct domain_tree *topo_tree(struct topo *topo, atom_t flavor);

/* The flavor with a topology that 'assignment' grants, or NULL.  A pod set that requests no
 * resource is granted no flavor, and uses that of its group. */
const struct flavor *topo_flavor_of(const struct topo *topo, const struct topo_charge *charge,
                                    const struct assignment *assignment);

/* These mark as grown each flavor that contains 'node', or a node of 'domain'. */
void topo_note_growth(struct topo *topo, const struct topo_node *node);
void topo_note_domain_growth(struct topo *topo, const struct charged_domain *domain);
