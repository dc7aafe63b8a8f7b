/* site.h: the domains that placements name, and the nodes that pay for them.
 *
 * Pods that are placed on a hostname are charged to the node with that label, whenever there is
 * one.  Pods that are placed on a wider domain, a pool, may bind to any of its nodes.  They are
 * packed onto those by a rule that looks only at what is there now, and again after each change. */
#pragma once

#include "machine.h"
#include "usher/base/list.h"
#include "usher/base/table.h"
#include "usher/model/admission.h"
#include "usher/model/demand.h"

struct topo;

/* What packing has charged to one machine of a pool. */
struct site_share {
    struct machine *machine;
    atom_t resource; /* Borrowed from the machine's stock. */
    int64_t amount;
};

/* It lives while it has a part or a machine. */
struct site {
    atom_t key; /* The hostname, or a pool's labels spelled out. */
    VEC(struct machine *) machines;
    struct list parts;

    /* Pools only. */
    const struct placement *placement; /* Its labels are those of this placement's 'domain'. */
    size_t domain;
    VEC(struct site_share) shares;
    struct list unpacked; /* In struct sites, while it is to be packed again. */
};

struct sites {
    struct table hosts, pools; /* By (NULL, key). */
    struct list unpacked;
};

/* The pods of one pod set of a booking on one site. */
struct site_part {
    struct list link;
    struct site *site;
    const struct topo_charge *charge;
    const struct assignment *assignment;
    const struct pod_demand *pods;
    int32_t count;
};

bool placement_is_by_host(const struct placement *placement);

/* The machine with a hostname label, by preference a usable one; or NULL. */
const struct machine *site_find_host(const struct topo *topo, atom_t hostname);

/* Puts 'part' on the site of one domain of its assignment, or takes it off.  Neither charges. */
void site_add_part(struct topo *topo, struct site_part *part, size_t domain);
void site_remove_part(struct topo *topo, struct site_part *part);

/* Charges a part ('sign' 1) or releases it (-1). */
void site_charge_part(struct topo *topo, const struct site_part *part, int sign);

/* Puts a machine on the sites that its node's labels name, or takes it off all of its sites. */
void site_attach(struct topo *topo, struct machine *machine);
void site_detach(struct topo *topo, struct machine *machine);

/* Charges once more all that the sites should have charged, for a recount. */
void site_recharge(struct topo *topo);

/* Takes back what a pool, or each pool of a machine, has charged, until pool_pack_all(). */
void pool_unpack(struct topo *topo, struct site *pool);
void pool_unpack_around(struct topo *topo, const struct machine *machine);

/* Comes before anything reads free capacity. */
void pool_pack_all(struct topo *topo);
