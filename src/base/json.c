/* Reading, building and editing JSON trees. */
#include "usher/base/json.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "json_pool.h"
#include "usher/base/vec.h"

#define LARGEST_EXACT INT64_C(999999999999999)

/* With an allocator that cannot fail, no cJSON call can. */
__attribute__((constructor)) static void
set_allocator(void)
{
    cJSON_InitHooks(&(cJSON_Hooks){json_pool_alloc, json_pool_free});
}

static bool
has_type(const cJSON *json, int types)
{
    return json && (json->type & types);
}

bool
json_is_object(const cJSON *json)
{
    return has_type(json, cJSON_Object);
}

bool
json_is_array(const cJSON *json)
{
    return has_type(json, cJSON_Array);
}

bool
json_is_string(const cJSON *json)
{
    return has_type(json, cJSON_String);
}

bool
json_is_number(const cJSON *json)
{
    return has_type(json, cJSON_Number | cJSON_Raw);
}

bool
json_is_bool(const cJSON *json)
{
    return has_type(json, cJSON_True | cJSON_False);
}

bool
json_is_null(const cJSON *json)
{
    return has_type(json, cJSON_NULL);
}

cJSON *
json_copy(const cJSON *json)
{
    return cJSON_Duplicate(json, true);
}

void
json_free(cJSON *json)
{
    cJSON_Delete(json);
}

const cJSON *
json_first(const cJSON *container)
{
    return container ? container->child : NULL;
}

static cJSON *
find(const cJSON *object, const char *key, size_t length)
{
    for (cJSON *item = json_is_object(object) ? object->child : NULL; item; item = item->next) {
        if ((!length || item->string[0] == key[0]) && !strncmp(item->string, key, length) &&
            !item->string[length]) {
            return item;
        }
    }
    return NULL;
}

const cJSON *
json_member(const cJSON *object, const char *key)
{
    const cJSON *item = find(object, key, strlen(key));
    return json_is_null(item) ? NULL : item;
}

const cJSON *
json_get(const cJSON *json, const char *path)
{
    while (json && *path) {
        const char *end = strchrnul(path, '.');
        json = find(json, path, (size_t) (end - path));
        path = *end ? end + 1 : end;
    }
    return json_is_null(json) ? NULL : json;
}

const char *
json_string(const cJSON *json, const char *path)
{
    json = json_get(json, path);
    return json_is_string(json) ? json->valuestring : NULL;
}

const char *
json_member_string(const cJSON *object, const char *key)
{
    return json_string(json_member(object, key), "");
}

int64_t
json_int(const cJSON *json, const char *path, int64_t fallback)
{
    json = json_get(json, path);
    if (!json_is_number(json)) {
        return fallback;
    }
    if (has_type(json, cJSON_Raw)) {
        return strtoll(json->valuestring, NULL, 10);
    }
    double value = json->valuedouble;
    return value >= 0x1p63 ? INT64_MAX : value > -0x1p63 ? (int64_t) value : INT64_MIN;
}

int32_t
json_int32(const cJSON *json, const char *path, int32_t fallback)
{
    int64_t value = json_int(json, path, fallback);
    return (int32_t) MAX(INT32_MIN, MIN(value, INT32_MAX));
}

double
json_double(const cJSON *json, const char *path, double fallback)
{
    json = json_get(json, path);
    if (!json_is_number(json)) {
        return fallback;
    }
    return has_type(json, cJSON_Raw) ? strtod(json->valuestring, NULL) : json->valuedouble;
}

bool
json_bool(const cJSON *json, const char *path, bool fallback)
{
    json = json_get(json, path);
    return json_is_bool(json) ? has_type(json, cJSON_True) : fallback;
}

usec_t
json_time(const cJSON *json, const char *path)
{
    return usec_parse(json_string(json, path));
}

size_t
json_count(const cJSON *container)
{
    size_t n = 0;
    JSON_FOR_EACH (item, container) {
        n++;
    }
    return n;
}

const cJSON *
json_find(const cJSON *list, const char *path, const char *value)
{
    JSON_FOR_EACH (item, list) {
        if (str_equal(json_string(item, path), value)) {
            return item;
        }
    }
    return NULL;
}

bool
json_contains(const cJSON *list, const cJSON *value)
{
    JSON_FOR_EACH (item, list) {
        if (json_equal(item, value)) {
            return true;
        }
    }
    return false;
}

static int
compare_keys(const void *a_, const void *b_)
{
    const cJSON *const *a = a_, *const *b = b_;
    return strcmp((*a)->string, (*b)->string);
}

typedef VEC(const cJSON *) member_vec;

static member_vec
sorted_from(const cJSON *member)
{
    member_vec members = {0};
    for (; member; member = member->next) {
        VEC_PUSH(&members, member);
    }
    VEC_SORT(&members, compare_keys);
    return members;
}

/* Compares two objects' members from 'a' and 'b' on, in any order. */
static bool
members_equal(const cJSON *a, const cJSON *b)
{
    member_vec as = sorted_from(a), bs = sorted_from(b);
    bool equal = as.n == bs.n;
    for (size_t i = 0; equal && i < as.n; i++) {
        equal = !compare_keys(&as.items[i], &bs.items[i]) && json_equal(as.items[i], bs.items[i]);
    }
    VEC_DESTROY(&as);
    VEC_DESTROY(&bs);
    return equal;
}

/* cJSON_Compare() visits nested objects twice per level, which is exponential in their depth. */
static bool
children_equal(const cJSON *a, const cJSON *b)
{
    const cJSON *left = a->child, *right = b->child;
    for (; left && right; left = left->next, right = right->next) {
        if (json_is_object(a) && !str_equal(left->string, right->string)) {
            return members_equal(left, right);
        }
        if (!json_equal(left, right)) {
            return false;
        }
    }
    return !left && !right;
}

/* Compares a double, such as 1e18, with an integer that is kept as text. */
static bool
print_alike(const cJSON *a, const cJSON *b)
{
    char *x = json_to_string(a), *y = json_to_string(b);
    bool alike = str_equal(x, y);
    free(x);
    free(y);
    return alike;
}

bool
json_equal(const cJSON *a, const cJSON *b)
{
    if (json_is_number(a) && json_is_number(b) && a->type != b->type) {
        return print_alike(a, b);
    }
    if (!a || !b || a->type != b->type) {
        return a == b;
    }
    if (has_type(a, cJSON_Object | cJSON_Array)) {
        return children_equal(a, b);
    }
    return has_type(a, cJSON_Number) ? a->valuedouble == b->valuedouble
                                     : str_equal(a->valuestring, b->valuestring);
}

cJSON *
json_new_object(void)
{
    return cJSON_CreateObject();
}

cJSON *
json_new_array(void)
{
    return cJSON_CreateArray();
}

cJSON *
json_add(cJSON *parent, const char *key, cJSON *value)
{
    if (parent && value && key) {
        cJSON_AddItemToObject(parent, key, value);
    } else if (parent && value) {
        cJSON_AddItemToArray(parent, value);
    }
    return value;
}

cJSON *
json_add_object(cJSON *parent, const char *key)
{
    return json_add(parent, key, json_new_object());
}

cJSON *
json_add_array(cJSON *parent, const char *key)
{
    return json_add(parent, key, json_new_array());
}

cJSON *
json_add_string(cJSON *parent, const char *key, const char *value)
{
    return value ? json_add(parent, key, cJSON_CreateString(value)) : NULL;
}

cJSON *
json_adopt_string(cJSON *parent, const char *key, char *value)
{
    cJSON *string = json_add_string(parent, key, value);
    free(value);
    return string;
}

cJSON *
json_copy_member(cJSON *parent, const char *key, const cJSON *source)
{
    return json_add(parent, key, json_copy(json_member(source, key)));
}

cJSON *
json_add_int(cJSON *parent, const char *key, int64_t value)
{
    if (value >= -LARGEST_EXACT && value <= LARGEST_EXACT) {
        return json_add_double(parent, key, (double) value);
    }
    char text[24];
    snprintf(text, sizeof text, "%" PRId64, value);
    return json_add(parent, key, cJSON_CreateRaw(text));
}

cJSON *
json_add_double(cJSON *parent, const char *key, double value)
{
    return json_add(parent, key, cJSON_CreateNumber(value));
}

cJSON *
json_add_bool(cJSON *parent, const char *key, bool value)
{
    return json_add(parent, key, cJSON_CreateBool(value));
}

cJSON *
json_add_null(cJSON *parent, const char *key)
{
    return json_add(parent, key, cJSON_CreateNull());
}

cJSON *
json_add_time(cJSON *parent, const char *key, usec_t time)
{
    return json_add_string(parent, key, usec_format(time).text);
}

cJSON *
json_take(cJSON *object, const char *key)
{
    cJSON *item = find(object, key, strlen(key));
    return item ? cJSON_DetachItemViaPointer(object, item) : NULL;
}

void
json_remove(cJSON *object, const char *key)
{
    json_free(json_take(object, key));
}

cJSON *
json_set(cJSON *object, const char *key, cJSON *value)
{
    /* The old member is freed last, because 'key' may point into it. */
    cJSON *old = find(object, key, strlen(key));
    json_add(object, key, value);
    json_free(cJSON_DetachItemViaPointer(object, old));
    return value;
}

cJSON *
json_set_string(cJSON *object, const char *key, const char *value)
{
    return json_set(object, key, json_add_string(NULL, NULL, value));
}

void
json_increment(cJSON *object, const char *key)
{
    json_set(object, key, json_add_int(NULL, NULL, json_int(object, key, 0) + 1));
}

cJSON *
json_edit(cJSON *json, const char *path)
{
    return (cJSON *) json_get(json, path);
}

cJSON *
json_ensure(cJSON *object, const char *path)
{
    while (*path) {
        const char *end = strchrnul(path, '.');
        cJSON *child = find(object, path, (size_t) (end - path));
        if (!json_is_object(child)) {
            char *key = xstrndup(path, (size_t) (end - path));
            child = json_set(object, key, json_new_object());
            free(key);
        }
        object = child;
        path = *end ? end + 1 : end;
    }
    return object;
}

void
json_pointer_add(struct buf *pointer, const char *key, size_t length)
{
    buf_add_char(pointer, '/');
    for (const char *end = key + length; key < end; key++) {
        if (*key == '~' || *key == '/') {
            buf_add_string(pointer, *key == '~' ? "~0" : "~1");
        } else {
            buf_add_char(pointer, *key);
        }
    }
}

void
json_patch_add(cJSON *patch, const char *op, const char *pointer, const char *key, cJSON *value)
{
    struct buf path = {0};
    buf_add_string(&path, pointer);
    if (key) {
        json_pointer_add(&path, key, strlen(key));
    }
    cJSON *step = json_add_object(patch, NULL);
    json_add_string(step, "op", op);
    json_add_string(step, "path", path.data);
    json_add(step, "value", value);
    buf_destroy(&path);
}

void
json_patch_test(cJSON *patch, const char *pointer, const char *key, const char *expected)
{
    json_patch_add(patch, "test", pointer, key, json_add_string(NULL, NULL, expected));
}
