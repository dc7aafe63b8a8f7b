/* Reads resources.deviceClassMappings. */
#include "config_reader.h"
#include "model/byte_resources.h"
#include "model/decode.h"
#include "usher/model/cel.h"

#define MAPPINGS "resources.deviceClassMappings"
#define MAX_MAPPINGS 16
#define MAX_CLASSES 8
#define MAX_DRIVER_NAME 63

static void
check_selector(struct config_reader *reader, const cJSON *expression)
{
    const struct cel_program *program = cel_compile(json_string(expression, ""));
    if (program->error) {
        config_fail(reader, expression, "CEL compilation failed: %s", program->error);
    } else if (program->unsupported) {
        config_warn(reader, expression,
                    "Usher does not evaluate %s, and charges the most of any device that may match",
                    program->unsupported);
    }
    rc_unref(program);
}

static void
read_source(struct config_reader *reader, const cJSON *item, struct device_source *source)
{
    const cJSON *counter = json_get(item, "counter"), *capacity = json_get(item, "capacity");
    source->is_capacity = json_is_object(capacity);
    if (json_is_object(counter) == source->is_capacity) {
        config_fail(reader, item, "needs exactly one of counter and capacity");
        return;
    }
    const cJSON *json = source->is_capacity ? capacity : counter;
    source->name = decode_atom(reader->config, json, "name");
    source->driver = decode_atom(reader->config, json, "driver");
    source->selector = decode_atom(reader->config, json, "deviceSelector.cel.expression");
    if (strlen(source->driver) > MAX_DRIVER_NAME) {
        config_fail(reader, json_get(json, "driver"), "is longer than %d characters",
                    MAX_DRIVER_NAME);
    }
    check_selector(reader, json_get(json, "deviceSelector.cel.expression"));
}

static void
read_sources(struct config_reader *reader, const cJSON *list, struct device_mapping *mapping)
{
    struct device_source *sources = rc_array(reader->config, json_count(list), sizeof *sources);
    mapping->sources.items = sources;
    mapping->sources.n = json_count(list);
    const cJSON *item = json_first(list);
    for (size_t i = 0; i < mapping->sources.n; i++, item = item->next) {
        read_source(reader, item, &sources[i]);
        if (sources[i].is_capacity != sources[0].is_capacity) {
            config_fail(reader, item, "one mapping cannot have both counter and capacity sources");
        }
    }
}

/* Whether two mappings may list one class. */
static bool
charge_different_counters(const struct device_mapping *a, const struct device_mapping *b)
{
    VEC_FOR_EACH (source, &a->sources) {
        if (source->is_capacity || VEC_FIND(&b->sources, name, source->name)) {
            return false;
        }
    }
    return a->sources.n && b->sources.n && !b->sources.items[0].is_capacity;
}

static void
read_classes(struct config_reader *reader, const cJSON *list, struct device_mapping *mapping)
{
    if (!json_count(list) || json_count(list) > MAX_CLASSES) {
        config_fail(reader, list, "must name 1 to %d DeviceClasses", MAX_CLASSES);
        return;
    }
    atom_t *classes = rc_array(reader->config, json_count(list), sizeof *classes);
    mapping->classes.items = classes;
    JSON_FOR_EACH (item, list) {
        atom_t class = decode_atom(reader->config, item, "");
        if (ATOMS_CONTAIN(&mapping->classes, class)) {
            config_fail(reader, item, "%s is listed twice", class);
        }
        VEC_FOR_EACH (earlier, &reader->config->resources.device_mappings) {
            if (ATOMS_CONTAIN(&earlier->classes, class) &&
                !charge_different_counters(earlier, mapping)) {
                config_fail(reader, item,
                            "%s is already mapped to %s; two mappings can share a class only if "
                            "each charges a counter of its own",
                            class, earlier->resource);
            }
        }
        classes[mapping->classes.n++] = class;
    }
}

void
config_read_device_mappings(struct config_reader *reader)
{
    const cJSON *list = json_get(reader->root, MAPPINGS);
    if (json_count(list) > MAX_MAPPINGS) {
        config_fail(reader, list, "has more than %d entries", MAX_MAPPINGS);
        return;
    }
    struct resource_rules *rules = &reader->config->resources;
    struct device_mapping *mappings = rc_array(reader->config, json_count(list), sizeof *mappings);
    rules->device_mappings.items = mappings;
    atom_t of_bytes[MAX_MAPPINGS];
    size_t n_of_bytes = 0;
    JSON_FOR_EACH (item, list) {
        struct device_mapping *mapping = &mappings[rules->device_mappings.n];
        mapping->resource = decode_atom(reader->config, item, "name");
        if (VEC_FIND(&rules->device_mappings, resource, mapping->resource)) {
            config_fail(reader, json_get(item, "name"), "%s is the name of an earlier mapping",
                        mapping->resource);
        } else if (str_equal(mapping->resource, "pods")) {
            config_fail(reader, json_get(item, "name"), "the resource name pods is reserved");
        }
        read_sources(reader, json_get(item, "sources"), mapping);
        read_classes(reader, json_get(item, "deviceClassNames"), mapping);
        rules->device_mappings.n++;
        if (mapping->sources.n && mapping->resource) {
            of_bytes[n_of_bytes++] = mapping->resource;
        }
    }
    byte_resources_set(&(atom_span){of_bytes, n_of_bytes});
}

void
config_refuse_device_sources(struct config_reader *reader, const char *sort, const char *gate)
{
    JSON_FOR_EACH (mapping, json_get(reader->root, MAPPINGS)) {
        JSON_FOR_EACH (source, json_get(mapping, "sources")) {
            if (json_is_object(json_get(source, sort))) {
                config_fail(reader, json_get(source, sort),
                            "needs the feature gate %s, which is off", gate);
            }
        }
    }
}
