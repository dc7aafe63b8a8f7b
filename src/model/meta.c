#include "usher/model/meta.h"

#include <ctype.h>

#include "decode.h"
#include "usher/model/intern.h"

/* A resourceVersion need not be a number.  Other text is hashed, so that versions still differ. */
static uint64_t
parse_version(const char *text)
{
    if (!text) {
        return 0;
    }
    char *end;
    uint64_t version = strtoull(text, &end, 10);
    return isdigit((unsigned char) *text) && !*end ? version : hash_string(text, 0);
}

/* Most objects of a kind have the same finalizers, so the list is interned. */
static atom_span
decode_finalizers(void *owner, const cJSON *array)
{
    if (!json_first(array)) {
        return (atom_span){0};
    }
    atom_t *names = rc_new(json_count(array) * sizeof *names);
    struct buf key = intern_key("finalizers");
    size_t n = 0;
    JSON_FOR_EACH (element, array) {
        if (decode_text(element, "")) {
            names[n] = decode_atom(names, element, "");
            intern_key_pointer(&key, names[n++]);
        }
    }
    return (atom_span){rc_adopt(owner, intern_object(names, &key)), n};
}

void
meta_decode(void *owner, const cJSON *object, struct meta *meta)
{
    const cJSON *json = json_member(object, "metadata");
    *meta = (struct meta){
        .namespace = decode_atom(owner, json, "namespace"),
        .name = decode_atom(owner, json, "name"),
        .uid = decode_atom(owner, json, "uid"),
        .version = parse_version(decode_text(json, "resourceVersion")),
        .generation = json_int(json, "generation", 0),
        .created = json_time(json, "creationTimestamp"),
        .deleting = json_member(json, "deletionTimestamp") != NULL,
        .finalizers = decode_finalizers(owner, decode_array(json, "finalizers")),
    };
}

bool
meta_has_finalizer(const struct meta *meta, const char *finalizer)
{
    return ATOMS_CONTAIN(&meta->finalizers, atom_find(finalizer));
}

const char *
meta_label(const cJSON *object, const char *key)
{
    return decode_text(json_member(json_get(object, "metadata.labels"), key), "");
}

bool
meta_has_label(const cJSON *object, const char *key)
{
    return json_member(json_get(object, "metadata.labels"), key) != NULL;
}

const char *
meta_annotation(const cJSON *object, const char *key)
{
    return decode_text(json_member(json_get(object, "metadata.annotations"), key), "");
}

bool
meta_parse_bool(const char *text, bool *value)
{
    static const char *const spellings[] = {
        "false", "true", "False", "True", "FALSE", "TRUE", "f", "t", "F", "T", "0", "1",
    };
    int index = str_index(text, spellings, ARRAY_SIZE(spellings));
    *value = index % 2 == 1;
    return index >= 0;
}

int32_t
meta_parse_seconds(const char *text)
{
    usec_t duration;
    return usec_parse_duration(text, &duration) && duration > 0 &&
                   duration <= INT32_MAX * USEC_SECOND
               ? (int32_t) ((duration + USEC_SECOND - 1) / USEC_SECOND)
               : 0;
}

void
error_set_once(void *owner, atom_t *error, const char *format, ...)
{
    if (!*error) {
        *error = rc_adopt_string(owner, FORMAT_VARARGS(format));
    }
}

const cJSON *
object_controller(const cJSON *object)
{
    JSON_FOR_EACH (reference, decode_array(object, "metadata.ownerReferences")) {
        if (json_bool(reference, "controller", false)) {
            return reference;
        }
    }
    return NULL;
}

void
owner_ref_decode(void *owner, const cJSON *object, struct owner_ref *ref)
{
    const cJSON *json = object_controller(object);
    ref->api_version = decode_atom(owner, json, "apiVersion");
    ref->kind = decode_atom(owner, json, "kind");
    ref->name = decode_atom(owner, json, "name");
    ref->uid = decode_atom(owner, json, "uid");
}

void
decode_conditions_into(void *owner, const cJSON *array, struct condition *items,
                       condition_span *conditions)
{
    *conditions = (condition_span){.items = items};
    JSON_FOR_EACH (json, array) {
        if (!decode_text(json, "type")) {
            continue;
        }
        const char *status = json_string(json, "status");
        items[conditions->n++] = (struct condition){
            .type = decode_atom(owner, json, "type"),
            .reason = decode_atom(owner, json, "reason"),
            .message = decode_atom(owner, json, "message"),
            .since = json_time(json, "lastTransitionTime"),
            .observed_generation = json_int32(json, "observedGeneration", 0),
            .status = str_equal(status, "True")    ? CONDITION_TRUE
                      : str_equal(status, "False") ? CONDITION_FALSE
                                                   : CONDITION_UNKNOWN,
        };
    }
}

const char *const condition_status_names[] = {
    [CONDITION_FALSE] = "False", [CONDITION_TRUE] = "True", [CONDITION_UNKNOWN] = "Unknown"};

void
conditions_decode(void *owner, const cJSON *array, condition_span *conditions)
{
    array = decode_array(array, "");
    struct condition *items = rc_array(owner, json_count(array), sizeof *items);
    decode_conditions_into(owner, array, items, conditions);
}

const struct condition *
condition_find(const condition_span *conditions, const char *type)
{
    VEC_FOR_EACH (condition, conditions) {
        if (str_equal(condition->type, type)) {
            return condition;
        }
    }
    return NULL;
}

const struct condition *
condition_if_true(const condition_span *conditions, const char *type)
{
    const struct condition *condition = condition_find(conditions, type);
    return condition && condition->status == CONDITION_TRUE ? condition : NULL;
}

bool
meta_has_same_spec(const struct meta *a, const struct meta *b)
{
    return a == b || (a && b && a->generation && a->generation == b->generation &&
                      a->uid == b->uid && a->deleting == b->deleting && a->error == b->error);
}
