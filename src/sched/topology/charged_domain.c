#include "charged_domain.h"

#include "node_devices.h"
#include "topo_state.h"
#include "usher/model/names.h"

bool
placement_is_by_host(const struct placement *placement)
{
    return placement->levels.n &&
           str_equal(placement->levels.items[placement->levels.n - 1], LABEL_HOSTNAME);
}

static struct charged_domain *
domain_create(struct table *table, atom_t key)
{
    struct charged_domain *domain = xcalloc(1, sizeof *domain);
    domain->key = atom_ref(key);
    list_init(&domain->parts);
    table_put(table, NULL, key, domain);
    return domain;
}

static void
destroy_if_unused(struct topo *topo, struct charged_domain *domain)
{
    if (domain->nodes.n || !list_is_empty(&domain->parts)) {
        return;
    }
    table_remove(domain->placement ? &topo->domains.wide : &topo->domains.hosts, NULL, domain->key);
    list_remove(&domain->unpacked);
    VEC_DESTROY(&domain->nodes);
    VEC_DESTROY(&domain->packed);
    rc_unref(domain->placement);
    atom_unref(domain->key);
    free(domain);
}

static struct charged_domain *
ensure_host(struct topo *topo, atom_t hostname)
{
    struct charged_domain *domain = table_find(&topo->domains.hosts, NULL, hostname);
    return domain ? domain : domain_create(&topo->domains.hosts, hostname);
}

const struct topo_node *
charged_domains_find_host(const struct topo *topo, atom_t hostname)
{
    const struct charged_domain *host = table_find(&topo->domains.hosts, NULL, hostname);
    const struct topo_node *found = NULL;
    for (size_t i = 0; host && i < host->nodes.n && !(found && topo_node_is_usable(found)); i++) {
        found = host->nodes.items[i];
    }
    return found;
}

static void
join(struct charged_domain *domain, struct topo_node *node)
{
    VEC_PUSH(&domain->nodes, node);
    VEC_PUSH(&node->domains, domain);
}

static bool
domain_has(const struct charged_domain *domain, const struct node *object)
{
    const atom_span *levels = &domain->placement->levels;
    const atom_t *values = &domain->placement->values[domain->index * levels->n];
    bool has = object != NULL;
    for (size_t i = 0; has && i < levels->n; i++) {
        has = str_equal(labels_get(&object->labels, levels->items[i]), str_or(values[i], ""));
    }
    return has;
}

static struct charged_domain *
ensure_wide(struct topo *topo, const struct placement *placement, size_t index)
{
    struct buf text = {0};
    for (size_t i = 0; i < placement->levels.n; i++) {
        buf_printf(&text, "%s=%s,", str_or(placement->levels.items[i], ""),
                   str_or(placement->values[index * placement->levels.n + i], ""));
    }
    atom_t key = atom_new(buf_string(&text));
    buf_destroy(&text);

    struct charged_domain *domain = table_find(&topo->domains.wide, NULL, key);
    if (!domain) {
        domain = domain_create(&topo->domains.wide, key);
        domain->placement = rc_ref(placement);
        domain->index = index;
        TABLE_FOR_EACH (struct topo_node, node, &topo->nodes) {
            if (domain_has(domain, node->object)) {
                join(domain, node);
            }
        }
    }
    atom_unref(key);
    return domain;
}

void
charge_part_add(struct topo *topo, struct charge_part *part, size_t index)
{
    const struct placement *placement = part->assignment->placement;
    part->domain = placement_is_by_host(placement)
                       ? ensure_host(topo, placement->values[(index + 1) * placement->levels.n - 1])
                       : ensure_wide(topo, placement, index);
    list_append(&part->domain->parts, &part->link);
}

void
charge_part_remove(struct topo *topo, struct charge_part *part)
{
    list_remove(&part->link);
    destroy_if_unused(topo, part->domain);
}

static void
charge_host(struct topo_node *node, const struct charge_part *part, int64_t sign)
{
    const struct topo_charge *charge = part->charge;
    if (part->pods->devices && charge->workload) {
        struct placed_pods placed = {part, charge->namespace, charge->workload, part->pods,
                                     part->count};
        node_devices_place(node, &placed, sign > 0);
    }
    topo_node_use_pods(node, USE_CHARGED, part->pods, sign * part->count);
}

void
charge_part_apply(struct topo *topo, const struct charge_part *part, int sign)
{
    if (part->domain->placement) {
        packing_undo(topo, part->domain);
        return;
    }
    VEC_FOR_EACH (node, &part->domain->nodes) {
        charge_host(*node, part, sign);
        packing_undo_around(topo, *node);
    }
}

static void
charge_host_parts(const struct charged_domain *host, struct topo_node *node, int64_t sign)
{
    LIST_FOR_EACH_ITEM (const struct charge_part, part, link, &host->parts) {
        if (!part->charge->lifted) {
            charge_host(node, part, sign);
        }
    }
}

void
charged_domains_attach(struct topo *topo, struct topo_node *node)
{
    atom_t hostname = labels_get(&node->object->labels, LABEL_HOSTNAME);
    if (hostname) {
        struct charged_domain *host = ensure_host(topo, hostname);
        join(host, node);
        charge_host_parts(host, node, 1);
    }
    TABLE_FOR_EACH (struct charged_domain, domain, &topo->domains.wide) {
        if (domain_has(domain, node->object)) {
            join(domain, node);
        }
    }
    packing_undo_around(topo, node);
}

void
charged_domains_detach(struct topo *topo, struct topo_node *node)
{
    packing_undo_around(topo, node);
    VEC_FOR_EACH (each, &node->domains) {
        struct charged_domain *domain = *each;
        if (!domain->placement) {
            charge_host_parts(domain, node, -1);
        }
        size_t i = VEC_INDEX(&domain->nodes, node);
        domain->nodes.items[i] = domain->nodes.items[--domain->nodes.n];
        destroy_if_unused(topo, domain);
    }
    node->domains.n = 0;
}

void
charged_domains_recharge(struct topo *topo)
{
    TABLE_FOR_EACH (struct charged_domain, host, &topo->domains.hosts) {
        VEC_FOR_EACH (node, &host->nodes) {
            charge_host_parts(host, *node, 1);
        }
    }
    TABLE_FOR_EACH (struct charged_domain, domain, &topo->domains.wide) {
        VEC_FOR_EACH (packed, &domain->packed) {
            packed_amount_apply(packed, 1);
        }
    }
}
