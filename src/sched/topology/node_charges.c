/* node_charges.c: charges admissions and claims to the nodes of their placements. */
#include "node_devices.h"
#include "topo_state.h"

static const struct flavor *
granted_flavor(const struct topo *topo, const struct assignment *assignment)
{
    VEC_FOR_EACH (grant, &assignment->grants) {
        const struct domain_tree *tree = table_find(&topo->trees, NULL, grant->flavor);
        if (tree) {
            return tree->flavor;
        }
    }
    return NULL;
}

const struct flavor *
topo_flavor_of(const struct topo *topo, const struct topo_charge *charge,
               const struct assignment *assignment)
{
    const struct flavor *flavor = granted_flavor(topo, assignment);
    const struct pod_demand *pods = VEC_FIND(charge->demand, name, assignment->pod_set);
    if (flavor || !pods || !pods->topology->group) {
        return flavor;
    }
    VEC_FOR_EACH (other, charge->demand) {
        const struct assignment *partner = admission_find(charge->admission, other->name);
        if (other != pods && partner && other->topology->group == pods->topology->group) {
            return granted_flavor(topo, partner);
        }
    }
    return NULL;
}

static void
add_parts(struct topo *topo, struct topo_charge *charge, const struct assignment *assignment)
{
    const struct placement *placement = assignment->placement;
    const struct pod_demand *pods = VEC_FIND(charge->demand, name, assignment->pod_set);
    for (size_t i = 0; placement && pods && i < placement->n_domains; i++) {
        if (placement->counts[i] > 0) {
            struct charge_part *part = &charge->parts[charge->n_parts++];
            *part = (struct charge_part){.charge = charge,
                                         .assignment = assignment,
                                         .pods = pods,
                                         .count = placement->counts[i]};
            charge_part_add(topo, part, i);
        }
    }
}

struct topo_charge *
topo_add_charge(struct topo *topo, const struct admission *admission, const struct demand *demand)
{
    size_t n_domains = 0;
    VEC_FOR_EACH (assignment, &admission->assignments) {
        n_domains += assignment->placement ? assignment->placement->n_domains : 0;
    }
    if (!n_domains) {
        return NULL;
    }

    struct topo_charge *charge = xmalloc(sizeof *charge + n_domains * sizeof *charge->parts);
    *charge = (struct topo_charge){rc_ref(admission), rc_ref(demand), .lifted = true};
    VEC_FOR_EACH (assignment, &admission->assignments) {
        add_parts(topo, charge, assignment);
    }
    topo_restore(topo, charge);
    return charge;
}

static void
set_lifted(struct topo *topo, struct topo_charge *charge, bool lifted)
{
    if (charge && charge->lifted != lifted) {
        charge->lifted = lifted;
        for (size_t i = 0; i < charge->n_parts; i++) {
            charge_part_apply(topo, &charge->parts[i], lifted ? -1 : 1);
        }
    }
}

void
topo_lift(struct topo *topo, struct topo_charge *charge)
{
    set_lifted(topo, charge, true);
}

void
topo_restore(struct topo *topo, struct topo_charge *charge)
{
    set_lifted(topo, charge, false);
}

void
topo_name_charge(struct topo *topo, struct topo_charge *charge, atom_t namespace, atom_t name)
{
    bool has_devices = false;
    VEC_FOR_EACH (pods, charge->demand) {
        has_devices = has_devices || pods->devices;
    }
    if (has_devices) {
        topo_lift(topo, charge);
        charge->namespace = namespace;
        charge->workload = name;
        topo_restore(topo, charge);
    }
}

static void
note_release(struct topo *topo, const struct charged_domain *domain)
{
    if (domain->placement) {
        topo_note_domain_growth(topo, domain);
        return;
    }
    VEC_FOR_EACH (node, &domain->nodes) {
        topo_note_growth(topo, *node);
    }
}

void
topo_remove_charge(struct topo *topo, struct topo_charge *charge)
{
    if (!charge) {
        return;
    }
    for (size_t i = 0; !charge->lifted && i < charge->n_parts; i++) {
        note_release(topo, charge->parts[i].domain);
    }
    topo_lift(topo, charge);
    for (size_t i = 0; i < charge->n_parts; i++) {
        charge_part_remove(topo, &charge->parts[i]);
    }
    rc_unref(charge->admission);
    rc_unref(charge->demand);
    free(charge);
}

static bool
holds_node_of(const struct topo_charge *charge, const struct domain_tree *tree)
{
    for (size_t i = 0; i < charge->n_parts; i++) {
        VEC_FOR_EACH (node, &charge->parts[i].domain->nodes) {
            if (domain_tree_slot(tree, *node) != NO_SLOT) {
                return true;
            }
        }
    }
    return false;
}

static bool
may_hold_shared_devices(const struct topo_charge *charge)
{
    for (size_t i = 0; i < charge->n_parts; i++) {
        VEC_FOR_EACH (node, &charge->parts[i].domain->nodes) {
            if (charge->parts[i].pods->devices && node_has_shared_sites(*node)) {
                return true;
            }
        }
    }
    return false;
}

bool
topo_competes(struct topo *topo, const struct topo_charge *charge,
              const struct topo_request *request)
{
    for (size_t i = 0; charge && i < request->n; i++) {
        const struct topo_pod_set *set = &request->sets[i];
        const struct domain_tree *tree = set->count > 0 ? topo_tree(topo, set->flavor) : NULL;
        if (tree && (holds_node_of(charge, tree) ||
                     (set->pods->devices && may_hold_shared_devices(charge)))) {
            return true;
        }
    }
    return false;
}

bool
topo_is_overcommitted(const struct topo *topo, atom_t hostname)
{
    const struct topo_node *node = charged_domains_find_host(topo, hostname);
    return node && topo_node_is_overcommitted(node);
}

/* What a node was charged for one resource before a recount. */
struct old_usage {
    struct topo_node *node;
    atom_t resource;
    total_t charged;
};

/* Likewise, how many like pods with devices it was charged for. */
struct old_users {
    struct topo_node *node;
    const struct pod_devices *devices;
    int64_t charged;
};

typedef VEC(struct old_users) old_users_vec;

static void
list_users(const struct topo *topo, old_users_vec *before)
{
    TABLE_FOR_EACH (struct topo_node, node, &topo->nodes) {
        for (size_t i = 0; node->devices && i < node->devices->users.n; i++) {
            const struct device_users *users = &node->devices->users.items[i];
            VEC_PUSH(before,
                     (struct old_users){node, rc_ref(users->devices), users->counts[USE_CHARGED]});
        }
    }
}

/* Returns how many counts were wrong, and destroys 'before'. */
static size_t
subtract_users(struct topo *topo, old_users_vec *before)
{
    size_t n_wrong = 0;
    VEC_FOR_EACH (old, before) {
        const struct device_users *now =
            VEC_FIND(&old->node->devices->users, devices, old->devices);
        if (now->counts[USE_CHARGED] != 2 * old->charged) {
            topo_note_growth(topo, old->node);
            n_wrong++;
        }
        node_devices_use(old->node, USE_CHARGED, old->devices, -old->charged);
        rc_unref(old->devices);
    }
    VEC_DESTROY(before);
    return n_wrong;
}

size_t
topo_recount(struct topo *topo)
{
    /* Charge everything a second time, and subtract the old amounts.  What is left is the
     * recount. */
    VEC(struct old_usage) before = {0};
    TABLE_FOR_EACH (struct topo_node, node, &topo->nodes) {
        VEC_FOR_EACH (entry, &node->resources) {
            VEC_PUSH(&before,
                     (struct old_usage){node, atom_ref(entry->resource), entry->used[USE_CHARGED]});
        }
    }
    old_users_vec users = {0};
    list_users(topo, &users);
    charged_domains_recharge(topo);

    size_t n_wrong = subtract_users(topo, &users);
    VEC_FOR_EACH (old, &before) {
        topo_node_use(old->node, USE_CHARGED, old->resource, -old->charged);
        const struct node_resource *now = VEC_FIND(&old->node->resources, resource, old->resource);
        if ((now ? now->used[USE_CHARGED] : 0) != old->charged) {
            topo_note_growth(topo, old->node);
            n_wrong++;
        }
        atom_unref(old->resource);
    }
    VEC_DESTROY(&before);
    return n_wrong;
}
