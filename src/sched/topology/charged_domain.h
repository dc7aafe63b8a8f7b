/* charged_domain.h: the domains that placements name, and the nodes that pay for them.
 *
 * Pods that are placed on a hostname are charged to the node with that label, whenever there is
 * one.  Pods that are placed on a wider domain, a pool, may bind to any of its nodes.  They are
 * packed onto those by a rule that looks only at what is there now, and again after each change. */
#pragma once

#include "node.h"
#include "usher/base/list.h"
#include "usher/base/table.h"
#include "usher/model/admission.h"
#include "usher/model/demand.h"

struct topo;

/* What packing has charged to one machine of a pool. */
struct packed_amount {
    struct topo_node *node;
    atom_t resource; /* Borrowed from the machine's stock. */
    int64_t amount;
};

/* It lives while it has a part or a machine. */
struct charged_domain {
    atom_t key; /* The hostname, or a pool's labels spelled out. */
    VEC(struct topo_node *) nodes;
    struct list parts;

    /* Pools only. */
    const struct placement *placement; /* Its labels are those of this placement's 'domain'. */
    size_t index;
    VEC(struct packed_amount) packed;
    struct list unpacked; /* In struct sites, while it is to be packed again. */
};

struct charged_domains {
    struct table hosts, wide; /* By (NULL, key). */
    struct list unpacked;
};

/* The pods of one pod set of a booking on one site. */
struct charge_part {
    struct list link;
    struct charged_domain *domain;
    const struct topo_charge *charge;
    const struct assignment *assignment;
    const struct pod_demand *pods;
    int32_t count;
};

bool placement_is_by_host(const struct placement *placement);

/* The machine with a hostname label, by preference a usable one; or NULL. */
const struct topo_node *charged_domains_find_host(const struct topo *topo, atom_t hostname);

/* Puts 'part' on the site of one domain of its assignment, or takes it off.  Neither charges. */
void charge_part_add(struct topo *topo, struct charge_part *part, size_t index);
void charge_part_remove(struct topo *topo, struct charge_part *part);

/* Charges a part ('sign' 1) or releases it (-1). */
void charge_part_apply(struct topo *topo, const struct charge_part *part, int sign);

/* Puts a machine on the sites that its node's labels name, or takes it off all of its sites. */
void charged_domains_attach(struct topo *topo, struct topo_node *node);
void charged_domains_detach(struct topo *topo, struct topo_node *node);

/* Charges once more all that the sites should have charged, for a recount. */
void charged_domains_recharge(struct topo *topo);

/* Takes back what a pool, or each pool of a machine, has charged, until pool_pack_all(). */
void packing_undo(struct topo *topo, struct charged_domain *domain);
void packing_undo_around(struct topo *topo, const struct topo_node *node);

/* Comes before anything reads free capacity. */
void packing_update(struct topo *topo);
