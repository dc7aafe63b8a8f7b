#include "usher/model/resource_slice.h"

#include "model/decode.h"
#include "model/node_terms.h"
#include "slice_devices.h"

bool
device_reach_matches(const struct device_reach *reach, const char *node_name,
                     const label_span *node_labels)
{
    if (reach->node) {
        return str_equal(reach->node, node_name);
    }
    return !reach->terms.n ||
           node_terms_match(reach->terms.items, reach->terms.n, node_name, node_labels);
}

const struct resource_slice *
resource_slice_decode(const cJSON *object)
{
    const cJSON *spec = json_member(object, "spec");
    const struct slice_layout *layout = slice_layout_decode(spec);
    struct buf error = {0};
    column_vec columns = columns_decode(json_member(spec, "devices"), layout->devices.n, &error);

    size_t size = sizeof(struct resource_slice) + sizeof(struct slice_devices) +
                  columns.n * sizeof *columns.items;
    struct resource_slice *slice = decode_object(object, size);
    slice->driver = decode_required_name(&slice->meta, object, "spec.driver");
    slice->pool = decode_required_name(&slice->meta, object, "spec.pool.name");
    slice->generation = json_int(spec, "pool.generation", 0);
    slice->n_pool_slices = json_int32(spec, "pool.resourceSliceCount", 0);
    slice->n_devices = (int32_t) layout->devices.n;
    slice->shared_counters = layout->shared_counters;
    if (layout->error) {
        error_set_once(slice, &slice->meta.error, "%s", layout->error);
    } else if (error.length) {
        error_set_once(slice, &slice->meta.error, "spec.devices%s", error.data);
    }

    struct slice_devices *devices = (struct slice_devices *) (slice + 1);
    slice->devices = devices;
    devices->layout = rc_adopt(slice, layout);
    devices->reach = layout->reach;
    devices->reach.node = decode_atom(slice, spec, "nodeName");
    VEC_FOR_EACH (column, &columns) {
        devices->columns[devices->n_columns++] =
            (struct column){rc_atom(slice, column->name), rc_atom(slice, column->values)};
        atom_unref(column->name);
        atom_unref(column->values);
    }
    VEC_DESTROY(&columns);
    buf_destroy(&error);
    return rc_seal(slice, size);
}

static const struct device_layout *
device_at(const struct resource_slice *slice, size_t i)
{
    return &slice->devices->layout->devices.items[i];
}

const char *
slice_device_name(const struct resource_slice *slice, size_t i)
{
    return device_at(slice, i)->name;
}

const struct device_reach *
slice_device_reach(const struct resource_slice *slice, size_t i)
{
    const struct device_reach *own = device_at(slice, i)->reach;
    return own ? own : &slice->devices->reach;
}

counter_span
slice_device_counters(const struct resource_slice *slice, size_t i)
{
    return device_at(slice, i)->counters;
}

taint_span
slice_device_taints(const struct resource_slice *slice, size_t i)
{
    return device_at(slice, i)->taints;
}

bool
slice_device_allows_multiple(const struct resource_slice *slice, size_t i)
{
    return device_at(slice, i)->allows_multiple;
}

/* Returns 'name' without its domain if that is the driver's, where it may be left out. */
static const char *
short_name(const struct resource_slice *slice, const char *name)
{
    size_t length = strlen(str_or(slice->driver, ""));
    return length && str_has_prefix(name, slice->driver) && name[length] == '/' ? name + length + 1
                                                                                : name;
}

static struct column_reader
read_property(const struct resource_slice *slice, const char *name)
{
    struct column_reader reader = {0};
    name = short_name(slice, name);
    for (size_t c = 0; c < slice->devices->n_columns; c++) {
        if (!strcmp(short_name(slice, slice->devices->columns[c].name), name)) {
            column_reader_add(&reader, &slice->devices->columns[c]);
        }
    }
    return reader;
}

void
slice_hash_attribute(const struct resource_slice *slice, const char *name,
                     uint64_t hashes[MAX_SLICE_DEVICES])
{
    struct column_reader reader = read_property(slice, name);
    for (int32_t i = 0; i < slice->n_devices; i++) {
        column_reader_next(&reader);
        hashes[i] = 0;
        VEC_FOR_EACH (property, &reader.properties) {
            if (property->type != DEVICE_QUANTITY) {
                uint64_t hash = hash_string(str_or(property->text, ""), property->type);
                hashes[i] = hash_add(hash, (uint64_t) property->number) | 1;
            }
        }
    }
    column_reader_destroy(&reader);
}

/* Stores the capacity that the device publishes as 'name', or returns false. */
static bool
find_capacity(const struct resource_slice *slice, size_t i, const char *name,
              struct device_property *capacity)
{
    struct column_reader reader = read_property(slice, name);
    for (size_t passed = 0; passed <= i; passed++) {
        column_reader_next(&reader);
    }
    const struct device_property *found = VEC_FIND(&reader.properties, type, DEVICE_QUANTITY);
    if (found) {
        *capacity = *found;
    }
    column_reader_destroy(&reader);
    return found != NULL;
}

/* Returns the least amount of at least 'request' that 'policy' allows, or -1. */
static quantity_t
round_request(const struct request_policy *policy, quantity_t request)
{
    if (policy->valid_values.n) {
        quantity_t least = -1;
        VEC_FOR_EACH (value, &policy->valid_values) {
            if (*value >= request && (least < 0 || *value < least)) {
                least = *value;
            }
        }
        return least;
    }
    quantity_t min = MAX(policy->min, 0), amount = MAX(request, min);
    if (policy->step > 0) {
        amount = min + (amount - min + policy->step - 1) / policy->step * policy->step;
    }
    return policy->max < 0 || amount <= policy->max ? amount : -1;
}

bool
slice_device_capacity(const struct resource_slice *slice, size_t i, const char *name,
                      const quantity_t *request, quantity_t *given)
{
    struct device_property capacity;
    if (!find_capacity(slice, i, name, &capacity)) {
        return false;
    }
    const struct device_layout *device = device_at(slice, i);
    const struct request_policy *policy = VEC_FIND(&device->policies, capacity, capacity.name);
    quantity_t whole = MAX(capacity.number, 0), amount = whole;
    if (request) {
        amount = policy ? round_request(policy, MAX(*request, 0)) : MAX(*request, 0);
    } else if (policy && policy->preset >= 0) {
        amount = policy->preset;
    }
    /* A device that cannot be shared is held whole, however little was asked of it. */
    *given = device->allows_multiple ? amount : whole;
    return 0 <= amount && amount <= whole;
}
