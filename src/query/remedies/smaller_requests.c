/* Remedies that ask for fewer pods or smaller requests, or that make the requests valid. */
#include "remedies.h"
#include "usher/model/device_claims.h"
#include "usher/sched/inventory.h"

#define SCALE_STEPS 32
#define ABSENT (-1)

static int64_t
find_amount(const quantity_span *span, atom_t resource)
{
    const struct quantity_entry *entry = VEC_FIND(span, resource, resource);
    return entry ? quantity_to_amount(resource, entry->value) : ABSENT;
}

/* As in Kubernetes, a container without a request is taken to request its limit. */
static int64_t
request_of(const struct container_resources *container, atom_t resource)
{
    int64_t request = find_amount(&container->requests, resource);
    return request != ABSENT ? request : find_amount(&container->limits, resource);
}

/* Sets or removes a resource in 'span', and in the map 'key' of 'change'. */
static void
set_amount(const struct remedy *remedy, quantity_span *span, cJSON *change, const char *key,
           struct amount amount)
{
    cJSON *map = json_new_object(), *patch = json_add_object(change, key);
    VEC_FOR_EACH (entry, span) {
        if (entry->resource != amount.resource) {
            json_add_string(map, entry->resource, quantity_format(entry->value).text);
        }
    }
    if (amount.value == ABSENT) {
        json_add_null(patch, amount.resource);
    } else {
        json_add_string(map, amount.resource, amount_format(amount.resource, amount.value).text);
        json_add_string(patch, amount.resource, amount_format(amount.resource, amount.value).text);
    }
    quantities_decode(remedy->view->owner, map, span);
    json_free(map);
}

/* One resource of one container. */
struct container_request {
    size_t set, container;
    atom_t resource;
    int64_t amount;
};

static void
change_request(struct remedy *remedy, const struct container_request *target, int64_t value,
               bool adds_limit)
{
    struct pod_spec *spec = remedy_draft_pod_spec(remedy, target->set);
    struct container_resources *containers = REMEDY_COPY_ITEMS(remedy, &spec->containers, 0);
    struct container_resources *container = &containers[target->container];
    spec->containers.items = containers;

    struct amount amount = {target->resource, value};
    cJSON *change = change_pod_set(remedy, target->set);
    json_add_int(change, "container", (int64_t) target->container);
    set_amount(remedy, &container->requests, change, "requests", amount);
    if (adds_limit || find_amount(&container->limits, target->resource) != ABSENT) {
        set_amount(remedy, &container->limits, change, "limits", amount);
    }
    const char *where = pod_set_suffix(remedy, target->set);
    if (value == ABSENT) {
        remedy_note(remedy, "Request", BY_USER, change, "ask for no %s%s", target->resource, where);
    } else if (adds_limit) {
        remedy_note(remedy, "Request", BY_USER, change, "set the request and limit of %s to %s%s",
                    target->resource, amount_format(target->resource, value).text, where);
    } else {
        remedy_note(remedy, "Request", BY_USER, change, "ask for %s %s per pod instead of %s%s",
                    amount_format(target->resource, value).text, target->resource,
                    amount_format(target->resource, target->amount).text, where);
    }
}

/* Moves a request into the bounds of one LimitRange item, if it or its limit is invalid.  The
 * container's limit is then set to the same value. */
static void
fit_limit_range(struct remedy *remedy, struct container_request target,
                const struct limit_range_item *range)
{
    const struct container_resources *container =
        &remedy_pod_sets(remedy)->items[target.set].spec->containers.items[target.container];
    int64_t max = find_amount(&range->max, target.resource);
    int64_t limit = find_amount(&container->limits, target.resource);
    limit = limit != ABSENT ? limit : find_amount(&range->default_limits, target.resource);
    target.amount = request_of(container, target.resource);
    max = max != ABSENT ? max : AMOUNT_MAX;

    int64_t value = MIN(MAX(target.amount, find_amount(&range->min, target.resource)), max);
    if (target.amount != ABSENT &&
        (value != target.amount || (limit != ABSENT && (limit < value || limit > max)))) {
        change_request(remedy, &target, value, true);
    }
}

static void
fit_limit_ranges(struct remedy *remedy, struct container_request target)
{
    const struct workload_record *record = remedy->record;
    const struct store *ranges = record->records->pod_defaults->limit_ranges;
    TABLE_FOR_EACH (const struct limit_range, range, &ranges->objects) {
        VEC_FOR_EACH (item, &range->items) {
            if (range->meta.namespace == record->namespace && !item->for_pod) {
                fit_limit_range(remedy, target, item);
            }
        }
    }
    fit_limit_range(remedy, target, &(struct limit_range_item){0});
}

static void
drop_field(struct remedy *remedy, size_t set, const char *type, const char *field)
{
    cJSON *change = change_pod_set(remedy, set);
    json_add_null(json_add_object(change, "spec"), field);
    remedy_note(remedy, type, BY_USER, change, "remove the pods' %s%s", field,
                pod_set_suffix(remedy, set));
}

static void
fix_pod_set(struct remedy *remedy, size_t set, const struct pod_demand *pods)
{
    const struct pod_spec *spec = pods->spec;
    const struct store *classes = remedy->record->records->pod_defaults->runtime_classes;
    if (spec->runtime_class && !store_get(classes, NULL, spec->runtime_class)) {
        remedy_draft_pod_spec(remedy, set)->runtime_class = NULL;
        drop_field(remedy, set, "RuntimeClass", "runtimeClassName");
    }
    if (spec->claims.n && pods->devices && pods->devices->escapes_charge) {
        remedy_draft_pod_spec(remedy, set)->claims.n = 0;
        drop_field(remedy, set, "ResourceClaims", "resourceClaims");
    }
    for (size_t container = 0; container < spec->containers.n; container++) {
        VEC_FOR_EACH (amount, &pods->node) {
            fit_limit_ranges(remedy,
                             (struct container_request){set, container, amount->resource, 0});
        }
    }
}

void
fix_requests(struct remedy *remedy)
{
    const struct demand *demand = record_queued_demand(remedy->record);
    for (size_t set = 0; demand->error && set < demand->n; set++) {
        fix_pod_set(remedy, set, &demand->items[set]);
    }
    rc_unref(demand);
    remedy_apply(remedy);
}

/* A pod count can shrink only by whole slices, and by whole replicas of a JobSet's Job. */
static int32_t
pod_step(const struct pod_set *set)
{
    const struct topology_request *request = set->topology;
    int32_t replica = request->subgroup_count > 1 ? set->count / request->subgroup_count : 1;
    return MAX(MAX(replica, 1), request->n_layers ? request->layers[0].size : 1);
}

static void
build_count(struct remedy *remedy, const void *index, int64_t n)
{
    size_t set = *(const size_t *) index;
    struct pod_set *draft = remedy_draft_pod_set(remedy, set);
    int32_t old = draft->count;
    draft->count = (int32_t) n * pod_step(draft);
    draft->min_count = MIN(draft->min_count, draft->count);
    cJSON *change = change_pod_set(remedy, set);
    json_add_int(change, "count", draft->count);
    remedy_note(remedy, "PodCount", BY_USER, change, "ask for %d pod%s instead of %d%s",
                draft->count, draft->count == 1 ? "" : "s", old, pod_set_suffix(remedy, set));
}

/* Offers the remedy that remedy_find_greatest() finds.  Returns whether there was one. */
static bool
try_greatest(const struct remedy *base, int64_t most, remedy_build_fn *build, const void *aux)
{
    struct remedy best = *base;
    bool found = remedy_find_greatest(&best, most, build, aux) > 0;
    if (found) {
        remedy_offer(&best);
    }
    return found;
}

void
try_fewer_pods(const struct remedy *base)
{
    const struct pod_sets *sets = remedy_pod_sets(base);
    for (size_t set = 0; set < sets->n; set++) {
        try_greatest(base, (sets->items[set].count - 1) / pod_step(&sets->items[set]), build_count,
                     &set);
    }
}

typedef VEC(struct container_request) container_request_vec;

/* Finds, for each resource of each pod set, the container that requests the most. */
static void
find_largest_requests(const struct demand *demand, container_request_vec *targets)
{
    for (size_t set = 0; set < demand->n; set++) {
        const struct pod_demand *pods = &demand->items[set];
        VEC_FOR_EACH (amount, &pods->node) {
            struct container_request target = {.set = set, .resource = amount->resource};
            for (size_t i = 0; i < pods->spec->containers.n; i++) {
                int64_t request = request_of(&pods->spec->containers.items[i], target.resource);
                if (request > target.amount) {
                    target.container = i;
                    target.amount = request;
                }
            }
            if (target.amount) {
                VEC_PUSH(targets, target);
            }
        }
    }
}

static void
build_request(struct remedy *remedy, const void *target_, int64_t n)
{
    const struct container_request *target = target_;
    change_request(remedy, target, n * rounding_step(target->resource, target->amount), false);
}

static void
build_scaled(struct remedy *remedy, const void *targets, int64_t n)
{
    VEC_FOR_EACH (target, (const container_request_vec *) targets) {
        int64_t step = rounding_step(target->resource, target->amount);
        int64_t value = MAX(amount_multiply(target->amount / step, n) / SCALE_STEPS, 1) * step;
        if (value < target->amount) {
            change_request(remedy, target, value, false);
        }
    }
}

/* Tries without the resources for which the ClusterQueue has no quota. */
static bool
try_without_uncovered(const struct remedy *base, const container_request_vec *targets)
{
    struct remedy remedy = *base;
    inventory_need_vec needs = {0};
    inventory_needs(base->sched, base->record->entry, &needs);
    VEC_FOR_EACH (need, &needs) {
        VEC_FOR_EACH (target, targets) {
            if (!need->flavor && need->resource == target->resource) {
                change_request(&remedy, target, ABSENT, false);
            }
        }
    }
    VEC_DESTROY(&needs);
    return remedy.notes != base->notes && remedy_try(&remedy);
}

void
try_smaller_requests(const struct remedy *base)
{
    container_request_vec targets = {0};
    find_largest_requests(sched_workload(base->record->entry)->demand, &targets);
    bool found = try_without_uncovered(base, &targets);
    VEC_FOR_EACH (target, &targets) {
        int64_t most = (target->amount - 1) / rounding_step(target->resource, target->amount);
        found |= try_greatest(base, most, build_request, target);
    }
    if (!found && targets.n > 1) {
        try_greatest(base, SCALE_STEPS - 1, build_scaled, &targets);
    }
    VEC_DESTROY(&targets);
}
