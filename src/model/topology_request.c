#include "topology_request.h"

#include "decode.h"
#include "usher/model/intern.h"
#include "usher/model/names.h"

#define FIELD_SLICE_LEVEL "podSetSliceRequiredTopology"
#define FIELD_SLICE_SIZE "podSetSliceSize"
#define FIELD_LAYERS "podsetSliceRequiredTopologyConstraints"

/* Sets the mode and level if 'level' is not NULL.  Returns false if a mode is already set. */
static bool
set_level(struct topology_request *request, enum topology_mode mode, atom_t level)
{
    if (level && request->mode != TOPOLOGY_UNSET) {
        return false;
    }
    if (level) {
        request->mode = mode;
        request->level = level;
    }
    return true;
}

static bool
add_layer(struct topology_request *request, atom_t level, int64_t size)
{
    if (!level || size < 1 || size > INT32_MAX || request->n_layers == MAX_SLICE_LAYERS) {
        return false;
    }
    request->layers[request->n_layers++] = (struct slice_layer){level, (int32_t) size};
    return true;
}

static const char *
add_layers(void *owner, const cJSON *array, struct topology_request *request)
{
    if (request->n_layers) {
        return "may not be set beside a plain slice topology";
    }
    bool ok = json_is_array(array) && json_first(array);
    JSON_FOR_EACH (json, array) {
        ok = ok &&
             add_layer(request, decode_atom(owner, json, "topology"), json_int(json, "size", 0));
    }
    return ok ? NULL : "must list 1 to 3 layers, each with a topology and a size of at least 1";
}

atom_t
topology_request_decode(void *owner, const cJSON *json, struct topology_request *request)
{
    if (!json) {
        return NULL;
    }
    request->group = decode_atom(owner, json, "podSetGroupName");
    request->index_label = decode_atom(owner, json, "podIndexLabel");
    request->subgroup_label = decode_atom(owner, json, "subGroupIndexLabel");
    request->subgroup_count = MAX(json_int32(json, "subGroupCount", 0), 0);

    /* If several modes are set, the strictest wins. */
    set_level(request, TOPOLOGY_REQUIRED, decode_atom(owner, json, "required"));
    set_level(request, TOPOLOGY_PREFERRED, decode_atom(owner, json, "preferred"));
    if (request->mode == TOPOLOGY_UNSET && json_member(json, "unconstrained")) {
        request->mode = json_bool(json, "unconstrained", false) ? TOPOLOGY_UNCONSTRAINED
                                                                : TOPOLOGY_NOT_UNCONSTRAINED;
    }

    atom_t level = decode_atom(owner, json, FIELD_SLICE_LEVEL);
    if ((level || json_member(json, FIELD_SLICE_SIZE)) &&
        !add_layer(request, level, json_int(json, FIELD_SLICE_SIZE, 0))) {
        return rc_atom(owner, FIELD_SLICE_SIZE
                       ": must be at least 1, and set together with " FIELD_SLICE_LEVEL);
    }
    const cJSON *layers = json_member(json, FIELD_LAYERS);
    const char *cause = json_first(layers) ? add_layers(owner, layers, request) : NULL;
    return cause ? rc_printf(owner, FIELD_LAYERS ": %s", cause) : NULL;
}

static atom_t
annotation(void *owner, const cJSON *annotations, const char *key)
{
    return decode_atom(owner, json_member(annotations, key), "");
}

static const char *
parse_mode(void *owner, const cJSON *annotations, struct topology_request *request)
{
    set_level(request, TOPOLOGY_REQUIRED,
              annotation(owner, annotations, ANNOTATION_REQUIRED_TOPOLOGY));
    if (!set_level(request, TOPOLOGY_PREFERRED,
                   annotation(owner, annotations, ANNOTATION_PREFERRED_TOPOLOGY))) {
        return ANNOTATION_PREFERRED_TOPOLOGY ": may not be set beside a required topology";
    }
    const char *text = json_member_string(annotations, ANNOTATION_UNCONSTRAINED_TOPOLOGY);
    bool unconstrained;
    if (!text) {
        return NULL;
    }
    if (request->mode != TOPOLOGY_UNSET) {
        return ANNOTATION_UNCONSTRAINED_TOPOLOGY
            ": may not be set beside a required or preferred topology";
    }
    if (!meta_parse_bool(text, &unconstrained)) {
        return ANNOTATION_UNCONSTRAINED_TOPOLOGY ": must be a boolean value";
    }
    request->mode = unconstrained ? TOPOLOGY_UNCONSTRAINED : TOPOLOGY_NOT_UNCONSTRAINED;
    return NULL;
}

atom_t
topology_request_parse(void *owner, const cJSON *annotations, struct topology_request *request)
{
    const char *cause = parse_mode(owner, annotations, request);
    if (cause) {
        return rc_atom(owner, cause);
    }
    request->group = annotation(owner, annotations, ANNOTATION_GROUP_NAME);

    atom_t level = annotation(owner, annotations, ANNOTATION_SLICE_TOPOLOGY);
    const char *text = json_member_string(annotations, ANNOTATION_SLICE_SIZE);
    int64_t size;
    if ((level || text) && !(str_to_int64(text, &size) && add_layer(request, level, size))) {
        return rc_atom(owner, ANNOTATION_SLICE_SIZE ": must be a number of at least 1, and set "
                                                    "together with " ANNOTATION_SLICE_TOPOLOGY);
    }

    text = json_member_string(annotations, ANNOTATION_SLICE_CONSTRAINTS);
    if (text) {
        cJSON *layers = json_parse_string(text);
        cause = add_layers(owner, layers, request);
        json_free(layers);
    }
    return cause ? rc_printf(owner, ANNOTATION_SLICE_CONSTRAINTS ": %s", cause) : NULL;
}

static void
encode_layers(const struct topology_request *request, cJSON *json)
{
    if (request->n_layers == 1) {
        json_add_string(json, FIELD_SLICE_LEVEL, request->layers[0].level);
        json_add_int(json, FIELD_SLICE_SIZE, request->layers[0].size);
    } else if (request->n_layers) {
        cJSON *array = json_add_array(json, FIELD_LAYERS);
        for (size_t i = 0; i < request->n_layers; i++) {
            cJSON *layer = json_add_object(array, NULL);
            json_add_string(layer, "topology", request->layers[i].level);
            json_add_int(layer, "size", request->layers[i].size);
        }
    }
}

cJSON *
topology_request_encode(const struct topology_request *request)
{
    cJSON *json = json_new_object();
    if (request->level) {
        json_add_string(json, request->mode == TOPOLOGY_REQUIRED ? "required" : "preferred",
                        request->level);
    } else if (request->mode != TOPOLOGY_UNSET) {
        json_add_bool(json, "unconstrained", request->mode == TOPOLOGY_UNCONSTRAINED);
    }
    encode_layers(request, json);
    json_add_string(json, "podSetGroupName", request->group);
    json_add_string(json, "podIndexLabel", request->index_label);
    json_add_string(json, "subGroupIndexLabel", request->subgroup_label);
    if (request->subgroup_count) {
        json_add_int(json, "subGroupCount", request->subgroup_count);
    }
    if (!json_first(json)) {
        json_free(json);
        return NULL;
    }
    return json;
}

static void
keep(struct topology_request *request, atom_t *string, struct buf *key)
{
    *string = rc_atom(request, *string);
    intern_key_pointer(key, *string);
}

const struct topology_request *
topology_request_intern(const struct topology_request *request)
{
    struct topology_request *copy = rc_new(sizeof *copy);
    *copy = *request;
    struct buf key = intern_key("topology_request");
    intern_key_number(&key, copy->mode);
    intern_key_number(&key, (uint32_t) copy->subgroup_count);
    keep(copy, &copy->level, &key);
    keep(copy, &copy->group, &key);
    keep(copy, &copy->index_label, &key);
    keep(copy, &copy->subgroup_label, &key);
    for (size_t i = 0; i < copy->n_layers; i++) {
        keep(copy, &copy->layers[i].level, &key);
        intern_key_number(&key, (uint32_t) copy->layers[i].size);
    }
    return intern_object(copy, &key);
}
