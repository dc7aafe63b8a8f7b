/* decode.h: helpers for the model's decoders.  None trusts the JSON type of any value. */
#pragma once

#include "usher/base/json.h"
#include "usher/model/labels.h"
#include "usher/model/resources.h"

/* A path in a pod's spec. */
#define REQUIRED_AFFINITY "affinity.nodeAffinity.requiredDuringSchedulingIgnoredDuringExecution"

/* Each gives NULL for a value that is absent, of another type, or an empty string. */
const char *decode_text(const cJSON *json, const char *path);
atom_t decode_atom(void *owner, const cJSON *json, const char *path);
const cJSON *decode_array(const cJSON *json, const char *path);

/* Collects the string at 'path' of each element of 'array' that has one. */
void decode_atoms(void *owner, const cJSON *array, const char *path, atom_span *atoms);

struct object_member {
    const char *key;
    const cJSON *value;
    size_t position;
};

typedef VEC(struct object_member) member_vec;

/* Sorts by key.  Of members with equal keys, keeps only the one with the lowest position. */
void members_sort(member_vec *members);

/* The members of 'object' that are not null, sorted.  The caller destroys the result. */
member_vec decode_members(const cJSON *object);

/* Whether 'json' is absent, or an object of strings. */
bool decode_is_string_map(const cJSON *json);

/* conditions_decode(), with 'items' as room for every element of 'array'. */
void decode_conditions_into(void *owner, const cJSON *array, struct condition *items,
                            condition_span *conditions);

/* Decodes a list of {key, operator, values}.  Returns NULL, or "[<index>].<field>: <cause>". */
atom_t requirements_decode(void *owner, const cJSON *array, requirement_span *requirements);

/* Reads a quantity of at least 0 and returns NULL, or else stores 0 and returns what is wrong. */
const char *decode_nonnegative(const cJSON *json, quantity_t *quantity);

/* As quantities_decode(), but a negative quantity is an error. */
atom_t quantities_decode_nonnegative(void *owner, const cJSON *map, quantity_span *quantities);

/* The order of a QueuePolicy's exceptions. */
int user_exception_compare(const void *a, const void *b);

/* Returns a zeroed object of 'size' bytes that begins with the meta of 'object'.  The functions
 * after it take that meta as the owner, and put what is wrong in its 'error'. */
void *decode_object(const cJSON *object, size_t size);

atom_t decode_required_name(struct meta *meta, const cJSON *object, const char *path);
atom_t decode_optional_name(struct meta *meta, const cJSON *object, const char *path);

/* The positive duration in the annotation 'key', in whole seconds, or 0 if there is none. */
usec_t decode_time_limit(struct meta *meta, const cJSON *object, const char *key);

/* The index among 'names' of the value at 'path'.  The first is the default, and any may be NULL.
 */
unsigned decode_choice(struct meta *meta, const cJSON *object, const char *path,
                       const char *const *names, size_t n_names);
#define DECODE_CHOICE(meta, object, path, ...)                                                     \
    decode_choice(meta, object, path, (const char *const[]){__VA_ARGS__},                          \
                  sizeof((const char *const[]){__VA_ARGS__}) / sizeof(const char *))
