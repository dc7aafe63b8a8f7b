#include "usher/model/validate_field.h"

#include <ctype.h>
#include <string.h>

/* Messages repeat users' text, and must stay readable whatever it is. */
#define MAX_SHOWN_SIZE 400
#define MAX_SHOWN_ERRORS 20

#define MAX_SUBDOMAIN_LENGTH 253
#define MAX_NAME_LENGTH 63

static void
field_error_destroy(struct field_error *error)
{
    free(error->path);
    free(error->value);
    free(error->detail);
}

void
field_errors_destroy(struct field_errors *errors)
{
    VEC_FOR_EACH (error, &errors->list) {
        field_error_destroy(error);
    }
    VEC_DESTROY(&errors->list);
}

static int
compare_errors(const void *a_, const void *b_)
{
    const struct field_error *a = a_, *b = b_;
    int order = strcmp(a->path, b->path);
    order = order ? order : strcmp(a->detail, b->detail);
    return order ? order : strcmp(str_or(a->value, ""), str_or(b->value, ""));
}

static void
drop_known(struct field_errors *errors, struct field_errors *known)
{
    VEC_SORT(&known->list, compare_errors);
    size_t n_left = 0;
    VEC_FOR_EACH (error, &errors->list) {
        if (bsearch(error, known->list.items, known->list.n, sizeof *error, compare_errors)) {
            field_error_destroy(error);
        } else {
            errors->list.items[n_left++] = *error;
        }
    }
    errors->list.n = n_left;
}

void
field_validate(const cJSON *object, const cJSON *old, field_check_fn *check, const void *aux,
               struct field_errors *errors)
{
    struct field root = field_root(object, errors);
    check(&root, aux);
    if (old && errors->list.n) {
        struct field_errors known = {0};
        root = field_root(old, &known);
        check(&root, aux);
        if (known.list.n) {
            drop_known(errors, &known);
        }
        field_errors_destroy(&known);
    }
}

void
field_error_format(const struct field_error *error, struct buf *out)
{
    static const char *const type_names[] = {
        [FIELD_INVALID] = "Invalid value", [FIELD_REQUIRED] = "Required value",
        [FIELD_FORBIDDEN] = "Forbidden",   [FIELD_DUPLICATE] = "Duplicate value",
        [FIELD_NOT_FOUND] = "Not found",   [FIELD_UNSUPPORTED] = "Unsupported value",
    };
    buf_printf(out, "%s: %s", error->path, type_names[error->type]);
    if (error->value) {
        buf_printf(out, ": %s", error->value);
    }
    if (*error->detail) {
        buf_printf(out, ": %s", error->detail);
    }
}

void
field_errors_format(const struct field_errors *errors, struct buf *out)
{
    size_t n = errors->list.n;
    buf_add_string(out, n > 1 ? "[" : "");
    for (size_t i = 0; i < MIN(n, MAX_SHOWN_ERRORS); i++) {
        buf_add_string(out, i ? ", " : "");
        field_error_format(&errors->list.items[i], out);
    }
    if (n > MAX_SHOWN_ERRORS) {
        buf_printf(out, ", and %zu more", n - MAX_SHOWN_ERRORS);
    }
    buf_add_string(out, n > 1 ? "]" : "");
}

struct field
field_root(const cJSON *object, struct field_errors *errors)
{
    return (struct field){.json = object, .errors = errors};
}

struct field
field_get(const struct field *parent, const char *path)
{
    return (struct field){json_get(parent->json, path), parent->errors, parent, path, 0, false};
}

struct field
field_key(const struct field *map, const char *key)
{
    return (struct field){json_member(map->json, key), map->errors, map, key, 0, true};
}

struct field
field_first(const struct field *container)
{
    const cJSON *first = json_first(container->json);
    return (struct field){first, container->errors, container, first ? first->string : NULL, 0,
                          true};
}

void
field_next(struct field *item)
{
    item->json = item->json->next;
    item->name = item->json ? item->json->string : NULL;
    item->index++;
}

const char *
field_string(const struct field *field)
{
    return json_string(field->json, "");
}

void
field_print_path(const struct field *field, struct buf *out)
{
    if (!field->parent) {
        return;
    }
    field_print_path(field->parent, out);
    if (!field->name) {
        buf_printf(out, "[%zu]", field->index);
    } else if (!field->is_key) {
        buf_printf(out, "%s%s", field->parent->parent ? "." : "", field->name);
    } else if (name_is_qualified(field->name)) {
        buf_printf(out, "[%s]", field->name);
    } else {
        buf_add_char(out, '[');
        json_print_shortened(field->name, MAX_SHOWN_SIZE, out);
        buf_add_char(out, ']');
    }
}

static char *
shown_value(const cJSON *json)
{
    struct buf text = {0};
    if (json_is_string(json)) {
        json_print_shortened(json_string(json, ""), MAX_SHOWN_SIZE, &text);
    } else if (json_is_number(json) || json_is_bool(json)) {
        json_print(json, &text);
    }
    return text.data;
}

static const cJSON *
find_nearest(const struct field *field)
{
    if (field->json || !field->parent) {
        return field->json;
    }
    const cJSON *found = NULL;
    char *path = xstrdup(field->is_key ? "" : field->name);
    for (char *dot; !found && (dot = strrchr(path, '.'));) {
        *dot = '\0';
        found = json_get(field->parent->json, path);
    }
    free(path);
    return found ? found : find_nearest(field->parent);
}

void
field_fail(const struct field *field, enum field_error_type type, const char *format, ...)
{
    struct field_error error = {.type = type, .nearest = find_nearest(field)};
    struct buf path = {0};
    field_print_path(field, &path);
    error.path = buf_steal(&path);
    if (type != FIELD_REQUIRED && type != FIELD_FORBIDDEN) {
        error.value = shown_value(field->json);
    }

    error.detail = FORMAT_VARARGS(format);
    VEC_PUSH(&field->errors->list, error);
}

bool
name_is_subdomain(const char *text, size_t length)
{
    for (size_t i = 0; i < length; i++) {
        unsigned char c = (unsigned char) text[i];
        bool inside = i > 0 && i + 1 < length && text[i - 1] != '.' && text[i + 1] != '.';
        if (!islower(c) && !isdigit(c) && !(inside && (c == '-' || c == '.'))) {
            return false;
        }
    }
    return length > 0 && length <= MAX_SUBDOMAIN_LENGTH;
}

bool
name_is_dns_label(const char *text)
{
    size_t length = strcspn(text, ".");
    return !text[length] && length <= MAX_NAME_LENGTH && name_is_subdomain(text, length);
}

/* Whether 'text' is valid as a label's value, or as the part of a key after the slash. */
static bool
is_short_name(const char *text)
{
    size_t length = strlen(text);
    for (size_t i = 0; i < length; i++) {
        bool inside = i > 0 && i + 1 < length;
        if (!isalnum((unsigned char) text[i]) && !(inside && strchr("-_.", text[i]))) {
            return false;
        }
    }
    return length > 0 && length <= MAX_NAME_LENGTH;
}

bool
name_is_qualified(const char *text)
{
    const char *slash = strchr(text, '/');
    return slash ? name_is_subdomain(text, (size_t) (slash - text)) && is_short_name(slash + 1)
                 : is_short_name(text);
}

static bool
expect(const struct field *field, bool is_valid, const char *detail)
{
    if (field->json && !is_valid) {
        field_fail(field, FIELD_INVALID, "%s", detail);
        return false;
    }
    return true;
}

#define SHORT_NAME_RULE                                                                            \
    "must consist of alphanumeric characters, '-', '_' or '.', must start and end with an "        \
    "alphanumeric character, and must be no more than 63 characters"
#define QUALIFIED_NAME_RULE                                                                        \
    "name part " SHORT_NAME_RULE "; a DNS subdomain and '/' may come before it"

bool
field_check_length(const struct field *list, size_t limit)
{
    size_t n = json_count(list->json);
    if (n > limit) {
        field_fail(list, FIELD_INVALID, "must have at most %zu items, and has %zu", limit, n);
    }
    return n <= limit;
}

bool
field_check_subdomain(const struct field *field)
{
    const char *text = str_or(field_string(field), "");
    return expect(field, name_is_subdomain(text, strlen(text)),
                  "a lowercase RFC 1123 subdomain must consist of lower case alphanumeric "
                  "characters, '-' or '.', must start and end with an alphanumeric character, and "
                  "must be no more than 253 characters");
}

bool
field_check_qualified_name(const struct field *field)
{
    return expect(field, name_is_qualified(str_or(field_string(field), "")), QUALIFIED_NAME_RULE);
}

bool
field_check_label_value(const struct field *field)
{
    const char *text = field_string(field);
    return expect(field, text && (!*text || is_short_name(text)),
                  "a label value that is not empty " SHORT_NAME_RULE);
}

bool
field_check_true_or_false(const struct field *field)
{
    const char *text = field_string(field);
    return expect(field, str_equal(text, "true") || str_equal(text, "false"),
                  "must be \"true\" or \"false\"");
}

static bool
check_is_map(const struct field *map)
{
    return expect(map, json_is_object(map->json), "must be a map of strings");
}

static void
check_key(const struct field *entry, const char *key)
{
    if (!name_is_qualified(key)) {
        struct field without_value = *entry;
        without_value.json = NULL;
        field_fail(&without_value, FIELD_INVALID, "the key's " QUALIFIED_NAME_RULE);
    }
}

void
field_check_labels(const struct field *map)
{
    if (check_is_map(map)) {
        FIELD_FOR_EACH (label, map) {
            check_key(&label, label.name);
            field_check_label_value(&label);
        }
    }
}

void
field_check_annotations(const struct field *map)
{
    if (check_is_map(map)) {
        FIELD_FOR_EACH (annotation, map) {
            /* Unlike a label's, the key may have capitals in its prefix. */
            char *key = str_to_lower(xstrdup(annotation.name));
            check_key(&annotation, key);
            free(key);
            expect(&annotation, json_is_string(annotation.json), "must be a string");
        }
    }
}

void
field_check_tolerations(const struct field *list)
{
    FIELD_FOR_EACH (toleration, list) {
        struct field key = field_get(&toleration, "key"), value = field_get(&toleration, "value");
        if (!str_equal(field_string(&key), "")) {
            field_check_qualified_name(&key);
        }
        field_check_label_value(&value);
    }
}

void
field_check_unchanged(const struct field *field, const cJSON *old, const char *detail)
{
    if (!json_equal(field->json, old)) {
        field_fail(field, FIELD_INVALID, "field is immutable%s%s", *detail ? " " : "", detail);
    }
}
