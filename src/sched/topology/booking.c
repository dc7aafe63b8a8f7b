/* booking.c: charges admissions and claims to nodes. */
#include "state.h"

const struct pod_demand *
topo_pods_of(const struct demand *demand, atom_t pod_set)
{
    VEC_FOR_EACH (pods, demand) {
        if (pods->name == pod_set) {
            return pods;
        }
    }
    return NULL;
}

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
    const struct pod_demand *pods = topo_pods_of(charge->demand, assignment->pod_set);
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
    const struct pod_demand *pods = topo_pods_of(charge->demand, assignment->pod_set);
    for (size_t i = 0; placement && pods && i < placement->n_domains; i++) {
        if (placement->counts[i] > 0) {
            struct site_part *part = &charge->parts[charge->n_parts++];
            *part = (struct site_part){.charge = charge,
                                       .assignment = assignment,
                                       .pods = pods,
                                       .count = placement->counts[i]};
            site_add_part(topo, part, i);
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
            site_charge_part(topo, &charge->parts[i], lifted ? -1 : 1);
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

static void
note_release(struct topo *topo, const struct site *site)
{
    if (site->placement) {
        topo_note_site_growth(topo, site);
        return;
    }
    VEC_FOR_EACH (machine, &site->machines) {
        topo_note_growth(topo, *machine);
    }
}

void
topo_remove_charge(struct topo *topo, struct topo_charge *charge)
{
    if (!charge) {
        return;
    }
    for (size_t i = 0; !charge->lifted && i < charge->n_parts; i++) {
        note_release(topo, charge->parts[i].site);
    }
    topo_lift(topo, charge);
    for (size_t i = 0; i < charge->n_parts; i++) {
        site_remove_part(topo, &charge->parts[i]);
    }
    rc_unref(charge->admission);
    rc_unref(charge->demand);
    free(charge);
}

static bool
holds_node_of(const struct topo_charge *charge, const struct domain_tree *tree)
{
    for (size_t i = 0; i < charge->n_parts; i++) {
        VEC_FOR_EACH (machine, &charge->parts[i].site->machines) {
            if (domain_tree_slot(tree, *machine) != NO_SLOT) {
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
        if (tree && holds_node_of(charge, tree)) {
            return true;
        }
    }
    return false;
}

bool
topo_is_overcommitted(const struct topo *topo, atom_t hostname)
{
    const struct machine *machine = site_find_host(topo, hostname);
    return machine && machine_is_overcommitted(machine);
}

/* What a machine was charged for one resource before a recount. */
struct figure {
    struct machine *machine;
    atom_t resource;
    total_t booked;
};

size_t
topo_recount(struct topo *topo)
{
    /* Everything is charged once more, and then the old figures are taken away. */
    VEC(struct figure) figures = {0};
    TABLE_FOR_EACH (struct machine, machine, &topo->machines) {
        VEC_FOR_EACH (stock, &machine->stocks) {
            VEC_PUSH(&figures,
                     (struct figure){machine, atom_ref(stock->resource), stock->used[USE_BOOKED]});
        }
    }
    site_recharge(topo);

    size_t n_wrong = 0;
    VEC_FOR_EACH (figure, &figures) {
        machine_charge(figure->machine, USE_BOOKED, figure->resource, -figure->booked);
        if (machine_booked(figure->machine, figure->resource) != figure->booked) {
            topo_note_growth(topo, figure->machine);
            n_wrong++;
        }
        atom_unref(figure->resource);
    }
    VEC_DESTROY(&figures);
    return n_wrong;
}
