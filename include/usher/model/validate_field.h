/* validate_field.h: walking a JSON object and recording what is wrong with it.
 *
 * A 'struct field' is a value together with its path.  It points at the field above it, so both
 * live on the stack, and the path is spelled out only for an error. */
#pragma once

#include "usher/base/json.h"
#include "usher/base/vec.h"

enum field_error_type {
    FIELD_INVALID,
    FIELD_REQUIRED,
    FIELD_FORBIDDEN,
    FIELD_DUPLICATE,
    FIELD_NOT_FOUND,
    FIELD_UNSUPPORTED,
};

struct field_error {
    enum field_error_type type;
    char *path;           /* Like "spec.podSets[0].count" or "metadata.labels[usher/hold]". */
    char *value;          /* As JSON, cut if long.  NULL unless a scalar that 'type' shows. */
    char *detail;         /* May be empty. */
    const cJSON *nearest; /* The value, or else its nearest ancestor in the object. */
};

/* A zeroed struct is an empty list. */
struct field_errors {
    VEC(struct field_error) list;
};

void field_errors_destroy(struct field_errors *errors);

/* Both word errors as the API server does.  A long list is cut. */
void field_error_format(const struct field_error *error, struct buf *out);
void field_errors_format(const struct field_errors *errors, struct buf *out);

struct field {
    const cJSON *json; /* NULL if absent or null. */
    struct field_errors *errors;
    const struct field *parent;
    const char *name; /* NULL for an element of an array, which has 'index'. */
    size_t index;
    bool is_key; /* 'name' is a key of a map, not a path of the schema. */
};

struct field field_root(const cJSON *object, struct field_errors *errors);
struct field field_get(const struct field *parent, const char *path); /* As json_get(). */
struct field field_key(const struct field *map, const char *key);

/* A pointer to field_get()'s result, which lives until the end of the enclosing block. */
#define FIELD_AT(parent, path) ((const struct field[]){field_get(parent, path)})

/* An entry in the metadata of the object 'root'. */
#define FIELD_LABEL(root, key) field_key(FIELD_AT(root, "metadata.labels"), key)
#define FIELD_ANNOTATION(root, key) field_key(FIELD_AT(root, "metadata.annotations"), key)

/* Declares 'item' and makes it each element of an array, or each entry of a map, in turn. */
/* NOLINTBEGIN(bugprone-macro-parentheses): declared names cannot be bracketed. */
#define FIELD_FOR_EACH(item, container)                                                            \
    for (struct field item = field_first(container); item.json; field_next(&item))
/* NOLINTEND(bugprone-macro-parentheses) */
struct field field_first(const struct field *container);
void field_next(struct field *item);

/* Runs 'check' on 'object'.  If 'old' is not NULL, drops the errors that 'old' has too, so that an
 * object which is already invalid can still be repaired in steps, or deleted. */
typedef void field_check_fn(const struct field *root, const void *aux);
void field_validate(const cJSON *object, const cJSON *old, field_check_fn *check, const void *aux,
                    struct field_errors *errors);

/* NULL unless the value is a string. */
const char *field_string(const struct field *field);
void field_print_path(const struct field *field, struct buf *out);

/* Records an error in 'field'. */
void field_fail(const struct field *field, enum field_error_type type, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Each check records an error if the field is invalid, and returns whether it is valid.  An absent
 * field is valid. */
bool field_check_length(const struct field *list, size_t limit);
bool field_check_subdomain(const struct field *field);
bool field_check_qualified_name(const struct field *field); /* Such as the key of a label. */
bool field_check_label_value(const struct field *field);
bool field_check_true_or_false(const struct field *field); /* As strings. */
void field_check_labels(const struct field *map);
void field_check_annotations(const struct field *map);
void field_check_tolerations(const struct field *list); /* Only keys and values. */

/* Records an error unless 'field' has the value 'old', which is NULL for none. */
void field_check_unchanged(const struct field *field, const cJSON *old, const char *detail);

/* The syntax of names, for text that is only part of a field. */
bool name_is_subdomain(const char *text, size_t length);
bool name_is_dns_label(const char *text);
bool name_is_qualified(const char *text);
