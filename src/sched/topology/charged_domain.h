/* charged_domain.h: the domains that placements name, and the nodes that are charged for them.
 *
 * Pods that are placed on a hostname are charged to the node with that label, whenever it exists.
 * Pods that are placed on a wide domain, such as a rack, may bind to any of its nodes.  packing.c
 * chooses the nodes to charge for those. */
#pragma once

#include "node.h"
#include "usher/base/list.h"
#include "usher/base/table.h"
#include "usher/model/admission.h"
#include "usher/model/demand.h"

struct topo;

/* What packing.c has charged to one node of a wide domain. */
struct packed_amount {
    struct topo_node *node;
    atom_t resource;                   /* Borrowed from the node's 'resources'. */
    const struct pod_devices *devices; /* If not NULL, 'amount' counts pods with these instead. */
    int64_t amount;
};

/* A host or a wide domain.  It exists while it has a part or a node. */
struct charged_domain {
    atom_t key; /* The hostname, or a wide domain's labels as text. */
    VEC(struct topo_node *) nodes;
    struct list parts;

    /* For wide domains only. */
    const struct placement *placement; /* Its domain number 'index' gives the labels. */
    size_t index;
    VEC(struct packed_amount) packed;
    struct list unpacked; /* In charged_domains, while it waits to be packed. */
};

struct charged_domains {
    struct table hosts, wide; /* By (NULL, key). */
    struct list unpacked;
};

/* The pods that one pod set of a charge has in one domain. */
struct charge_part {
    struct list link;
    struct charged_domain *domain;
    const struct topo_charge *charge;
    const struct assignment *assignment;
    const struct pod_demand *pods;
    int32_t count;
};

bool placement_is_by_host(const struct placement *placement);

/* Returns a node with that hostname label, a usable one if possible; or NULL. */
const struct topo_node *charged_domains_find_host(const struct topo *topo, atom_t hostname);

/* These link 'part' to domain number 'index' of its placement, and unlink it.  Neither charges. */
void charge_part_add(struct topo *topo, struct charge_part *part, size_t index);
void charge_part_remove(struct topo *topo, struct charge_part *part);

/* Charges 'part' to its domain's nodes ('sign' 1), or releases it (-1). */
void charge_part_apply(struct topo *topo, const struct charge_part *part, int sign);

/* These add 'node' to the domains that its labels name, and remove it from all of its domains. */
void charged_domains_attach(struct topo *topo, struct topo_node *node);
void charged_domains_detach(struct topo *topo, struct topo_node *node);

/* For a recount: charges every node a second time with all that it should have been charged. */
void charged_domains_recharge(struct topo *topo);

/* Charges 'packed' to its node ('sign' 1), or releases it (-1). */
void packed_amount_apply(const struct packed_amount *packed, int sign);

/* These release what was packed for 'domain', or for each wide domain that 'node' is in. */
void packing_undo(struct topo *topo, struct charged_domain *domain);
void packing_undo_around(struct topo *topo, const struct topo_node *node);

/* Packs all domains whose packing was undone.  Call it before reading free capacity. */
void packing_update(struct topo *topo);
