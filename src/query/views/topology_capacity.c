/* The view of free capacity by topology domain. */
#include <string.h>

#include "query/common/unknown_names.h"
#include "renderers.h"
#include "usher/sched/inventory.h"

struct domain_page {
    const struct view *view;
    atom_vec within;
    cJSON *items;
    size_t total;

    /* The most values of 'within' that any domain shares, and the values that follow those. */
    size_t n_matched;
    atom_vec alternatives;
};

static bool
is_within(struct domain_page *page, const struct inventory_domain *domain)
{
    size_t n = 0, most = MIN(page->within.n, domain->path.n);
    while (n < most && domain->path.items[n] == page->within.items[n]) {
        n++;
    }
    if (n > page->n_matched) {
        page->n_matched = n;
        page->alternatives.n = 0;
    }
    if (n == page->n_matched && n < most) {
        VEC_PUSH(&page->alternatives, rc_atom(page->view->owner, domain->path.items[n]));
    }
    return n == page->within.n;
}

static void
add_domain(void *page_, const struct inventory_domain *domain)
{
    struct domain_page *page = page_;
    if (!is_within(page, domain) || !view_page_has(page->view, page->total++)) {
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
    atom_vec names = {0};
    cJSON *array = json_add_array(view->json, "flavors");
    VIEW_FOR_EACH (struct flavor, flavor, view, view->control->cache.flavors) {
        const struct topology *topology = topology_of(view, flavor);
        if (!topology) {
            continue;
        }
        VEC_PUSH(&names, flavor->meta.name);
        cJSON *json = json_add_object(array, NULL);
        json_add_string(json, "name", flavor->meta.name);
        json_add_string(json, "topology", flavor->topology);
        view_add_strings(json, "levels", topology->levels.items, topology->levels.n);
        if (!found && (!wanted || str_equal(wanted, flavor->meta.name))) {
            found = flavor;
        }
    }
    if (wanted && !found) {
        view_fail_unknown(view, "ResourceFlavor", wanted, "among those with a Topology", &names);
    }
    VEC_DESTROY(&names);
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
        atom_vec known = {0};
        VEC_APPEND(&known, levels);
        view_fail_unknown(view, "level", wanted,
                          rc_printf(view->owner, "in Topology %s", flavor->topology), &known);
        VEC_DESTROY(&known);
        return;
    }
    json_add_string(view->json, "flavor", flavor->meta.name);
    json_add_string(view->json, "level", levels->items[level]);
    inventory_domains(view->control->sched, flavor->meta.name, level, add_domain, page);
    if (page->n_matched < MIN(page->within.n, level + 1)) {
        view_fail_unknown(view, "domain", page->within.items[page->n_matched],
                          rc_printf(view->owner, "at level %s", levels->items[page->n_matched]),
                          &page->alternatives);
    }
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
    VEC_DESTROY(&page.alternatives);
    VEC_DESTROY(&page.within);
    free(within);
}
