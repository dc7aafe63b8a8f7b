#include "device_index.h"

#include "usher/model/intern.h"

#define MAX_CACHED_MATCHES 16

/* A list of results, the latest first.  Interned, since like nodes have the same. */
struct cached_match {
    struct slice_match match;
    const struct device_filter *filter;
    const struct cached_match *earlier;
    size_t n_earlier;
};

struct held_device {
    atom_t name;
    int32_t n_holders[2];
};

typedef VEC(struct device_site *) site_vec;

static struct device_pool *
ensure_pool(struct device_index *index, atom_t driver, atom_t name)
{
    struct device_pool *pool = table_find(&index->pools, driver, name);
    if (!pool) {
        pool = xmalloc(sizeof *pool);
        *pool = (struct device_pool){atom_ref(driver), .name = atom_ref(name)};
        list_init(&pool->slices);
        table_put(&index->pools, driver, name, pool);
    }
    return pool;
}

static void
pool_destroy(struct device_pool *pool)
{
    atom_unref(pool->driver);
    atom_unref(pool->name);
    free(pool);
}

static void
forget_pool_if_unused(struct device_index *index, struct device_pool *pool)
{
    if (!pool->n_slices && !pool->n_held) {
        table_remove(&index->pools, pool->driver, pool->name);
        pool_destroy(pool);
    }
}

static void
slice_destroy(struct indexed_slice *slice)
{
    rc_unref(slice->matches);
    rc_unref(slice->object);
    free(slice);
}

static void
site_destroy(struct device_site *site)
{
    VEC_DESTROY(&site->parts);
    VEC_DESTROY(&site->pending);
    VEC_DESTROY(&site->nodes);
    atom_unref(site->key);
    free(site);
}

static void
held_device_destroy(struct held_device *held)
{
    atom_unref(held->name);
    free(held);
}

void
device_index_destroy(struct device_index *index)
{
    TABLE_DESTROY_WITH(&index->local, site_destroy);
    TABLE_DESTROY_WITH(&index->shared, site_destroy);
    TABLE_DESTROY_WITH(&index->held, held_device_destroy);
    TABLE_DESTROY_WITH(&index->slices, slice_destroy);
    TABLE_DESTROY_WITH(&index->pools, pool_destroy);
}

static void
spell_requirements(struct buf *text, const requirement_span *requirements)
{
    VEC_FOR_EACH (requirement, requirements) {
        buf_printf(text, "%s %d", str_or(requirement->key, ""), (int) requirement->op);
        VEC_FOR_EACH (value, &requirement->values) {
            buf_printf(text, " %s", str_or(*value, ""));
        }
        buf_add_string(text, ",");
    }
    buf_add_string(text, ";");
}

/* Returns a new reference. */
static atom_t
key_of(const struct device_reach *reach)
{
    if (reach->node) {
        return atom_ref(reach->node);
    }
    struct buf text = {0};
    VEC_FOR_EACH (term, &reach->terms) {
        spell_requirements(&text, &term->labels);
        spell_requirements(&text, &term->fields);
    }
    atom_t key = atom_new(buf_string(&text));
    buf_destroy(&text);
    return key;
}

static struct device_site *
ensure_site(struct device_index *index, const struct device_reach *reach)
{
    struct table *sites = reach->node ? &index->local : &index->shared;
    atom_t key = key_of(reach);
    struct device_site *site = table_find(sites, NULL, key);
    if (!site) {
        /* Most sites have one part, and there may be one site for each node. */
        site = xmalloc(sizeof *site);
        *site = (struct device_site){atom_ref(key), !reach->node,
                                     .parts = {xmalloc(sizeof *site->parts.items), 0, 1}};
        table_put(sites, NULL, key, site);
    }
    atom_unref(key);
    return site;
}

/* Appends the sites of the slice's devices that 'sites' lacks.  With 'joining', also makes each
 * device a part of its site. */
static void
list_sites(struct device_index *index, struct indexed_slice *slice, bool joining, site_vec *sites)
{
    const struct device_reach *last_reach = NULL;
    struct device_site *site = NULL;
    for (size_t i = 0; i < (size_t) slice->object->n_devices; i++) {
        const struct device_reach *reach = slice_device_reach(slice->object, i);
        if (!site || reach != last_reach) {
            site = ensure_site(index, reach);
            last_reach = reach;
        }
        if (!site->listed) {
            site->listed = true;
            VEC_PUSH(sites, site);
        }
        if (joining) {
            if (!site->parts.n || site->parts.items[site->parts.n - 1].slice != slice) {
                VEC_PUSH(&site->parts, (struct site_part){0, slice});
            }
            site->parts.items[site->parts.n - 1].devices |= (device_bits) 1 << i;
        }
    }
}

static void
list_pool_sites(struct device_index *index, const struct device_pool *pool, site_vec *sites)
{
    LIST_FOR_EACH_ITEM (struct indexed_slice, slice, link, &pool->slices) {
        list_sites(index, slice, false, sites);
    }
}

/* Destroys 'sites'. */
static void
report_sites(struct device_index *index, site_vec *sites, device_site_fn *on_site, void *aux)
{
    VEC_FOR_EACH (each, sites) {
        struct device_site *site = *each;
        site->listed = false;
        on_site(aux, site);
        if (!site->parts.n) {
            table_remove(site->shared ? &index->shared : &index->local, NULL, site->key);
            site_destroy(site);
        }
    }
    VEC_DESTROY(sites);
}

static void
mark_held(struct indexed_slice *slice, size_t i, const struct held_device *held)
{
    device_bits bit = (device_bits) 1 << i;
    for (size_t by = 0; by < ARRAY_SIZE(slice->held); by++) {
        slice->held[by] = held->n_holders[by] > 0 ? slice->held[by] | bit : slice->held[by] & ~bit;
    }
}

static bool
has_counters(const struct resource_slice *slice)
{
    bool has = slice->shared_counters.n;
    for (size_t i = 0; !has && i < (size_t) slice->n_devices; i++) {
        has = slice_device_counters(slice, i).n;
    }
    return has;
}

static void
remove_slice(struct device_index *index, struct indexed_slice *slice, site_vec *sites)
{
    list_sites(index, slice, false, sites);
    VEC_FOR_EACH (site, sites) {
        size_t i = (size_t) (VEC_FIND(&(*site)->parts, slice, slice) - (*site)->parts.items);
        VEC_REMOVE(&(*site)->parts, i);
    }
    list_remove(&slice->link);
    slice->pool->n_slices--;
    slice->pool->n_declared -= slice->object->n_pool_slices;
    table_remove(&index->slices, NULL, slice->object->meta.name);
}

static void
add_slice(struct device_index *index, struct device_pool *pool, const struct resource_slice *object,
          site_vec *sites)
{
    struct indexed_slice *slice = xmalloc(sizeof *slice);
    *slice = (struct indexed_slice){.object = rc_ref(object), .pool = pool};
    list_append(&pool->slices, &slice->link);
    pool->n_slices++;
    pool->n_declared += object->n_pool_slices;
    table_put(&index->slices, NULL, object->meta.name, slice);
    list_sites(index, slice, true, sites);
    for (size_t i = 0; pool->n_held && i < (size_t) object->n_devices; i++) {
        const struct held_device *held =
            table_find(&index->held, pool, atom_find(slice_device_name(object, i)));
        if (held) {
            mark_held(slice, i, held);
        }
    }
}

/* Replaces 'old' by 'new' in their pool.  Either may be NULL. */
static void
change_pool(struct device_index *index, struct device_pool *pool, struct indexed_slice *old,
            const struct resource_slice *new, site_vec *sites)
{
    bool was_complete = device_pool_is_complete(pool);
    bool counters = (old && has_counters(old->object)) || (new &&has_counters(new));
    if (old) {
        remove_slice(index, old, sites);
    }
    if (new) {
        add_slice(index, pool, new, sites);
    }
    if (old) {
        slice_destroy(old);
    }
    if (was_complete != device_pool_is_complete(pool) || (was_complete && counters)) {
        list_pool_sites(index, pool, sites);
    }
    forget_pool_if_unused(index, pool);
}

void
device_index_set_slice(struct device_index *index, atom_t name, const struct resource_slice *slice,
                       device_site_fn *on_site, void *aux)
{
    struct indexed_slice *old = table_find(&index->slices, NULL, name);
    if (old && old->object == slice) {
        return;
    }
    struct device_pool *pool = slice ? ensure_pool(index, slice->driver, slice->pool) : NULL;
    site_vec sites = {0};
    if (old && old->pool != pool) {
        change_pool(index, old->pool, old, NULL, &sites);
        old = NULL;
    }
    if (pool) {
        change_pool(index, pool, old, slice, &sites);
    }
    report_sites(index, &sites, on_site, aux);
}

static void
mark_in_pool(struct device_index *index, const struct device_pool *pool,
             const struct held_device *held, site_vec *sites)
{
    LIST_FOR_EACH_ITEM (struct indexed_slice, slice, link, &pool->slices) {
        for (size_t i = 0; i < (size_t) slice->object->n_devices; i++) {
            if (str_equal(slice_device_name(slice->object, i), held->name)) {
                mark_held(slice, i, held);
                if (slice_device_counters(slice->object, i).n) {
                    list_pool_sites(index, pool, sites);
                } else {
                    list_sites(index, slice, false, sites);
                }
            }
        }
    }
}

void
device_index_hold(struct device_index *index, const struct device_hold *hold, int delta,
                  device_site_fn *on_site, void *aux)
{
    site_vec sites = {0};
    VEC_FOR_EACH (id, &hold->devices) {
        struct device_pool *pool = ensure_pool(index, id->driver, id->pool);
        struct held_device *held = table_find(&index->held, pool, id->name);
        if (!held) {
            held = xcalloc(1, sizeof *held);
            held->name = atom_ref(id->name);
            table_put(&index->held, pool, id->name, held);
            pool->n_held++;
        }
        held->n_holders[hold->workload != NULL] += delta;
        mark_in_pool(index, pool, held, &sites);
        if (!held->n_holders[false] && !held->n_holders[true]) {
            held_device_destroy(table_remove(&index->held, pool, id->name));
            pool->n_held--;
            forget_pool_if_unused(index, pool);
        }
    }
    report_sites(index, &sites, on_site, aux);
}

static void
intern_key_bits(struct buf *key, device_bits bits)
{
    intern_key_number(key, (uint64_t) bits);
    intern_key_number(key, (uint64_t) (bits >> 64));
}

const struct slice_match *
indexed_slice_match(struct indexed_slice *slice, const struct device_filter *filter)
{
    for (const struct cached_match *cached = slice->matches; cached; cached = cached->earlier) {
        if (cached->filter == filter) {
            return &cached->match;
        }
    }

    struct cached_match *cached = rc_new(sizeof *cached);
    cached->match = resource_slice_match(slice->object, filter, NULL);
    cached->filter = rc_adopt(cached, rc_ref(filter));
    /* A full list begins again. */
    if (slice->matches && slice->matches->n_earlier + 1 < MAX_CACHED_MATCHES) {
        cached->earlier = rc_adopt(cached, rc_ref(slice->matches));
        cached->n_earlier = cached->earlier->n_earlier + 1;
    }
    struct buf key = intern_key("cached_match");
    intern_key_pointer(&key, filter);
    intern_key_pointer(&key, cached->earlier);
    intern_key_bits(&key, cached->match.certain);
    intern_key_bits(&key, cached->match.possible);
    intern_key_bits(&key, cached->match.failed);
    RC_MOVE(slice->matches, intern_object(cached, &key));
    return &slice->matches->match;
}

void
indexed_slice_copy_matches(struct indexed_slice *slice, const struct indexed_slice *original)
{
    RC_SET(slice->matches, original->matches);
}

bool
device_site_reaches(const struct device_site *site, const struct node *node)
{
    const struct site_part *part = &site->parts.items[0];
    size_t first = (size_t) device_bits_count((part->devices & -part->devices) - 1);
    return device_reach_matches(slice_device_reach(part->slice->object, first), node->meta.name,
                                &node->labels);
}

void
device_site_count(struct device_site *site, const struct pending_pods *pods, int sign)
{
    size_t i = 0;
    while (i < site->pending.n && !pending_pods_are_alike(&site->pending.items[i], pods)) {
        i++;
    }
    if (i == site->pending.n) {
        VEC_PUSH(&site->pending,
                 (struct pending_pods){pods->devices, pods->taking, pods->relying, {0}});
    }
    int64_t *counts = site->pending.items[i].counts;
    counts[false] += sign * pods->counts[false];
    counts[true] += sign * pods->counts[true];
    if (!counts[false] && !counts[true]) {
        VEC_REMOVE(&site->pending, i);
    }
    if (!site->pending.n) {
        VEC_DESTROY(&site->pending);
    }
}
