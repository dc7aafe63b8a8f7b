#include "pod_requests.h"

#include "usher/base/buf.h"

#define INVALID "resources validation failed"
#define OUT_OF_RANGE "resources didn't satisfy LimitRange constraints"

struct counter {
    const struct pod_spec *spec;
    const struct demand_context *context;
    char *error;

    /* Where in the Workload it is counting. */
    size_t pod_set;
    const char *list; /* NULL for the pod as a whole. */
    size_t container;
};

static void PRINTF_LIKE(3, 4)
    fail(struct counter *counter, const char *summary, const char *format, ...)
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
check_limits(struct counter *counter, const struct tally *requests, const quantity_span *limits)
{
    VEC_FOR_EACH (limit, limits) {
        atom_t resource = limit->resource;
        quantity_t request = tally_get(requests, resource);
        if (request > limit->value) {
            fail(counter, INVALID, "requests must not exceed its limits: %s is %s, limited to %s",
                 resource, show(resource, request).text, show(resource, limit->value).text);
        }
    }
}

static void
check_item(struct counter *counter, const struct limit_range *range,
           const struct limit_range_item *item, const char *what, const struct tally *values)
{
    const char *name = str_or(range->meta.name, "");
    VEC_FOR_EACH (min, &item->min) {
        const quantity_t *value = tally_find(values, min->resource);
        if (value && *value < min->value) {
            fail(counter, OUT_OF_RANGE,
                 "%s must not be below the limitRange min: %s is %s, and \"%s\" asks for %s", what,
                 min->resource, show(min->resource, *value).text, name,
                 show(min->resource, min->value).text);
        }
    }
    VEC_FOR_EACH (max, &item->max) {
        quantity_t value = tally_get(values, max->resource);
        if (value > max->value) {
            fail(counter, OUT_OF_RANGE,
                 "%s must not be above the limitRange max: %s is %s, and \"%s\" allows %s", what,
                 max->resource, show(max->resource, value).text, name,
                 show(max->resource, max->value).text);
        }
    }
}

static void
check_ranges(struct counter *counter, const char *what, const struct tally *values)
{
    VEC_FOR_EACH (range, &counter->context->limit_ranges) {
        VEC_FOR_EACH (item, &(*range)->items) {
            if (item->for_pod == !counter->list) {
                check_item(counter, *range, item, what, values);
            }
        }
    }
}

/* The API server copies a container's own limits to its requests before any LimitRange applies.
 * The chain after that is how it completes a LimitRange, which one read from a file still needs. */
static void
count_container(struct counter *counter, const struct container_resources *container,
                struct tally *requests)
{
    struct tally limits;
    tally_init(&limits);
    tally_init(requests);
    tally_fill(&limits, &container->limits);
    tally_fill(requests, &container->requests);
    tally_fill(requests, &container->limits);
    VEC_FOR_EACH (range, &counter->context->limit_ranges) {
        VEC_FOR_EACH (item, &(*range)->items) {
            if (!item->for_pod) {
                tally_fill(&limits, &item->default_limits);
                tally_fill(&limits, &item->max);
                tally_fill(requests, &item->default_requests);
                tally_fill(requests, &item->default_limits);
                tally_fill(requests, &item->max);
                tally_fill(requests, &item->min);
            }
        }
    }
    quantity_span all_limits = tally_span(&limits);
    check_ranges(counter, "requests", requests);
    check_ranges(counter, "limits", &limits);
    check_limits(counter, requests, &all_limits);
}

/* The larger of everything that runs together, and of each init container with the sidecars that
 * started before it. */
static void
count_containers(struct counter *counter, struct tally *total)
{
    const struct pod_spec *spec = counter->spec;
    struct tally requests, peak;
    tally_init(&peak);

    counter->list = "initContainers";
    for (counter->container = 0; counter->container < spec->init_containers.n;
         counter->container++) {
        const struct container_resources *init = &spec->init_containers.items[counter->container];
        count_container(counter, init, &requests);
        total->overflowed |= requests.overflowed;
        VEC_FOR_EACH (entry, &requests) {
            quantity_t sum = quantity_add(tally_get(total, entry->resource), entry->value);
            if (init->sidecar) {
                tally_set(total, entry->resource, sum);
            } else if (sum >= tally_get(&peak, entry->resource)) {
                tally_set(&peak, entry->resource, sum);
            }
        }
    }

    counter->list = "containers";
    for (counter->container = 0; counter->container < spec->containers.n; counter->container++) {
        count_container(counter, &spec->containers.items[counter->container], &requests);
        total->overflowed |= requests.overflowed;
        VEC_FOR_EACH (entry, &requests) {
            tally_add(total, entry->resource, entry->value);
        }
    }

    counter->list = NULL;
    total->overflowed |= peak.overflowed;
    quantity_span peaks = tally_span(&peak);
    tally_raise(total, &peaks);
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
list_named(const struct container_resources *containers, size_t n, struct tally *named)
{
    for (size_t i = 0; i < n; i++) {
        tally_fill(named, &containers[i].requests);
        tally_fill(named, &containers[i].limits);
    }
}

/* A pod's own limit stands in for its request only where no container gives a figure. */
static void
apply_pod_level(struct counter *counter, struct tally *total)
{
    const struct pod_spec *spec = counter->spec;
    struct tally named;
    tally_init(&named);
    list_named(spec->containers.items, spec->containers.n, &named);
    list_named(spec->init_containers.items, spec->init_containers.n, &named);

    VEC_FOR_EACH (limit, &spec->pod_level->limits) {
        if (is_hugepages(limit->resource) ||
            (is_cpu_or_memory(limit->resource) && !tally_find(&named, limit->resource))) {
            tally_set(total, limit->resource, limit->value);
        }
    }
    VEC_FOR_EACH (request, &spec->pod_level->requests) {
        if (is_hugepages(request->resource) || is_cpu_or_memory(request->resource)) {
            tally_set(total, request->resource, request->value);
        }
    }
    check_limits(counter, total, &spec->pod_level->limits);
}

static void
add_overhead(struct counter *counter, struct tally *total)
{
    const struct pod_spec *spec = counter->spec;
    const struct table *classes = counter->context->runtime_classes;
    if (spec->overhead.n || !spec->runtime_class) {
        tally_add_all(total, &spec->overhead);
        return;
    }
    const struct runtime_class *class =
        classes ? table_find(classes, NULL, spec->runtime_class) : NULL;
    if (class) {
        tally_add_all(total, &class->overhead);
    } else {
        fail(counter, INVALID, "RuntimeClass \"%s\" doesn't exist", spec->runtime_class);
    }
}

char *
pod_requests_count(const struct pod_spec *spec, size_t index, const struct demand_context *context,
                   struct tally *total)
{
    struct counter counter = {.spec = spec, .context = context, .pod_set = index};
    count_containers(&counter, total);
    if (spec->pod_level) {
        apply_pod_level(&counter, total);
    }
    check_ranges(&counter, "requests", total);
    add_overhead(&counter, total);

    if (spec->has_resource_claims) {
        fail(&counter, INVALID,
             "has resourceClaims, and Usher cannot charge quota for devices from Dynamic Resource "
             "Allocation");
    }
    if (total->overflowed) {
        fail(&counter, INVALID, "names more than %d resources", TALLY_CAPACITY);
    }
    VEC_FOR_EACH (entry, total) {
        if (str_equal(entry->resource, "pods")) {
            fail(&counter, INVALID, "the resource name \"pods\" is reserved");
        }
    }
    return counter.error;
}
