/* The remedy that adds the least quota to the workload's ClusterQueue. */
#include "remedies.h"
#include "usher/sched/inventory.h"

#define MAX_FLAVORS_TRIED 4

/* This multiple of the request is taken as enough for all workloads ahead in the queue. */
#define UNLIMITED_FACTOR 1000000

/* A large increase is found only to within 1/PRECISION of its size, because each trial of it admits
 * many workloads and is slow. */
#define PRECISION 64

#define NEW_FLAVOR "default-flavor"

/* More quota for one flavor and resource. */
struct quota_increase {
    struct inventory_need need;
    int64_t amount;
};

typedef VEC(struct quota_increase) increase_vec;

static cJSON *
patch_queue(const struct remedy *remedy, const struct cluster_queue *queue, cJSON *patch)
{
    return change_patch(&remedy->cache->cluster_queues->type->resource, &queue->meta, NULL, patch);
}

/* Copies the draft's groups and the flavors of one group, so that the caller can change them.  Each
 * array has room for one more item. */
static struct resource_group *
draft_group(const struct remedy *remedy, struct cluster_queue *draft, size_t index,
            struct flavor_quotas **flavors)
{
    struct resource_group *groups = REMEDY_COPY_ITEMS(remedy, &draft->member.groups, 1);
    draft->member.groups.items = groups;
    groups[index].flavors.items = *flavors = REMEDY_COPY_ITEMS(remedy, &groups[index].flavors, 1);
    return &groups[index];
}

static void
add_quota(struct remedy *remedy, const struct quota_increase *increase)
{
    const struct inventory_need *need = &increase->need;
    struct cluster_queue *draft =
        REMEDY_DRAFT(remedy, remedy->cache->cluster_queues, record_cluster_queue(remedy->record));
    struct flavor_quotas *flavors;
    const struct resource_group *group = draft_group(remedy, draft, need->group_index, &flavors);
    struct quota *quotas = remedy_copy_items(remedy, flavors[need->flavor_index].quotas,
                                             group->resources.n, 0, sizeof *quotas);
    flavors[need->flavor_index].quotas = quotas;
    int64_t *nominal = &quotas[need->resource_index].nominal;
    *nominal = amount_add(*nominal, increase->amount);

    cJSON *patch = json_new_array();
    const char *pointer = rc_printf(remedy->view->owner, "/spec/resourceGroups/%zu/flavors/%zu",
                                    need->group_index, need->flavor_index);
    json_patch_add(patch, "test", pointer, "name", json_add_string(NULL, NULL, need->flavor));
    pointer = rc_printf(remedy->view->owner, "%s/resources/%zu", pointer, need->resource_index);
    json_patch_add(patch, "test", pointer, "name", json_add_string(NULL, NULL, need->resource));
    json_patch_add(patch, "replace", pointer, "nominalQuota",
                   json_add_string(NULL, NULL, amount_format(need->resource, *nominal).text));
    remedy_note(remedy, "Quota", BY_ADMIN, patch_queue(remedy, draft, patch),
                "give ClusterQueue %s %s more %s in flavor %s", draft->meta.name,
                amount_format(need->resource, increase->amount).text, need->resource, need->flavor);
}

static bool
increases_work(const struct remedy *base, const increase_vec *increases, struct remedy *best)
{
    struct remedy remedy = *base;
    VEC_FOR_EACH (increase, increases) {
        if (increase->amount) {
            add_quota(&remedy, increase);
        }
    }
    bool works = remedy.notes != base->notes && remedy_works(&remedy);
    *best = works ? remedy : *best;
    return works;
}

static int64_t
shortfall(const struct inventory_need *need)
{
    return MAX(need->requested - need->available, 0);
}

/* Lowers an increase that works to the least that works: doubles the steps above the shortfall
 * until a trial succeeds, and then bisects. */
static void
minimize_increase(const struct remedy *base, increase_vec *increases,
                  struct quota_increase *increase, struct remedy *best)
{
    int64_t floor = shortfall(&increase->need), enough = increase->amount;
    int64_t step = rounding_step(increase->need.resource, increase->need.requested);
    int64_t bad = -1, good = (enough - floor) / step;
    bool bounded = false;
    while (bad + 1 + bad / PRECISION < good && base->search->complete) {
        int64_t n = bounded || bad >= good / 2 ? bad + (good - bad) / 2 : MAX(2 * bad + 1, 0);
        increase->amount = floor + n * step;
        if (increases_work(base, increases, best)) {
            good = n;
            enough = increase->amount;
            bounded = true;
        } else {
            bad = n;
        }
    }
    increase->amount = enough;
}

static bool
try_increases(const struct remedy *base, increase_vec *increases)
{
    struct remedy best = *base;
    if (increases_work(base, increases, &best)) {
        remedy_offer(&best);
        return true;
    }
    /* The shortfall is not enough if workloads ahead in the queue take the new quota first. */
    VEC_FOR_EACH (increase, increases) {
        increase->amount = amount_multiply(increase->need.requested, UNLIMITED_FACTOR);
    }
    if (!increases_work(base, increases, &best)) {
        return false;
    }
    VEC_FOR_EACH (increase, increases) {
        minimize_increase(base, increases, increase, &best);
    }
    if (base->search->complete) {
        remedy_offer(&best);
    }
    return true;
}

/* How far a flavor is from fitting: its shortfalls, as fractions of the request. */
static double
distance(const inventory_need_vec *needs, atom_t flavor)
{
    double sum = 0;
    VEC_FOR_EACH (need, needs) {
        if (need->flavor == flavor && need->requested) {
            sum += (double) shortfall(need) / (double) need->requested;
        }
    }
    return sum;
}

/* The flavor of a group that is nearest to fitting, of those that are not in 'tried'. */
static atom_t
nearest_flavor(const inventory_need_vec *needs, size_t group, const struct table *tried)
{
    atom_t nearest = NULL;
    VEC_FOR_EACH (need, needs) {
        if (need->flavor && need->group_index == group && !table_find(tried, NULL, need->flavor) &&
            (!nearest || distance(needs, need->flavor) < distance(needs, nearest))) {
            nearest = need->flavor;
        }
    }
    return nearest;
}

/* Chooses the nearest untried flavor of each group, or else its nearest.  Returns false if every
 * flavor has been tried. */
static bool
choose_increases(const inventory_need_vec *needs, size_t n_groups, struct table *tried,
                 increase_vec *increases)
{
    size_t n_tried = table_count(tried);
    increases->n = 0;
    for (size_t group = 0; group < n_groups; group++) {
        atom_t flavor = str_or(nearest_flavor(needs, group, tried),
                               nearest_flavor(needs, group, &(struct table){0}));
        VEC_FOR_EACH (need, needs) {
            if (flavor && need->flavor == flavor) {
                VEC_PUSH(increases, (struct quota_increase){*need, shortfall(need)});
                table_put(tried, NULL, flavor, flavor);
            }
        }
    }
    return table_count(tried) > n_tried;
}

/* Gives a ClusterQueue without resource groups an empty group, with the flavor NEW_FLAVOR. */
static void
add_first_group(struct remedy *remedy, struct cluster_queue *draft, cJSON *patch)
{
    atom_t flavor = rc_atom(remedy->view->owner, NEW_FLAVOR);
    if (!store_get(remedy->cache->flavors, NULL, flavor)) {
        remedy_create(remedy, remedy->cache->flavors, flavor, NULL, "");
    }
    struct flavor_quotas *flavors;
    draft_group(remedy, draft, 0, &flavors)->flavors.n = 1;
    draft->member.groups.n = 1;
    flavors->flavor = flavor;
    json_patch_add(
        patch, "add", "/spec", "resourceGroups",
        json_parse_string("[{\"coveredResources\":[],\"flavors\":[{\"name\":\"" NEW_FLAVOR
                          "\",\"resources\":[]}]}]"));
}

/* Adds a resource to the first group, with the requested amount as the quota of each flavor. */
static void
cover_resource(struct remedy *remedy, const struct inventory_need *need)
{
    struct cluster_queue *draft =
        REMEDY_DRAFT(remedy, remedy->cache->cluster_queues, record_cluster_queue(remedy->record));
    cJSON *patch = json_new_array();
    if (!draft->member.groups.n) {
        add_first_group(remedy, draft, patch);
    }
    struct flavor_quotas *flavors;
    struct resource_group *group = draft_group(remedy, draft, 0, &flavors);
    struct amount_text amount = amount_format(need->resource, need->requested);
    size_t n = group->resources.n;
    for (size_t i = 0; i < group->flavors.n; i++) {
        struct quota *quotas = remedy_copy_items(remedy, flavors[i].quotas, n, 1, sizeof *quotas);
        quotas[n] = (struct quota){need->requested, LIMIT_UNSET, LIMIT_UNSET};
        flavors[i].quotas = quotas;

        const char *pointer =
            rc_printf(remedy->view->owner, "/spec/resourceGroups/0/flavors/%zu/resources", i);
        cJSON *entry = json_new_object();
        json_add_string(entry, "name", need->resource);
        json_add_string(entry, "nominalQuota", amount.text);
        json_patch_add(patch, "add", pointer, "-", entry);
    }
    atom_t *resources = REMEDY_COPY_ITEMS(remedy, &group->resources, 1);
    resources[n] = need->resource;
    group->resources = (atom_span){resources, n + 1};
    json_patch_add(patch, "add", "/spec/resourceGroups/0/coveredResources", "-",
                   json_add_string(NULL, NULL, need->resource));
    remedy_note(remedy, "Quota", BY_ADMIN, patch_queue(remedy, draft, patch),
                "give ClusterQueue %s a quota of %s %s", draft->meta.name, amount.text,
                need->resource);
}

void
try_more_quota(const struct remedy *base)
{
    const struct workload_record *record = base->record;
    struct remedy covered = *base;
    inventory_need_vec needs = {0};
    inventory_needs(base->sched, record->entry, &needs);
    VEC_FOR_EACH (need, &needs) {
        if (!need->flavor) {
            cover_resource(&covered, need);
        }
    }
    bool found = covered.notes != base->notes && remedy_try(&covered);

    struct table tried = {0};
    increase_vec increases = {0};
    size_t n_groups = record_cluster_queue(record)->member.groups.n;
    for (int i = 0; i < MAX_FLAVORS_TRIED && !found; i++) {
        found = !choose_increases(&needs, n_groups, &tried, &increases) ||
                try_increases(&covered, &increases);
    }
    VEC_DESTROY(&increases);
    table_destroy(&tried);
    VEC_DESTROY(&needs);
}
