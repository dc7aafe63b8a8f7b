/* topo_state.h: what the files of this directory share. */
#pragma once

#include "charged_domain.h"
#include "domain_tree.h"
#include "topology.h"

struct topo {
    /* By (NULL, name). */
    struct table nodes;
    struct table topologies;
    struct table trees; /* One for each flavor that names a topology. */

    struct charged_domains domains;
};

struct topo_charge {
    const struct admission *admission;
    const struct demand *demand;
    bool lifted;
    size_t n_parts;
    struct charge_part parts[]; /* One for each domain of each placement. */
};

/* The built tree of a flavor, or NULL if the flavor or its topology is missing. */
struct domain_tree *topo_tree(struct topo *topo, atom_t flavor);

/* The flavor with a topology that a pod set was given, or NULL.  One that requests nothing has
 * its group's. */
const struct flavor *topo_flavor_of(const struct topo *topo, const struct topo_charge *charge,
                                    const struct assignment *assignment);

/* The pod set of that name, or NULL. */
const struct pod_demand *topo_pods_of(const struct demand *demand, atom_t pod_set);

/* Notes that more may fit on a machine, or on those of a site, in each flavor that has one. */
void topo_note_growth(struct topo *topo, const struct topo_node *node);
void topo_note_domain_growth(struct topo *topo, const struct charged_domain *domain);
