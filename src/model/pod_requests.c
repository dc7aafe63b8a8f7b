#include "pod_requests.h"

#include "usher/base/buf.h"

#define INVALID "resources validation failed"
#define OUT_OF_RANGE "resources didn't satisfy LimitRange constraints"

struct request_counter {
    const struct pod_spec *spec;
    const struct demand_context *context;
    char *error;

    /* The place in the Workload that is being counted, for messages. */
    size_t pod_set;
    const char *list; /* NULL for the pod as a whole. */
    size_t container;
};

static void PRINTF_LIKE(3, 4)
    fail(struct request_counter *counter, const char *summary, const char *format, ...)
{
    if (counter->error) {
        return;
    }
    struct buf text = {0};
    buf_printf(&text, "%s: spec.podSets[%zu].template.spec", summary, counter->pod_set);
    if (counter->list) {
        buf_printf(&text, ".%s[%zu]", counter->list, counter->container);
    }
    buf_add_string(&text, ": ");
    va_list args;
    va_start(args, format);
    buf_vprintf(&text, format, args);
    va_end(args);
    counter->error = buf_steal(&text);
}

static struct amount_text
show(atom_t resource, quantity_t value)
{
    return amount_format(resource, quantity_to_amount(resource, value));
}

static void
check_limits(struct request_counter *counter, const struct quantity_map *requests,
             const quantity_span *limits)
{
    VEC_FOR_EACH (limit, limits) {
        atom_t resource = limit->resource;
        quantity_t request = quantity_map_get(requests, resource);
        if (request > limit->value) {
            fail(counter, INVALID, "requests must not exceed its limits: %s is %s, limited to %s",
                 resource, show(resource, request).text, show(resource, limit->value).text);
        }
    }
}

/* Of one container, or of the whole pod. */
struct requests_and_limits {
    struct quantity_map requests, limits;
};

static void
sizes_init(struct requests_and_limits *sizes)
{
    quantity_map_init(&sizes->requests);
    quantity_map_init(&sizes->limits);
}

static void
check_bounds(struct request_counter *counter, const char *range,
             const struct limit_range_item *item, const char *what,
             const struct quantity_map *values)
{
    VEC_FOR_EACH (min, &item->min) {
        const quantity_t *value = quantity_map_find(values, min->resource);
        if (value && *value < min->value) {
            fail(counter, OUT_OF_RANGE,
                 "%s must not be below the limitRange min: %s is %s, and \"%s\" asks for %s", what,
                 min->resource, show(min->resource, *value).text, range,
                 show(min->resource, min->value).text);
        }
    }
    VEC_FOR_EACH (max, &item->max) {
        quantity_t value = quantity_map_get(values, max->resource);
        if (value > max->value) {
            fail(counter, OUT_OF_RANGE,
                 "%s must not be above the limitRange max: %s is %s, and \"%s\" allows %s", what,
                 max->resource, show(max->resource, value).text, range,
                 show(max->resource, max->value).text);
        }
    }
}

/* A LimitRange's min needs a request, and its max needs a limit.  Only an item for pods can find
 * either missing, because an item for containers supplies them as defaults. */
static void
check_presence(struct request_counter *counter, const char *range,
               const struct limit_range_item *item, const struct requests_and_limits *sizes)
{
    VEC_FOR_EACH (min, &item->min) {
        if (!quantity_map_find(&sizes->requests, min->resource)) {
            fail(counter, OUT_OF_RANGE,
                 "requests must be set for the limitRange min: %s has none, and \"%s\" asks for %s",
                 min->resource, range, show(min->resource, min->value).text);
        }
    }
    VEC_FOR_EACH (max, &item->max) {
        if (!quantity_map_find(&sizes->limits, max->resource)) {
            fail(counter, OUT_OF_RANGE,
                 "limits must be set for the limitRange max: %s has none, and \"%s\" allows %s",
                 max->resource, range, show(max->resource, max->value).text);
        }
    }
}

static double
thousandths(quantity_t quantity)
{
    quantity_t step = QUANTITY_ONE / 1000, rounded_up = (quantity + step - 1) / step;
    return (double) rounded_up;
}

/* The API server divides in floating point, and so refuses some ratios that are exactly at the
 * bound.  Exact arithmetic here would admit those jobs, to run with no pods. */
static void
check_ratios(struct request_counter *counter, const char *range,
             const struct limit_range_item *item, const struct requests_and_limits *sizes)
{
    VEC_FOR_EACH (ratio, &item->max_ratios) {
        atom_t resource = ratio->resource;
        quantity_t request = quantity_map_get(&sizes->requests, resource);
        quantity_t limit = quantity_map_get(&sizes->limits, resource);
        double allowed = thousandths(ratio->value);
        if (!request || !limit) {
            fail(counter, OUT_OF_RANGE,
                 "%s must be above 0 for the limitRange maxLimitRequestRatio: %s has none, and "
                 "\"%s\" allows a limit of %g times the request",
                 request ? "limits" : "requests", resource, range, allowed / 1000);
        } else if (thousandths(limit) / thousandths(request) * 1000 > allowed) {
            fail(counter, OUT_OF_RANGE,
                 "limits must not be above the limitRange maxLimitRequestRatio: %s has a request "
                 "of %s and a limit of %s, and \"%s\" allows a limit of %g times the request",
                 resource, show(resource, request).text, show(resource, limit).text, range,
                 allowed / 1000);
        }
    }
}

static void
check_ranges(struct request_counter *counter, const struct requests_and_limits *sizes)
{
    VEC_FOR_EACH (range, &counter->context->limit_ranges) {
        const char *name = str_or((*range)->meta.name, "");
        VEC_FOR_EACH (item, &(*range)->items) {
            if (item->for_pod == !counter->list) {
                check_bounds(counter, name, item, "requests", &sizes->requests);
                check_bounds(counter, name, item, "limits", &sizes->limits);
                check_presence(counter, name, item, sizes);
                check_ratios(counter, name, item, sizes);
            }
        }
    }
}

/* The API server copies a container's own limits to its missing requests before any LimitRange
 * applies.  It also completes a stored LimitRange: 'max' is the default limit, and the default
 * limit or else 'min' is the default request.  A LimitRange that was read from a file still needs
 * that. */
static void
count_container(struct request_counter *counter, const struct container_resources *container,
                struct requests_and_limits *sizes)
{
    struct quantity_map *requests = &sizes->requests, *limits = &sizes->limits;
    sizes_init(sizes);
    quantity_map_fill(limits, &container->limits);
    quantity_map_fill(requests, &container->requests);
    quantity_map_fill(requests, &container->limits);
    VEC_FOR_EACH (range, &counter->context->limit_ranges) {
        VEC_FOR_EACH (item, &(*range)->items) {
            if (!item->for_pod) {
                quantity_map_fill(limits, &item->default_limits);
                quantity_map_fill(limits, &item->max);
                quantity_map_fill(requests, &item->default_requests);
                quantity_map_fill(requests, &item->default_limits);
                quantity_map_fill(requests, &item->max);
                quantity_map_fill(requests, &item->min);
            }
        }
    }
    quantity_span all_limits = quantity_map_span(limits);
    check_ranges(counter, sizes);
    check_limits(counter, requests, &all_limits);
}

/* A container that 'stays' (a main one or a sidecar) adds to 'running'.  Any other init container
 * runs beside 'running' and then ends, so it can only raise 'peak'. */
static void
add_container(const struct quantity_map *container, bool stays, struct quantity_map *running,
              struct quantity_map *peak)
{
    running->overflowed |= container->overflowed;
    VEC_FOR_EACH (entry, container) {
        quantity_t sum = quantity_add(quantity_map_get(running, entry->resource), entry->value);
        if (stays) {
            quantity_map_set(running, entry->resource, sum);
        } else if (sum >= quantity_map_get(peak, entry->resource)) {
            quantity_map_set(peak, entry->resource, sum);
        }
    }
}

static void
count_list(struct request_counter *counter, bool init, struct requests_and_limits *running,
           struct requests_and_limits *peak)
{
    const struct pod_spec *spec = counter->spec;
    const struct container_resources *items =
        init ? spec->init_containers.items : spec->containers.items;
    size_t n = init ? spec->init_containers.n : spec->containers.n;
    counter->list = init ? "initContainers" : "containers";
    for (size_t i = 0; i < n; i++) {
        struct requests_and_limits sizes;
        bool stays = !init || items[i].sidecar;
        counter->container = i;
        count_container(counter, &items[i], &sizes);
        add_container(&sizes.requests, stays, &running->requests, &peak->requests);
        add_container(&sizes.limits, stays, &running->limits, &peak->limits);
    }
    counter->list = NULL;
}

/* A pod needs the larger of two sums: all containers that run together, and each init container
 * with the sidecars that started before it. */
static void
count_containers(struct request_counter *counter, struct requests_and_limits *total)
{
    struct requests_and_limits peak;
    sizes_init(&peak);
    count_list(counter, true, total, &peak);
    count_list(counter, false, total, &peak);

    quantity_span requests = quantity_map_span(&peak.requests),
                  limits = quantity_map_span(&peak.limits);
    quantity_map_raise(&total->requests, &requests);
    quantity_map_raise(&total->limits, &limits);
    total->requests.overflowed |= peak.requests.overflowed;
}

static bool
is_hugepages(atom_t resource)
{
    return str_has_prefix(resource, "hugepages-");
}

static bool
is_cpu_or_memory(atom_t resource)
{
    return str_equal(resource, "cpu") || str_equal(resource, "memory");
}

static void
list_named(const struct container_resources *containers, size_t n, struct quantity_map *named)
{
    for (size_t i = 0; i < n; i++) {
        quantity_map_fill(named, &containers[i].requests);
        quantity_map_fill(named, &containers[i].limits);
    }
}

/* A pod-level limit on CPU or memory is the default request only if no container names that
 * resource. */
static void
apply_pod_level(struct request_counter *counter, struct requests_and_limits *sizes)
{
    struct quantity_map *total = &sizes->requests;
    const struct pod_spec *spec = counter->spec;
    struct quantity_map named;
    quantity_map_init(&named);
    list_named(spec->containers.items, spec->containers.n, &named);
    list_named(spec->init_containers.items, spec->init_containers.n, &named);

    VEC_FOR_EACH (limit, &spec->pod_level->limits) {
        if (is_hugepages(limit->resource) ||
            (is_cpu_or_memory(limit->resource) && !quantity_map_find(&named, limit->resource))) {
            quantity_map_set(total, limit->resource, limit->value);
        }
        if (is_cpu_or_memory(limit->resource)) {
            quantity_map_set(&sizes->limits, limit->resource, limit->value);
        }
    }
    VEC_FOR_EACH (request, &spec->pod_level->requests) {
        if (is_hugepages(request->resource) || is_cpu_or_memory(request->resource)) {
            quantity_map_set(total, request->resource, request->value);
        }
    }
    check_limits(counter, total, &spec->pod_level->limits);
}

const struct runtime_class *
pod_runtime_class(const struct pod_spec *spec, const struct demand_context *context)
{
    return spec->runtime_class && context->runtime_classes && !context->pods_exist
               ? table_find(context->runtime_classes, NULL, spec->runtime_class)
               : NULL;
}

static bool
quantities_equal(const quantity_span *a, const quantity_span *b)
{
    for (size_t i = 0; a->n == b->n && i < a->n; i++) {
        if (a->items[i].resource != b->items[i].resource ||
            a->items[i].value != b->items[i].value) {
            return false;
        }
    }
    return a->n == b->n;
}

static void
check_runtime_class(struct request_counter *counter, const struct runtime_class *class)
{
    const struct pod_spec *spec = counter->spec;
    if (!class) {
        if (spec->runtime_class) {
            fail(counter, INVALID, "RuntimeClass \"%s\" doesn't exist", spec->runtime_class);
        } else if (spec->overhead.n) {
            fail(counter, INVALID, "overhead must not be set without a RuntimeClass");
        }
        return;
    }
    if (spec->overhead.n && !quantities_equal(&spec->overhead, &class->overhead)) {
        fail(counter, INVALID, "overhead differs from that of RuntimeClass \"%s\"",
             spec->runtime_class);
    }
    VEC_FOR_EACH (label, &class->node_selector) {
        atom_t own = labels_get(&spec->node_selector, label->key);
        if (own && own != label->value) {
            fail(counter, INVALID,
                 "conflict in the nodeSelector: %s is \"%s\", but RuntimeClass \"%s\" needs \"%s\"",
                 label->key, own, spec->runtime_class, label->value);
        }
    }
}

char *
pod_requests_count(const struct pod_spec *spec, size_t index, const struct demand_context *context,
                   struct quantity_map *total)
{
    static const struct demand_context no_defaults;
    struct request_counter counter = {
        .spec = spec, .context = context->pods_exist ? &no_defaults : context, .pod_set = index};
    struct requests_and_limits sizes;
    sizes_init(&sizes);
    count_containers(&counter, &sizes);
    if (spec->pod_level) {
        apply_pod_level(&counter, &sizes);
    }
    check_ranges(&counter, &sizes);

    const struct runtime_class *class = pod_runtime_class(spec, context);
    if (!context->pods_exist) {
        check_runtime_class(&counter, class);
    }
    quantity_span requests = quantity_map_span(&sizes.requests);
    quantity_map_add_all(total, &requests);
    quantity_map_add_all(total, class ? &class->overhead : &spec->overhead);
    total->overflowed |= sizes.requests.overflowed;

    if (total->overflowed) {
        fail(&counter, INVALID, "names more than %d resources", QUANTITY_MAP_CAPACITY);
    }
    VEC_FOR_EACH (entry, total) {
        if (str_equal(entry->resource, "pods")) {
            fail(&counter, INVALID, "the resource name \"pods\" is reserved");
        }
    }
    return counter.error;
}
