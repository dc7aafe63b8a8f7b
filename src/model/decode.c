#include "decode.h"

#include <string.h>

const char *
decode_text(const cJSON *json, const char *path)
{
    return str_nonempty(json_string(json, path));
}

atom_t
decode_atom(void *owner, const cJSON *json, const char *path)
{
    return rc_atom(owner, decode_text(json, path));
}

const cJSON *
decode_array(const cJSON *json, const char *path)
{
    json = json_get(json, path);
    return json_is_array(json) ? json : NULL;
}

void
decode_atoms(void *owner, const cJSON *array, const char *path, atom_span *atoms)
{
    array = decode_array(array, "");
    atom_t *items = rc_array(owner, json_count(array), sizeof *items);
    *atoms = (atom_span){.items = items};
    JSON_FOR_EACH (element, array) {
        atom_t atom = decode_atom(owner, element, path);
        if (atom) {
            items[atoms->n++] = atom;
        }
    }
}

static int
compare_members(const void *a_, const void *b_)
{
    const struct object_member *a = a_, *b = b_;
    int order = strcmp(a->key, b->key);
    return order ? order : COMPARE(a->position, b->position);
}

void
members_sort(member_vec *members)
{
    VEC_SORT(members, compare_members);
    size_t n = 0;
    VEC_FOR_EACH (member, members) {
        if (!n || !str_equal(members->items[n - 1].key, member->key)) {
            members->items[n++] = *member;
        }
    }
    members->n = n;
}

member_vec
decode_members(const cJSON *object)
{
    member_vec members = {0};
    JSON_FOR_EACH (value, json_is_object(object) ? object : NULL) {
        if (!json_is_null(value)) {
            VEC_PUSH(&members, (struct object_member){value->string, value, members.n});
        }
    }
    members_sort(&members);
    return members;
}

bool
decode_is_string_map(const cJSON *json)
{
    JSON_FOR_EACH (value, json) {
        if (!json_is_string(value) && !json_is_null(value)) {
            return false;
        }
    }
    return !json || json_is_object(json);
}

void *
decode_object(const cJSON *object, size_t size)
{
    struct meta *meta = rc_new(size);
    meta_decode(meta, object, meta);
    return meta;
}

atom_t
decode_required_name(struct meta *meta, const cJSON *object, const char *path)
{
    atom_t name = decode_atom(meta, object, path);
    if (!name) {
        error_set_once(meta, &meta->error, "%s: must be a name", path);
    }
    return name;
}

atom_t
decode_optional_name(struct meta *meta, const cJSON *object, const char *path)
{
    const cJSON *json = json_get(object, path);
    return !json || json_is_string(json) ? decode_atom(meta, json, "")
                                         : decode_required_name(meta, object, path);
}

unsigned
decode_choice(struct meta *meta, const cJSON *object, const char *path, const char *const *names,
              size_t n_names)
{
    const cJSON *json = json_get(object, path);
    int index = str_index(json_string(json, ""), names, n_names);
    if (json && index < 0) {
        struct buf allowed = {0};
        for (size_t i = 0; i < n_names; i++) {
            if (names[i]) {
                buf_separate(&allowed, ", ");
                buf_add_string(&allowed, names[i]);
            }
        }
        error_set_once(meta, &meta->error, "%s: must be one of %s", path, buf_string(&allowed));
        buf_destroy(&allowed);
    }
    return (unsigned) MAX(index, 0);
}

usec_t
decode_time_limit(struct meta *meta, const cJSON *object, const char *key)
{
    const cJSON *json = json_member(json_get(object, "metadata.annotations"), key);
    int32_t seconds = meta_parse_seconds(json_string(json, ""));
    if (json && !seconds) {
        error_set_once(meta, &meta->error,
                       "metadata.annotations[%s]: must be a positive duration, like 30m or 12h",
                       key);
    }
    return seconds * USEC_SECOND;
}
