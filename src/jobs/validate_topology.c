#include "validate_topology.h"

#include <string.h>

#include "usher/model/field_path.h"
#include "usher/model/names.h"

/* The Workload CRD refuses longer levels and group names. */
#define MAX_LEVEL_LENGTH 63
#define MAX_GROUP_NAME_LENGTH 256

/* The annotations of one template. */
struct topology_annotations {
    char *path;
    struct field annotations;
    int32_t count;
    const char *group;
};

bool
validate_boolean(const struct field *field)
{
    bool value = false;
    if (field->json && !meta_parse_bool(field_string(field), &value)) {
        field_fail(field, FIELD_INVALID, "must be a boolean value");
        return false;
    }
    return value;
}

static const cJSON *
annotation(const struct topology_annotations *request, const char *key)
{
    return json_member(request->annotations.json, key);
}

static void
check_level(const struct field *level)
{
    if (field_check_qualified_name(level) &&
        strlen(str_or(field_string(level), "")) > MAX_LEVEL_LENGTH) {
        field_fail(level, FIELD_INVALID, "must be no more than %d characters", MAX_LEVEL_LENGTH);
    }
}

static void
check_excludes(const struct topology_annotations *request, const char *key, const char *other)
{
    struct field field = field_key(&request->annotations, key);
    if (field.json && annotation(request, other)) {
        field_fail(&field, FIELD_FORBIDDEN, "may not be set when '%s' is specified", other);
    }
}

static void
check_mode(const struct topology_annotations *request)
{
    const struct field *annotations = &request->annotations;
    struct field required = field_key(annotations, ANNOTATION_REQUIRED_TOPOLOGY);
    struct field preferred = field_key(annotations, ANNOTATION_PREFERRED_TOPOLOGY);
    struct field unconstrained = field_key(annotations, ANNOTATION_UNCONSTRAINED_TOPOLOGY);
    if ((required.json != NULL) + (preferred.json != NULL) + (unconstrained.json != NULL) > 1) {
        field_fail(annotations, FIELD_INVALID,
                   "must not contain more than one topology annotation: [\"%s\", \"%s\", \"%s\"]",
                   required.name, preferred.name, unconstrained.name);
    }
    check_level(&required);
    check_level(&preferred);
    validate_boolean(&unconstrained);
}

/* A size need not divide the count: the last slice is then short. */
static void
check_size(const struct field *field, int64_t size, int64_t count)
{
    if (size < 1) {
        field_fail(field, FIELD_INVALID, "must be greater than or equal to 1");
    } else if (size > count) {
        field_fail(field, FIELD_INVALID, "must not be greater than pod set count %d", (int) count);
    }
}

static void
check_slices(const struct topology_annotations *request)
{
    struct field level = field_key(&request->annotations, ANNOTATION_SLICE_TOPOLOGY);
    struct field size = field_key(&request->annotations, ANNOTATION_SLICE_SIZE);
    check_level(&level);
    if (level.json && !size.json) {
        field_fail(&size, FIELD_REQUIRED, "must be set when '%s' is specified", level.name);
    } else if (size.json && !level.json) {
        field_fail(&size, FIELD_FORBIDDEN, "may not be set when '%s' is not specified", level.name);
    }

    int64_t value;
    if (str_to_int64(field_string(&size), &value) && value >= INT32_MIN && value <= INT32_MAX) {
        check_size(&size, value, request->count);
    } else if (size.json) {
        field_fail(&size, FIELD_INVALID, "must be a numeric value");
    }
}

static void
check_layer_level(const struct field *layer)
{
    struct field level = field_get(layer, "topology");
    if (!level.json) {
        field_fail(&level, FIELD_REQUIRED, "must name a topology level");
        return;
    }
    check_level(&level);
    const cJSON *earlier = json_first(layer->parent->json);
    for (size_t i = 0; i < layer->index; i++, earlier = earlier->next) {
        if (json_equal(json_get(earlier, "topology"), level.json)) {
            field_fail(&level, FIELD_DUPLICATE, "also at index %zu", i);
            return;
        }
    }
}

static void
check_layers(const struct field *layers, int32_t count)
{
    int32_t outer = 0;
    FIELD_FOR_EACH (layer, layers) {
        struct field field = field_get(&layer, "size");
        int32_t size = json_int32(field.json, "", 0);
        check_layer_level(&layer);
        if (field.json && (!json_is_number(field.json) || field.json->valuedouble != size)) {
            field_fail(&field, FIELD_INVALID, "must be a numeric value");
            size = 0;
        } else {
            check_size(&field, size, layer.index ? INT32_MAX : count);
        }
        if (size > 0 && outer > 0 && outer % size) {
            field_fail(&field, FIELD_INVALID, "must evenly divide the parent layer size %d", outer);
        }
        outer = size;
    }
}

static void
check_constraints(const struct topology_annotations *request)
{
    struct field field = field_key(&request->annotations, ANNOTATION_SLICE_CONSTRAINTS);
    if (!field.json) {
        return;
    }
    check_excludes(request, field.name, ANNOTATION_SLICE_TOPOLOGY);
    check_excludes(request, field.name, ANNOTATION_SLICE_SIZE);

    const char *text = str_or(field_string(&field), "");
    char *error = NULL;
    cJSON *layers = json_parse(text, strlen(text), &error);
    size_t n = json_count(layers);
    if (!json_is_array(layers)) {
        field_fail(&field, FIELD_INVALID, "must be a valid JSON array: %s",
                   str_or(error, "it is another JSON value"));
    } else if (n < 1 || n > MAX_SLICE_LAYERS) {
        field_fail(&field, FIELD_INVALID,
                   "topology constraints must contain between 1 and %d entries", MAX_SLICE_LAYERS);
    } else {
        field.json = layers;
        check_layers(&field, request->count);
    }
    json_free(layers);
    free(error);
}

static void
check_group_name(const struct topology_annotations *request)
{
    struct field name = field_key(&request->annotations, ANNOTATION_GROUP_NAME);
    const char *text = request->group;
    if (!text) {
        return;
    }
    if (*text && !text[strspn(text, "0123456789")]) {
        field_fail(&name, FIELD_INVALID, "must not be a number");
    } else if (strlen(text) > MAX_GROUP_NAME_LENGTH) {
        field_fail(&name, FIELD_INVALID, "must be no more than %d characters",
                   MAX_GROUP_NAME_LENGTH);
    }
    check_excludes(request, name.name, ANNOTATION_SLICE_SIZE);
    check_excludes(request, name.name, ANNOTATION_SLICE_TOPOLOGY);
    check_excludes(request, name.name, ANNOTATION_SLICE_CONSTRAINTS);
    if (!annotation(request, ANNOTATION_PREFERRED_TOPOLOGY) &&
        !annotation(request, ANNOTATION_REQUIRED_TOPOLOGY)) {
        field_fail(&name, FIELD_FORBIDDEN, "may not be set when neither '%s' nor '%s' is specified",
                   ANNOTATION_PREFERRED_TOPOLOGY, ANNOTATION_REQUIRED_TOPOLOGY);
    }
}

static bool
agree_on(const struct topology_annotations *a, const struct topology_annotations *b,
         const char *key)
{
    return json_equal(annotation(a, key), annotation(b, key));
}

/* Checks 'request' against the others of its group, among all 'n' of the job. */
static void
check_group(const struct topology_annotations *request, const struct topology_annotations *all,
            size_t n)
{
    const struct topology_annotations *partner = NULL;
    size_t n_members = 1;
    for (const struct topology_annotations *other = all; other < all + n; other++) {
        if (other != request && str_equal(other->group, request->group)) {
            partner = other;
            n_members++;
        }
    }

    struct field name = field_key(&request->annotations, ANNOTATION_GROUP_NAME);
    if (n_members != 2) {
        field_fail(&name, FIELD_INVALID,
                   "can only define groups of exactly 2 pod sets, got: %zu pod set(s)", n_members);
        return;
    }
    if (request->count != 1 && partner->count != 1) {
        field_fail(&name, FIELD_INVALID,
                   "can only define groups where at least one pod set has only 1 replica, got: %d "
                   "replica(s) and %d replica(s) in the group",
                   MIN(request, partner)->count, MAX(request, partner)->count);
    }
    if (!agree_on(request, partner, ANNOTATION_REQUIRED_TOPOLOGY) ||
        !agree_on(request, partner, ANNOTATION_PREFERRED_TOPOLOGY)) {
        field_fail(&request->annotations, FIELD_INVALID,
                   "must specify '%s' or '%s' topology consistent with '%s' in group '%.*s'",
                   ANNOTATION_REQUIRED_TOPOLOGY, ANNOTATION_PREFERRED_TOPOLOGY, partner->path,
                   MAX_GROUP_NAME_LENGTH, request->group);
    }
}

static char *
annotations_path(const char *pointer)
{
    struct buf path = {0};
    field_path_from_pointer(pointer, &path);
    buf_separate(&path, ".");
    buf_add_string(&path, "metadata.annotations");
    return buf_steal(&path);
}

void
validate_topology(const struct field *root, const job_template_vec *templates, bool has_roles)
{
    struct topology_annotations requests[MAX_POD_SETS];
    size_t n = 0;
    VEC_FOR_EACH (template, templates) {
        const cJSON *annotations = json_get(template->template, "metadata.annotations");
        if (annotations) {
            char *path = annotations_path(template->pointer);
            requests[n++] = (struct topology_annotations){
                .path = path,
                .annotations = {annotations, root->errors, root, path, 0, false},
                .count = template->count,
                .group = json_member_string(annotations, ANNOTATION_GROUP_NAME),
            };
        }
    }

    for (const struct topology_annotations *request = requests; request < requests + n; request++) {
        check_mode(request);
        check_slices(request);
        check_constraints(request);
        check_group_name(request);
        if (request->group && has_roles) {
            check_group(request, requests, n);
        }
    }
    for (size_t i = 0; i < n; i++) {
        free(requests[i].path);
    }
}
