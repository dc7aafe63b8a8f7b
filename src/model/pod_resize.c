#include "pod_resize.h"

#include "decode.h"
#include "quantity_map.h"

struct resize_reader {
    struct pod_spec *spec;
    const cJSON *pod_spec, *pod_status;
    bool infeasible; /* The kubelet has refused the spec's requests for good. */
};

static bool
is_resize_infeasible(const cJSON *status)
{
    const cJSON *pending =
        json_find(decode_array(status, "conditions"), "type", "PodResizePending");
    if (pending) {
        return str_equal(json_string(pending, "reason"), "Infeasible");
    }
    /* Before 1.33, Kubernetes has a field in place of the condition. */
    return str_equal(json_string(status, "resize"), "Infeasible");
}

static quantity_span
read_quantities(const struct resize_reader *reader, const cJSON *json, const char *path)
{
    quantity_span sizes = {0};
    const cJSON *map = json_get(json, path);
    if (map) {
        quantities_decode_nonnegative(reader->spec, map, &sizes);
    }
    return sizes;
}

/* The larger of what the kubelet has set aside and what it has applied. */
static void
read_given(const struct resize_reader *reader, const cJSON *status, struct quantity_map *given)
{
    quantity_span allocated = read_quantities(reader, status, "allocatedResources");
    quantity_span applied = read_quantities(reader, status, "resources.requests");
    quantity_map_init(given);
    quantity_map_raise(given, &allocated);
    quantity_map_raise(given, &applied);
}

static quantity_span
combine(const struct resize_reader *reader, const quantity_span *asked, struct quantity_map *given)
{
    if (!given->n) {
        return *asked;
    }
    if (!reader->infeasible) {
        quantity_map_raise(given, asked);
    }
    return (quantity_span){rc_copy(reader->spec, given->items, given->n, sizeof *given->items),
                           given->n};
}

/* Each container counts as the larger of its own two sizes.  Some releases of kube-scheduler
 * compare the pod's sums instead, which never gives more. */
static const struct container_resources *
read_containers(const struct resize_reader *reader, bool init, size_t *n)
{
    const cJSON *array = decode_array(reader->pod_spec, init ? "initContainers" : "containers");
    const cJSON *statuses =
        decode_array(reader->pod_status, init ? "initContainerStatuses" : "containerStatuses");
    struct container_resources *items = rc_array(reader->spec, json_count(array), sizeof *items);
    JSON_FOR_EACH (container, array) {
        quantity_span asked = read_quantities(reader, container, "resources.requests");
        struct quantity_map given;
        read_given(reader, json_find(statuses, "name", json_string(container, "name")), &given);
        items[(*n)++] = (struct container_resources){
            .requests = combine(reader, &asked, &given),
            .sidecar = init && str_equal(json_string(container, "restartPolicy"), "Always"),
        };
    }
    return items;
}

static const struct container_resources *
read_pod_level(const struct resize_reader *reader)
{
    quantity_span asked = read_quantities(reader, reader->pod_spec, "resources.requests");
    if (!asked.n) {
        return NULL;
    }
    struct quantity_map given;
    read_given(reader, reader->pod_status, &given);
    /* The status of the pod as a whole includes the overhead, which is added again later. */
    VEC_FOR_EACH (overhead, &reader->spec->overhead) {
        const quantity_t *value = quantity_map_find(&given, overhead->resource);
        if (value) {
            quantity_map_set(&given, overhead->resource, MAX(*value - overhead->value, 0));
        }
    }
    struct container_resources level = {.requests = combine(reader, &asked, &given)};
    return rc_copy(reader->spec, &level, 1, sizeof level);
}

/* Limits are not read: the API server has already copied them to the requests that were missing. */
const struct pod_spec *
pod_resize_decode_requests(const cJSON *pod)
{
    struct pod_spec *spec = rc_new(sizeof *spec);
    const cJSON *status = json_member(pod, "status");
    struct resize_reader reader = {spec, json_member(pod, "spec"), status,
                                   is_resize_infeasible(status)};
    spec->overhead = read_quantities(&reader, reader.pod_spec, "overhead");
    spec->containers.items = read_containers(&reader, false, &spec->containers.n);
    spec->init_containers.items = read_containers(&reader, true, &spec->init_containers.n);
    spec->pod_level = read_pod_level(&reader);
    return spec;
}
