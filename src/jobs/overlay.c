#include "overlay.h"

#include "usher/model/names.h"

static const struct overlay_field {
    const char *parent, *name;
    bool is_list;
} fields[] = {
    {"metadata", "annotations", false}, {"metadata", "labels", false},
    {"spec", "nodeSelector", false},    {"spec", "schedulingGates", true},
    {"spec", "tolerations", true},
};

static const struct start_mark {
    const char *field, *key;
} marks[] = {
    {"annotations", ANNOTATION_WORKLOAD},
    {"annotations", ANNOTATION_ADDED},
    {"labels", LABEL_POD_SET},
    {"labels", LABEL_LOCAL_QUEUE},
    {"labels", LABEL_CLUSTER_QUEUE},
};

typedef bool element_test(const cJSON *aux, const cJSON *element);

static bool
is_topology_gate(const cJSON *aux UNUSED, const cJSON *gate)
{
    return str_equal(json_string(gate, "name"), GATE_TOPOLOGY);
}

static void
remove_elements(cJSON *overlay, const char *field, element_test *unwanted, const cJSON *aux)
{
    cJSON *kept = json_new_array();
    JSON_FOR_EACH (element, json_member(overlay, field)) {
        if (!unwanted(aux, element)) {
            json_add(kept, NULL, json_copy(element));
        }
    }
    json_set(overlay, field, kept);
}

bool
template_has_marks(const cJSON *template)
{
    const cJSON *metadata = json_member(template, "metadata");
    for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
        if (json_member(json_member(metadata, marks[i].field), marks[i].key)) {
            return true;
        }
    }
    const cJSON *gates = json_get(template, "spec.schedulingGates");
    return json_is_array(gates) && json_find(gates, "name", GATE_TOPOLOGY);
}

void
overlay_remove_marks(cJSON *overlay)
{
    for (size_t i = 0; i < ARRAY_SIZE(marks); i++) {
        json_remove(json_edit(overlay, marks[i].field), marks[i].key);
    }
    remove_elements(overlay, "schedulingGates", is_topology_gate, NULL);
}

static void
subtract_map(cJSON *map, const cJSON *other)
{
    JSON_FOR_EACH (entry, json_is_object(other) ? other : NULL) {
        if (json_equal(json_member(map, entry->string), entry)) {
            json_remove(map, entry->string);
        }
    }
}

void
overlay_subtract(cJSON *overlay, const cJSON *other)
{
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        const char *name = fields[i].name;
        if (fields[i].is_list) {
            remove_elements(overlay, name, json_contains, json_member(other, name));
        } else {
            subtract_map(json_edit(overlay, name), json_member(other, name));
        }
    }
}

void
overlay_put(cJSON *overlay, const char *field, const char *key, const char *value)
{
    json_set_string(json_ensure(overlay, field), key, value);
}

void
overlay_append(cJSON *overlay, const char *field, cJSON *element)
{
    cJSON *list = json_edit(overlay, field);
    json_add(list ? list : json_add_array(overlay, field), NULL, element);
}

/* Removes the entries that 'to' does not have in the same order, then adds the rest of 'to'. */
static void
patch_entries(const char *pointer, bool is_list, const cJSON *from, const cJSON *to, cJSON *patch)
{
    const cJSON *wanted = json_first(to);
    size_t n_kept = 0;
    JSON_FOR_EACH (entry, from) {
        if (wanted && str_equal(entry->string, wanted->string) && json_equal(entry, wanted)) {
            wanted = wanted->next;
            n_kept++;
        } else {
            char *index = xasprintf("%zu", n_kept);
            json_patch_add(patch, "remove", pointer, is_list ? index : entry->string, NULL);
            free(index);
        }
    }
    for (; wanted; wanted = wanted->next) {
        json_patch_add(patch, "add", pointer, is_list ? "-" : wanted->string, json_copy(wanted));
    }
}

static void
patch_field(const struct template_location *location, const struct overlay_field *field,
            const cJSON *from, const cJSON *to, cJSON *patch)
{
    char *pointer = xasprintf("%s/%s/%s", location->pointer, field->parent, field->name);
    if ((json_first(from) && json_first(to)) ||
        (location->has_generated_labels && str_equal(field->name, "labels"))) {
        patch_entries(pointer, field->is_list, from, to, patch);
    } else if (json_first(to)) {
        json_patch_add(patch, "add", pointer, NULL, json_copy(to));
    } else if (json_first(from)) {
        json_patch_add(patch, "remove", pointer, NULL, NULL);
    }
    free(pointer);
}

static void
patch_template(const struct template_location *location, const cJSON *from, const cJSON *to,
               cJSON *patch)
{
    if (location->implied && json_first(json_member(to, "annotations"))) {
        json_patch_add(patch, "add", location->pointer, NULL, json_parse_string(location->implied));
    }
    if (!location->has_metadata &&
        (json_first(json_member(to, "labels")) || json_first(json_member(to, "annotations")))) {
        json_patch_add(patch, "add", location->pointer, "metadata", json_new_object());
    }
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        const char *name = fields[i].name;
        patch_field(location, &fields[i], json_member(from, name), json_member(to, name), patch);
    }
}

/* Every start adds something to every template, so the list is either written whole or removed. */
static void
patch_list(const struct template_location *location, const cJSON *from, const cJSON *to,
           cJSON *patch)
{
    cJSON *entry = json_copy(to);
    overlay_subtract(entry, from);
    for (size_t i = 0; i < ARRAY_SIZE(fields); i++) {
        if (!json_first(json_member(entry, fields[i].name))) {
            json_remove(entry, fields[i].name);
        }
    }
    if (json_first(entry)) {
        if (location->is_first_in_list) {
            json_patch_add(patch, "add", location->pointer, NULL, json_new_array());
        }
        json_patch_add(patch, "add", location->pointer, "-", json_copy(entry));
    } else if (location->is_first_in_list && location->has_list) {
        json_patch_add(patch, "remove", location->pointer, NULL, NULL);
    }
    json_free(entry);
}

void
overlay_patch(const struct template_location *location, const cJSON *from, const cJSON *to,
              cJSON *patch)
{
    if (location->injection == INJECT_INTO_TEMPLATE) {
        patch_template(location, from, to, patch);
    } else if (location->injection == INJECT_INTO_LIST) {
        patch_list(location, from, to, patch);
    }
}
