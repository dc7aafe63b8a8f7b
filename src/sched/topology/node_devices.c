#include "node_devices.h"

void
node_devices_destroy(struct node_devices *devices)
{
    if (devices) {
        VEC_FOR_EACH (users, &devices->users) {
            rc_unref(users->devices);
        }
        VEC_DESTROY(&devices->shared_sites);
        VEC_DESTROY(&devices->users);
        VEC_DESTROY(&devices->shares);
        VEC_DESTROY(&devices->placed);
        VEC_DESTROY(&devices->holds);
        free(devices);
    }
}

static struct node_devices *
ensure_devices(struct topo_node *node)
{
    if (!node->devices) {
        node->devices = xcalloc(1, sizeof *node->devices);
    }
    return node->devices;
}

static size_t
count_sites(const struct topo_node *node)
{
    return (node->site != NULL) + (node->devices ? node->devices->shared_sites.n : 0);
}

/* The node's own site comes first. */
static struct device_site *
site_at(const struct topo_node *node, size_t i)
{
    return node->site && !i ? node->site
                            : node->devices->shared_sites.items[i - (node->site != NULL)];
}

static bool
is_served_by_plugin(const struct topo_node *node, const struct device_need *need)
{
    const struct node_resource *entry =
        need->extended_resource ? VEC_FIND(&node->resources, resource, need->extended_resource)
                                : NULL;
    return entry && entry->allocatable;
}

bool
node_devices_replace(const struct topo_node *node, const struct pod_devices *devices,
                     atom_t resource)
{
    const struct device_need *need = VEC_FIND(&devices->needs, extended_resource, resource);
    return need && !is_served_by_plugin(node, need);
}

/* Which of a node's sites the needs of one pod use. */
struct site_plan {
    struct pending_pods *pods; /* By site.  Its counts are 0. */
    struct device_room room;   /* Of no pods if a need can rely on no site. */
    bool is_stranded;          /* Some need cannot get any device at all. */
};

static void
plan_refuse(struct site_plan *plan, const struct device_need *need, enum device_obstacle obstacle)
{
    if (plan->room.pods) {
        plan->room = (struct device_room){0, need, obstacle};
    }
}

/* Whether one site cannot answer for 'need', because the devices of the others count too. */
static bool
spans_sites(const struct site_plan *plan, const struct pod_devices *devices, size_t i, size_t home,
            size_t n_possible)
{
    const struct device_need *need = &devices->needs.items[i];
    for (size_t j = 0; j < i; j++) {
        if (device_needs_are_tied(need, &devices->needs.items[j]) &&
            !((plan->pods[home].relying >> j) & 1)) {
            return true;
        }
    }
    return n_possible > 1 && VEC_FIND(&need->options, count, ALL_DEVICES);
}

static void
plan_need(struct site_plan *plan, const struct topo_node *node, const struct pod_devices *devices,
          size_t i)
{
    const struct device_need *need = &devices->needs.items[i];
    size_t n_sites = count_sites(node), home = n_sites, n_possible = 0;
    enum device_obstacle obstacle = need->options.n ? DEVICES_TOO_FEW : DEVICES_NO_CLASS;
    for (size_t j = 0; j < n_sites; j++) {
        struct site_offer offer = site_offer_for(site_at(node, j), need);
        plan->pods[j].taking |= (need_bits) offer.possible << i;
        n_possible += offer.possible;
        home = offer.enough ? MIN(home, j) : home;
        obstacle = offer.obstacle ? offer.obstacle : obstacle;
        if (offer.obstacle == DEVICES_FAILING) {
            plan_refuse(plan, need, DEVICES_FAILING);
        }
    }
    plan->is_stranded = plan->is_stranded || !n_possible;
    if (home == n_sites) {
        plan_refuse(plan, need, obstacle);
    } else if (spans_sites(plan, devices, i, home, n_possible) ||
               (need->constraint && need->constraint->unknown)) {
        plan_refuse(plan, need, DEVICES_UNSUPPORTED);
    } else {
        plan->pods[home].relying |= (need_bits) 1 << i;
    }
}

/* The caller frees 'pods'. */
static struct site_plan
plan_sites(const struct topo_node *node, const struct pod_devices *devices, int64_t limit)
{
    size_t n_sites = count_sites(node);
    struct site_plan plan = {xcalloc(n_sites + 1, sizeof *plan.pods), {.pods = limit}, false};
    for (size_t i = 0; i < n_sites; i++) {
        plan.pods[i].devices = devices;
    }
    for (size_t i = 0; i < devices->needs.n; i++) {
        if (i >= MAX_POD_NEEDS) {
            plan_refuse(&plan, &devices->needs.items[i], DEVICES_UNSUPPORTED);
        } else if (!is_served_by_plugin(node, &devices->needs.items[i])) {
            plan_need(&plan, node, devices, i);
        }
    }
    return plan;
}

static bool
is_hold_of(const struct device_hold *hold, const struct placed_pods *placed)
{
    return hold->workload == placed->workload && hold->namespace == placed->namespace &&
           hold->pod_set == placed->pods->name;
}

static bool
is_placed(const struct node_devices *devices, const struct device_hold *hold)
{
    VEC_FOR_EACH (placed, &devices->placed) {
        if (is_hold_of(hold, placed)) {
            return true;
        }
    }
    return false;
}

/* A held device may consume counters that the devices of other nodes consume too. */
static void
note_other_node(void *holder, struct device_site *site)
{
    if (site->node && site->node != holder) {
        topo_node_note_change(site->node);
    }
}

static void
set_in_force(struct topo_node *node, struct placed_hold *placed, bool in_force)
{
    if (placed->in_force != in_force) {
        placed->in_force = in_force;
        device_index_hold(node->devices->index, placed->hold, in_force ? 1 : -1, note_other_node,
                          node);
    }
}

/* kube-scheduler makes one claim for all of a pod's extended resources. */
static size_t
count_claims(const struct topo_node *node, const struct pod_demand *pods)
{
    VEC_FOR_EACH (need, &pods->devices->needs) {
        if (need->extended_resource && !is_served_by_plugin(node, need)) {
            return pods->spec->claims.n + 1;
        }
    }
    return pods->spec->claims.n;
}

/* How many of 'placed' hold the devices of all their claims. */
static int64_t
count_served(const struct topo_node *node, const struct placed_pods *placed)
{
    size_t n_claims = count_claims(node, placed->pods);
    int64_t n_served = 0;
    VEC_FOR_EACH (each, &node->devices->holds) {
        if (is_hold_of(each->hold, placed)) {
            size_t n = 1;
            for (const struct placed_hold *other = node->devices->holds.items; other < each;
                 other++) {
                n += other->hold->pod == each->hold->pod && is_hold_of(other->hold, placed);
            }
            n_served += n == n_claims;
        }
    }
    return MIN(n_served, placed->count);
}

static int64_t
count_pending(const struct topo_node *node, const struct device_users *users)
{
    int64_t n = users->counts[USE_CHARGED];
    VEC_FOR_EACH (placed, &node->devices->placed) {
        n -= placed->pods->devices == users->devices ? count_served(node, placed) : 0;
    }
    return MAX(n, 0);
}

static void
share_out(struct topo_node *node, const struct device_users *users)
{
    int64_t n_other = MAX(users->counts[USE_OTHER], 0), n_charged = count_pending(node, users);
    if (!n_other && !n_charged) {
        return;
    }
    struct site_plan plan = plan_sites(node, users->devices, 1);
    for (size_t i = 0; i < count_sites(node); i++) {
        struct site_share share = {site_at(node, i), plan.pods[i]};
        if (share.pods.taking) {
            share.pods.counts[false] = n_other;
            share.pods.counts[true] = n_charged;
            device_site_count(share.site, &share.pods, 1);
            VEC_PUSH(&node->devices->shares, share);
        }
    }
    free(plan.pods);
}

void
node_devices_update(struct topo_node *node)
{
    struct node_devices *devices = node->devices;
    if (!devices) {
        return;
    }
    VEC_FOR_EACH (share, &devices->shares) {
        device_site_count(share->site, &share->pods, -1);
    }
    VEC_DESTROY(&devices->shares);
    VEC_FOR_EACH (placed, &devices->holds) {
        set_in_force(node, placed, is_placed(devices, placed->hold));
    }
    for (size_t i = devices->users.n; i-- > 0;) {
        const struct device_users *users = &devices->users.items[i];
        if (users->counts[USE_OTHER] || users->counts[USE_CHARGED]) {
            share_out(node, users);
        } else {
            rc_unref(users->devices);
            VEC_REMOVE(&devices->users, i);
        }
    }
    if (!devices->shared_sites.n && !devices->users.n && !devices->holds.n) {
        node_devices_destroy(devices);
        node->devices = NULL;
    }
}

void
node_devices_use(struct topo_node *node, enum node_use use, const struct pod_devices *devices,
                 int64_t count)
{
    struct node_devices *all = ensure_devices(node);
    struct device_users *users = VEC_FIND(&all->users, devices, devices);
    if (!users) {
        VEC_PUSH(&all->users, (struct device_users){.devices = rc_ref(devices)});
        users = &all->users.items[all->users.n - 1];
    }
    users->counts[use] += count;
    node_devices_update(node);
    topo_node_note_change(node);
}

void
node_devices_place(struct topo_node *node, const struct placed_pods *placed, bool present)
{
    struct node_devices *devices = ensure_devices(node);
    struct placed_pods *known = VEC_FIND(&devices->placed, part, placed->part);
    if (present && !known) {
        VEC_PUSH(&devices->placed, *placed);
    } else if (!present && known) {
        *known = devices->placed.items[--devices->placed.n];
    }
}

void
node_devices_hold(struct topo_node *node, struct device_index *index,
                  const struct device_hold *hold, int delta)
{
    struct node_devices *devices = ensure_devices(node);
    devices->index = index;
    if (delta > 0) {
        VEC_PUSH(&devices->holds, (struct placed_hold){hold, false});
    } else {
        struct placed_hold *placed = VEC_FIND(&devices->holds, hold, hold);
        set_in_force(node, placed, false);
        *placed = devices->holds.items[--devices->holds.n];
    }
    node_devices_update(node);
    topo_node_note_change(node);
}

void
node_devices_reach(struct topo_node *node, struct device_site *site, bool reaches)
{
    if (reaches == (node->devices && VEC_CONTAINS(&node->devices->shared_sites, site))) {
        return;
    }
    __typeof__(node->devices->shared_sites) *sites = &ensure_devices(node)->shared_sites;
    size_t i = 0;
    while (i < sites->n && strcmp(sites->items[i]->key, site->key) < 0) {
        i++;
    }
    if (reaches) {
        VEC_INSERT(sites, i, site);
        VEC_PUSH(&site->nodes, node);
    } else {
        VEC_REMOVE(sites, i);
        size_t last = site->nodes.n - 1;
        size_t at = site->nodes.items[last] == node ? last : VEC_INDEX(&site->nodes, node);
        site->nodes.items[at] = site->nodes.items[last];
        site->nodes.n--;
    }
}

void
node_devices_find_sites(struct topo_node *node, const struct device_index *index)
{
    TABLE_FOR_EACH (struct device_site, site, &index->shared) {
        node_devices_reach(node, site, node->object && device_site_reaches(site, node->object));
    }
    node_devices_update(node);
}

/* Adds ('sign' 1) or removes (-1) one pod of 'plan'. */
static void
count_one(const struct topo_node *node, const struct site_plan *plan, int sign)
{
    for (size_t i = 0; i < count_sites(node); i++) {
        struct pending_pods pod = plan->pods[i];
        pod.counts[false] = 1;
        device_site_count(site_at(node, i), &pod, sign);
    }
}

struct device_room
node_devices_room(const struct topo_node *node, enum site_choice sites,
                  const struct pod_devices *devices, const struct pod_devices *leader,
                  int64_t limit, bool assume_empty)
{
    if (!devices || !limit) {
        return (struct device_room){.pods = limit};
    }
    if (leader) {
        struct site_plan plan = plan_sites(node, leader, 1);
        count_one(node, &plan, 1);
        struct device_room room =
            node_devices_room(node, sites, devices, NULL, limit, assume_empty);
        count_one(node, &plan, -1);
        free(plan.pods);
        return room;
    }
    struct site_plan plan = plan_sites(node, devices, limit);
    for (size_t i = 0; plan.room.pods && i < count_sites(node); i++) {
        const struct device_site *site = site_at(node, i);
        if (plan.pods[i].taking && (sites == SITES_ALL || !site->shared)) {
            site_room_limit(site, &plan.pods[i], assume_empty ? COUNT_OTHER_PODS : COUNT_ALL_PODS,
                            &plan.room);
        }
    }
    free(plan.pods);
    return plan.room;
}

bool
node_devices_are_overcommitted(const struct topo_node *node)
{
    if (!node->devices) {
        return false;
    }
    bool overcommitted = false;
    VEC_FOR_EACH (users, &node->devices->users) {
        if (count_pending(node, users)) {
            struct site_plan plan = plan_sites(node, users->devices, 1);
            overcommitted = overcommitted || plan.is_stranded;
            free(plan.pods);
        }
    }
    VEC_FOR_EACH (share, &node->devices->shares) {
        overcommitted =
            overcommitted || (share->pods.relying && site_is_overcommitted(share->site));
    }
    return overcommitted;
}
