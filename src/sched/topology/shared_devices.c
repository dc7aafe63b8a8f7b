#include "shared_devices.h"

#include "node_counts.h"

static struct device_room
measure(const struct gang *gang, const struct gang_member *member, uint32_t slot, int32_t count)
{
    const struct topo_node *node = gang->tree->slots.items[slot];
    return node_has_shared_sites(node) ? node_devices_room(node, SITES_ALL, member->pods->devices,
                                                           NULL, count, gang->assume_empty)
                                       : (struct device_room){.pods = count};
}

int32_t
shared_devices_room(const struct gang *gang, const struct gang_member *member, uint32_t slot,
                    int32_t count)
{
    return (int32_t) measure(gang, member, slot, count).pods;
}

static void
bind_on_trial(const struct gang *trial, struct gang_member *member, struct binding binding)
{
    VEC_PUSH(&member->bindings, binding);
    topo_node_use_pods(trial->tree->slots.items[binding.slot], USE_OTHER, member->pods,
                       binding.count);
}

static void
end_trial(struct gang *trial)
{
    gang_occupy(trial, -1);
    gang_destroy(trial);
}

static bool
bind_all(const struct gang *trial, struct gang_member *member, const struct gang_member *placed)
{
    VEC_FOR_EACH (binding, &placed->bindings) {
        if (shared_devices_room(trial, member, binding->slot, binding->count) < binding->count) {
            return false;
        }
        bind_on_trial(trial, member, *binding);
    }
    return true;
}

bool
shared_devices_serve(struct gang *gang)
{
    struct gang trial = gang_unplaced(gang);
    bool serve = bind_all(&trial, &trial.leader, &gang->leader) &&
                 bind_all(&trial, &trial.workers, &gang->workers);
    end_trial(&trial);
    return serve;
}

struct division {
    const struct gang *gang;
    int32_t *limits;
    struct device_room *shortage;
};

/* Binds as many pods of 'member' as are left, up to 'most', and returns their number. */
static int32_t
give(const struct division *division, const struct gang *trial, struct gang_member *member,
     uint32_t slot, int32_t most)
{
    struct device_room room = measure(trial, member, slot, most);
    if (room.pods < most) {
        *division->shortage = room;
    }
    if (room.pods) {
        bind_on_trial(trial, member, (struct binding){slot, (int32_t) room.pods});
    }
    return (int32_t) room.pods;
}

static int32_t
room_on(const struct gang *gang, const struct gang_member *member, uint32_t slot)
{
    if (gang->avoided && gang->avoided[slot]) {
        return 0;
    }
    int32_t room = node_counts_get(gang->tree, member->pods, gang->assume_empty)->pods[slot];
    return MIN(room, member->count);
}

/* Goes through the nodes in order, so that the devices go to nodes that are close together. */
static void
divide_domain(const struct division *division, struct range slots)
{
    struct gang trial = gang_unplaced(division->gang);
    bool needs_leader = trial.leader.pods;
    for (uint32_t slot = slots.begin; needs_leader && slot < slots.end; slot++) {
        needs_leader =
            !give(division, &trial, &trial.leader, slot, room_on(&trial, &trial.leader, slot));
    }

    /* A node gets no devices for a part of a slice, except once for the short last slice. */
    const struct gang_layer *layer = trial.n_layers ? &trial.layers[trial.n_layers - 1] : NULL;
    int32_t size = layer && layer->depth == trial.tree->node_depth ? layer->size : 1;
    int32_t short_slice = trial.workers.count % size;
    for (uint32_t slot = slots.begin; !needs_leader && slot < slots.end; slot++) {
        int32_t room = room_on(&trial, &trial.workers, slot);
        int32_t extra = room % size >= short_slice ? short_slice : 0;
        short_slice -= extra;
        division->limits[slot] =
            give(division, &trial, &trial.workers, slot, room - room % size + extra);
    }
    end_trial(&trial);
}

int32_t *
shared_devices_divide(const struct gang *gang, uint32_t scope, struct device_room *shortage)
{
    const struct domain_tree *tree = gang->tree;
    const struct domain *domains = tree->domains.items;
    struct division division = {gang, xcalloc(tree->slots.n + 1, sizeof(int32_t)), shortage};

    /* A gang that must be in one domain never has pods in two, so each may count on all devices. */
    uint32_t depth = MAX(domains[scope].depth, gang->mode == TOPOLOGY_REQUIRED ? gang->depth : 0);
    for (uint32_t slot = domains[scope].slots.begin; slot < domains[scope].slots.end;) {
        struct range slots = domains[domain_tree_ancestor(tree, slot, depth)].slots;
        divide_domain(&division, slots);
        slot = slots.end;
    }
    return division.limits;
}
