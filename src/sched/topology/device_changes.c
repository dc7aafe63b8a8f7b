/* device_changes.c: passes changes of slices and of held devices on to the nodes they concern. */
#include "node_devices.h"
#include "topo_state.h"

static void
note_change(struct topo *topo, struct topo_node *node)
{
    topo_node_note_change(node);
    packing_undo_around(topo, node);
    topo_note_growth(topo, node);
}

static void
change_local_site(struct topo *topo, struct device_site *site)
{
    struct topo_node *node = topo_ensure_node(topo, site->key);
    site->node = node;
    node->site = site->parts.n ? site : NULL;
    node_devices_update(node);
    note_change(topo, node);
    topo_forget_if_unused(topo, node);
}

static void
change_shared_site(struct topo *topo, struct device_site *site)
{
    if (site->parts.n && !site->nodes.n) {
        TABLE_FOR_EACH (struct topo_node, node, &topo->nodes) {
            node_devices_reach(node, site, node->object && device_site_reaches(site, node->object));
        }
    }
    for (size_t i = site->nodes.n; i-- > 0;) {
        struct topo_node *node = site->nodes.items[i];
        node_devices_reach(node, site, site->parts.n);
        node_devices_update(node);
        note_change(topo, node);
    }
}

static void
on_devices(void *topo, struct device_site *site)
{
    (site->shared ? change_shared_site : change_local_site)(topo, site);
}

void
topo_set_slice(struct topo *topo, atom_t name, const struct resource_slice *slice)
{
    device_index_set_slice(&topo->devices, name, slice, on_devices, topo);
}

/* No cached count depends on what is held of a shared site, so its nodes need not be visited. */
static void
on_held(void *topo_, struct device_site *site)
{
    struct topo *topo = topo_;
    if (!site->shared) {
        note_change(topo, site->node);
        return;
    }
    TABLE_FOR_EACH (struct domain_tree, tree, &topo->trees) {
        tree->grown = true;
    }
}

void
topo_count_hold(struct topo *topo, const struct device_hold *hold, int delta)
{
    if (delta > 0) {
        table_put(&topo->holds, NULL, hold, rc_ref(hold));
    }
    if (hold->workload) {
        struct topo_node *node = topo_ensure_node(topo, hold->node);
        node_devices_hold(node, &topo->devices, hold, delta);
        note_change(topo, node);
        topo_forget_if_unused(topo, node);
    } else {
        device_index_hold(&topo->devices, hold, delta, on_held, topo);
    }
    if (delta < 0) {
        rc_unref(table_remove(&topo->holds, NULL, hold));
    }
}

void
topo_release_devices(struct topo *topo)
{
    TABLE_FOR_EACH (const struct device_hold, hold, &topo->holds) {
        topo_count_hold(topo, hold, -1);
    }
}

void
topo_set_device_class(struct topo *topo, atom_t name, const struct device_class *class)
{
    rc_unref(class ? table_put(&topo->device_classes, NULL, name, rc_ref(class))
                   : table_remove(&topo->device_classes, NULL, name));
}

const struct device_class *
topo_device_class(const struct topo *topo, atom_t name)
{
    return table_find(&topo->device_classes, NULL, name);
}

size_t
topo_copy_devices(struct topo *topo, const struct topo *original)
{
    TABLE_FOR_EACH (const struct device_class, class, &original->device_classes) {
        topo_set_device_class(topo, class->meta.name, class);
    }
    TABLE_FOR_EACH (const struct indexed_slice, slice, &original->devices.slices) {
        topo_set_slice(topo, slice->object->meta.name, slice->object);
        indexed_slice_copy_matches(
            table_find(&topo->devices.slices, NULL, slice->object->meta.name), slice);
    }
    TABLE_FOR_EACH (const struct device_hold, hold, &original->holds) {
        topo_count_hold(topo, hold, 1);
    }
    return table_count(&topo->devices.slices) + table_count(&topo->holds);
}
