/* The view of free capacity by topology domain. */
#include <string.h>

#include "renderers.h"
#include "usher/sched/inventory.h"

struct domain_page {
    const struct view *view;
    atom_vec within;
    cJSON *items;
    size_t total;
};

static void
add_domain(void *page_, const struct inventory_domain *domain)
{
    struct domain_page *page = page_;
    for (size_t i = 0; i < page->within.n; i++) {
        if (i == domain->path.n || domain->path.items[i] != page->within.items[i]) {
            return;
        }
    }
    if (!view_page_has(page->view, page->total++)) {
        return;
    }
    cJSON *json = json_add_object(page->items, NULL);
    view_add_strings(json, "values", domain->path.items, domain->path.n);
    json_add_int(json, "nodes", (int64_t) domain->n_nodes);
    json_add_int(json, "unavailable", (int64_t) domain->n_unavailable);
    cJSON *capacity = json_add_object(json, "capacity"), *spare = json_add_object(json, "free");
    VEC_FOR_EACH (stock, &domain->stocks) {
        view_add_amount(capacity, stock->resource, stock->resource, stock->capacity);
        view_add_amount(spare, stock->resource, stock->resource, stock->free);
    }
}

static const struct topology *
topology_of(const struct view *view, const struct flavor *flavor)
{
    const struct topology *topology =
        store_get(view->control->cache.topologies, NULL, flavor->topology);
    return topology && topology->levels.n ? topology : NULL;
}

/* Lists the flavors that have a topology.  Returns the one that the parameter "flavor" names, by
 * default the first, or NULL. */
static const struct flavor *
add_flavors(struct view *view)
{
    const char *wanted = view_parameter(view, "flavor");
    const struct flavor *found = NULL;
    cJSON *array = json_add_array(view->json, "flavors");
    VIEW_FOR_EACH (struct flavor, flavor, view, view->control->cache.flavors) {
        const struct topology *topology = topology_of(view, flavor);
        if (!topology) {
            continue;
        }
        cJSON *json = json_add_object(array, NULL);
        json_add_string(json, "name", flavor->meta.name);
        json_add_string(json, "topology", flavor->topology);
        view_add_strings(json, "levels", topology->levels.items, topology->levels.n);
        if (!found && (!wanted || str_equal(wanted, flavor->meta.name))) {
            found = flavor;
        }
    }
    if (wanted && !found) {
        view_fail(view, 404, "there is no ResourceFlavor \"%s\" with a Topology", wanted);
    }
    return found;
}

static void
add_domains(struct view *view, const struct flavor *flavor, struct domain_page *page)
{
    const atom_span *levels = &topology_of(view, flavor)->levels;
    const char *wanted = view_parameter(view, "level");
    size_t level = wanted ? 0 : MIN(page->within.n, levels->n - 1);
    while (wanted && level < levels->n && !str_equal(levels->items[level], wanted)) {
        level++;
    }
    if (level == levels->n) {
        view_fail(view, 404, "Topology \"%s\" has no level \"%s\"", flavor->topology, wanted);
        return;
    }
    json_add_string(view->json, "flavor", flavor->meta.name);
    json_add_string(view->json, "level", levels->items[level]);
    inventory_domains(view->control->sched, flavor->meta.name, level, add_domain, page);
}

void
render_topology(struct view *view)
{
    const struct flavor *flavor = add_flavors(view);
    struct domain_page page = {.view = view, .items = view_add_page(view)};
    char *within = xstrdup(str_or(view_parameter(view, "within"), ""));
    for (char *rest = *within ? within : NULL; rest;) {
        VEC_PUSH(&page.within, rc_atom(view->owner, strsep(&rest, ",")));
    }
    if (flavor) {
        add_domains(view, flavor, &page);
    }
    json_add_int(view->json, "total", (int64_t) page.total);
    VEC_DESTROY(&page.within);
    free(within);
}
