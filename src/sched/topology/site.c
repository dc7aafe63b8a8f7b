#include "site.h"

#include "state.h"
#include "usher/model/names.h"

bool
placement_is_by_host(const struct placement *placement)
{
    return placement->levels.n &&
           str_equal(placement->levels.items[placement->levels.n - 1], LABEL_HOSTNAME);
}

static struct site *
site_create(struct table *table, atom_t key)
{
    struct site *site = xcalloc(1, sizeof *site);
    site->key = atom_ref(key);
    list_init(&site->parts);
    table_put(table, NULL, key, site);
    return site;
}

static void
destroy_if_unused(struct topo *topo, struct site *site)
{
    if (site->machines.n || !list_is_empty(&site->parts)) {
        return;
    }
    table_remove(site->placement ? &topo->sites.pools : &topo->sites.hosts, NULL, site->key);
    list_remove(&site->unpacked);
    VEC_DESTROY(&site->machines);
    VEC_DESTROY(&site->shares);
    rc_unref(site->placement);
    atom_unref(site->key);
    free(site);
}

static struct site *
ensure_host(struct topo *topo, atom_t hostname)
{
    struct site *site = table_find(&topo->sites.hosts, NULL, hostname);
    return site ? site : site_create(&topo->sites.hosts, hostname);
}

const struct machine *
site_find_host(const struct topo *topo, atom_t hostname)
{
    const struct site *host = table_find(&topo->sites.hosts, NULL, hostname);
    const struct machine *found = NULL;
    for (size_t i = 0; host && i < host->machines.n && !(found && machine_is_usable(found)); i++) {
        found = host->machines.items[i];
    }
    return found;
}

static void
join(struct site *site, struct machine *machine)
{
    VEC_PUSH(&site->machines, machine);
    VEC_PUSH(&machine->sites, site);
}

static bool
pool_has(const struct site *pool, const struct node *node)
{
    const atom_span *levels = &pool->placement->levels;
    const atom_t *values = &pool->placement->values[pool->domain * levels->n];
    bool has = node != NULL;
    for (size_t i = 0; has && i < levels->n; i++) {
        has = str_equal(labels_get(&node->labels, levels->items[i]), str_or(values[i], ""));
    }
    return has;
}

static struct site *
ensure_pool(struct topo *topo, const struct placement *placement, size_t domain)
{
    struct buf text = {0};
    for (size_t i = 0; i < placement->levels.n; i++) {
        buf_printf(&text, "%s=%s,", str_or(placement->levels.items[i], ""),
                   str_or(placement->values[domain * placement->levels.n + i], ""));
    }
    atom_t key = atom_new(buf_string(&text));
    buf_destroy(&text);

    struct site *pool = table_find(&topo->sites.pools, NULL, key);
    if (!pool) {
        pool = site_create(&topo->sites.pools, key);
        pool->placement = rc_ref(placement);
        pool->domain = domain;
        TABLE_FOR_EACH (struct machine, machine, &topo->machines) {
            if (pool_has(pool, machine->node)) {
                join(pool, machine);
            }
        }
    }
    atom_unref(key);
    return pool;
}

void
site_add_part(struct topo *topo, struct site_part *part, size_t domain)
{
    const struct placement *placement = part->assignment->placement;
    part->site = placement_is_by_host(placement)
                     ? ensure_host(topo, placement->values[(domain + 1) * placement->levels.n - 1])
                     : ensure_pool(topo, placement, domain);
    list_append(&part->site->parts, &part->link);
}

void
site_remove_part(struct topo *topo, struct site_part *part)
{
    list_remove(&part->link);
    destroy_if_unused(topo, part->site);
}

void
site_charge_part(struct topo *topo, const struct site_part *part, int sign)
{
    if (part->site->placement) {
        pool_unpack(topo, part->site);
        return;
    }
    VEC_FOR_EACH (machine, &part->site->machines) {
        machine_charge_pods(*machine, USE_BOOKED, &part->pods->node, (int64_t) sign * part->count);
        pool_unpack_around(topo, *machine);
    }
}

static void
charge_host_parts(const struct site *host, struct machine *machine, int64_t sign)
{
    LIST_FOR_EACH (link, &host->parts) {
        const struct site_part *part = CONTAINER_OF(link, struct site_part, link);
        if (!part->charge->lifted) {
            machine_charge_pods(machine, USE_BOOKED, &part->pods->node, sign * part->count);
        }
    }
}

void
site_attach(struct topo *topo, struct machine *machine)
{
    atom_t hostname = labels_get(&machine->node->labels, LABEL_HOSTNAME);
    if (hostname) {
        struct site *host = ensure_host(topo, hostname);
        join(host, machine);
        charge_host_parts(host, machine, 1);
    }
    TABLE_FOR_EACH (struct site, pool, &topo->sites.pools) {
        if (pool_has(pool, machine->node)) {
            join(pool, machine);
        }
    }
    pool_unpack_around(topo, machine);
}

void
site_detach(struct topo *topo, struct machine *machine)
{
    pool_unpack_around(topo, machine);
    VEC_FOR_EACH (each, &machine->sites) {
        struct site *site = *each;
        if (!site->placement) {
            charge_host_parts(site, machine, -1);
        }
        size_t i = 0;
        while (site->machines.items[i] != machine) {
            i++;
        }
        site->machines.items[i] = site->machines.items[--site->machines.n];
        destroy_if_unused(topo, site);
    }
    machine->sites.n = 0;
}

void
site_recharge(struct topo *topo)
{
    TABLE_FOR_EACH (struct site, host, &topo->sites.hosts) {
        VEC_FOR_EACH (machine, &host->machines) {
            charge_host_parts(host, *machine, 1);
        }
    }
    TABLE_FOR_EACH (struct site, pool, &topo->sites.pools) {
        VEC_FOR_EACH (share, &pool->shares) {
            machine_charge(share->machine, USE_BOOKED, share->resource, share->amount);
        }
    }
}
