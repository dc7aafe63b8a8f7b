#include "schema.h"

#include <assert.h>
#include <inttypes.h>
#include <math.h>
#include <regex.h>
#include <string.h>

#include "cli/output/term.h"
#include "usher/base/rc.h"
#include "usher/base/spell.h"
#include "usher/base/table.h"
#include "usher/base/yaml.h"
#include "usher/model/names.h"
#include "usher/model/validate.h"

#define MAX_NAMESPACE_LENGTH 63

struct schemas {
    cJSON *crds;
    cJSON *metadata;       /* A CRD leaves this schema to the API server. */
    struct table patterns; /* Compiled regexes, by the JSON value of their source. */
};

static const char metadata_schema[] =
    "{type: object, required: [name], properties: {name: &text {type: string}, namespace: *text,"
    " generateName: *text, uid: *text, resourceVersion: *text, selfLink: *text,"
    " creationTimestamp: *text, deletionTimestamp: *text, generation: &number {type: integer},"
    " deletionGracePeriodSeconds: *number, finalizers: {type: array, items: *text},"
    " labels: &map {type: object, additionalProperties: *text}, annotations: *map,"
    " ownerReferences: &list {type: array}, managedFields: *list}}";

static void check_value(struct schemas *schemas, const struct field *field, const cJSON *schema);

static cJSON *
load(const char *text)
{
    char *error = NULL;
    cJSON *documents = yaml_load_text("built in", text, strlen(text), &error);
    assert(documents);
    return documents;
}

struct schemas *
schemas_create(void)
{
    struct schemas *schemas = xcalloc(1, sizeof *schemas);
    schemas->crds = load(schema_crds);
    schemas->metadata = load(metadata_schema);
    return schemas;
}

void
schemas_destroy(struct schemas *schemas)
{
    if (schemas) {
        TABLE_FOR_EACH (regex_t, pattern, &schemas->patterns) {
            regfree(pattern);
            free(pattern);
        }
        table_destroy(&schemas->patterns);
        json_free(schemas->metadata);
        json_free(schemas->crds);
        free(schemas);
    }
}

static bool
matches(struct schemas *schemas, const cJSON *source, const char *text)
{
    regex_t *pattern = table_find(&schemas->patterns, NULL, source);
    if (!pattern) {
        pattern = xmalloc(sizeof *pattern);
        int error = regcomp(pattern, json_string(source, ""), REG_EXTENDED | REG_NOSUB);
        assert(!error);
        table_put(&schemas->patterns, NULL, source, pattern);
    }
    return !regexec(pattern, text, 0, NULL, 0);
}

static bool
is_int_or_string(const cJSON *schema)
{
    return json_bool(schema, "x-kubernetes-int-or-string", false);
}

static bool
is_integer(const cJSON *json)
{
    double number = json_double(json, "", 0);
    return json_is_number(json) && number == floor(number) && fabs(number) <= (double) INT64_MAX;
}

/* NULL if 'json' has the type of 'schema'. */
static const char *
find_type_error(const cJSON *json, const cJSON *schema)
{
    const char *type = json_string(schema, "type");
    if (is_int_or_string(schema) && !is_integer(json) && !json_is_string(json)) {
        return "must be a whole number or a string; write a fraction in quotes, or like 500m";
    }
    if (str_equal(type, "string") && !json_is_string(json)) {
        return json_is_number(json) || json_is_bool(json) ? "must be a string; put it in quotes"
                                                          : "must be a string";
    }
    if (str_equal(type, "integer") && !is_integer(json)) {
        return "must be a whole number, without quotes";
    }
    return str_equal(type, "boolean") && !json_is_bool(json)    ? "must be true or false"
           : str_equal(type, "object") && !json_is_object(json) ? "must be a map"
           : str_equal(type, "array") && !json_is_array(json)   ? "must be a list"
                                                                : NULL;
}

static void
check_bounds(const struct field *field, const cJSON *schema, const char *min_key,
             const char *max_key, int64_t size, const char *unit)
{
    bool is_int32 = str_equal(json_string(schema, "format"), "int32");
    int64_t least = json_int(schema, min_key, is_int32 ? INT32_MIN : INT64_MIN);
    int64_t most = json_int(schema, max_key, is_int32 ? INT32_MAX : INT64_MAX);
    if (size < least || size > most) {
        field_fail(field, FIELD_INVALID, "must %s at %s %" PRId64 "%s", *unit ? "have" : "be",
                   size < least ? "least" : "most", size < least ? least : most, unit);
    }
}

static void
check_choice(const struct field *field, const cJSON *choices)
{
    VEC(const char *) names = {0};
    JSON_FOR_EACH (choice, choices) {
        VEC_PUSH(&names, json_string(choice, ""));
    }
    if (!json_contains(choices, field->json)) {
        validate_fail_choice(field, names.items, names.n);
    }
    VEC_DESTROY(&names);
}

static void
check_string(struct schemas *schemas, const struct field *field, const cJSON *schema)
{
    const char *text = field_string(field);
    const cJSON *pattern = json_get(schema, "pattern"), *choices = json_get(schema, "enum");
    check_bounds(field, schema, "minLength", "maxLength", (int64_t) term_width(text),
                 " character(s)");
    if (choices) {
        check_choice(field, choices);
    }
    if (pattern && !matches(schemas, pattern, text)) {
        if (!json_get(schema, "type")) { /* Only quantities have no type. */
            field_fail(field, FIELD_INVALID, "must be a quantity, such as 4, 500m or 8Gi");
        } else if (!str_has_prefix(json_string(pattern, ""), "^[a-z0-9]") ||
                   field_check_subdomain(field)) {
            field_fail(field, FIELD_INVALID, "must match %s", json_string(pattern, ""));
        }
    }
    if (str_equal(json_string(schema, "format"), "date-time") && !usec_parse(text)) {
        field_fail(field, FIELD_INVALID, "must be a time, such as 2026-03-02T09:00:00Z");
    }
}

/* The key that must be unique among the items of a set or a keyed list.  NULL for other lists. */
static atom_t
identify(void *owner, const cJSON *item, const cJSON *schema)
{
    struct buf text = {0};
    if (str_equal(json_string(schema, "x-kubernetes-list-type"), "set")) {
        json_print(item, &text);
    }
    JSON_FOR_EACH (key, json_get(schema, "x-kubernetes-list-map-keys")) {
        const cJSON *value = json_member(item, json_string(key, ""));
        if (value) {
            buf_separate(&text, ", ");
            json_print(value, &text);
        }
    }
    return rc_adopt_string(owner, text.data);
}

static void
check_list(struct schemas *schemas, const struct field *list, const cJSON *schema)
{
    void *owner = rc_new(0);
    struct table seen = {0};
    check_bounds(list, schema, "minItems", "maxItems", (int64_t) json_count(list->json),
                 " item(s)");
    FIELD_FOR_EACH (item, list) {
        atom_t identity = identify(owner, item.json, schema);
        const cJSON *earlier = identity ? table_put(&seen, NULL, identity, item.json) : NULL;
        if (earlier) {
            field_fail(&item, FIELD_DUPLICATE, "%.100s is already on line %d", identity,
                       yaml_line(earlier));
        }
        check_value(schemas, &item, json_get(schema, "items"));
    }
    table_destroy(&seen);
    rc_unref(owner);
}

/* Finds a field called 'name' at most 'depth' maps down, and appends its path to 'path'. */
static bool
find_below(const cJSON *schema, const char *name, int depth, struct buf *path)
{
    size_t length = path->length;
    JSON_FOR_EACH (property, json_get(schema, "properties")) {
        buf_printf(path, "%s%s", length ? "." : "", property->string);
        if (str_equal(property->string, name) || (depth && !str_equal(property->string, "status") &&
                                                  find_below(property, name, depth - 1, path))) {
            return true;
        }
        buf_truncate(path, length);
    }
    return false;
}

static void
fail_unknown(const struct field *field, const cJSON *schema)
{
    /* Fields' names in older manifests, each with today's name. */
    static const char *const renamed[][2] = {
        {"cohort", "cohortName"},
        {"parent", "parentName"},
        {"admissionChecks", "admissionChecksStrategy"},
    };
    const cJSON *properties = json_get(schema, "properties");
    struct spelling spelling = {.typed = field->name};
    JSON_FOR_EACH (property, properties) {
        spell_consider(&spelling, property->string);
    }
    for (size_t i = 0; i < ARRAY_SIZE(renamed); i++) {
        if (str_equal(field->name, renamed[i][0]) && json_member(properties, renamed[i][1])) {
            spelling.best = renamed[i][1];
        }
    }
    struct buf path = {0}, hint = {0};
    if (!spelling.best && find_below(schema, field->name, 2, &path)) {
        spelling.best = path.data;
    }
    spell_suggest(&spelling, &hint);
    field_fail(field, FIELD_FORBIDDEN, "unknown field%s", buf_string(&hint));
    buf_destroy(&hint);
    buf_destroy(&path);
}

static void
check_member(struct schemas *schemas, const struct field *member, const cJSON *schema)
{
    const cJSON *properties = json_get(schema, "properties");
    const cJSON *own = json_member(properties, member->name);
    bool is_top = !member->parent->parent;
    if (is_top && str_equal(member->name, "metadata")) {
        own = json_first(schemas->metadata);
    }
    if (!own && properties && !json_get(schema, "x-kubernetes-preserve-unknown-fields")) {
        fail_unknown(member, schema);
    } else if (!json_is_null(member->json) && !(is_top && str_equal(member->name, "status"))) {
        check_value(schemas, member, own ? own : json_get(schema, "additionalProperties"));
    }
}

static void
check_map(struct schemas *schemas, const struct field *map, const cJSON *schema)
{
    check_bounds(map, schema, "minProperties", "maxProperties", (int64_t) json_count(map->json),
                 " entries");
    FIELD_FOR_EACH (member, map) {
        member.is_key = !json_get(schema, "properties") || !name_is_qualified(member.name);
        check_member(schemas, &member, schema);
    }
    JSON_FOR_EACH (name, json_get(schema, "required")) {
        struct field required = field_get(map, json_string(name, ""));
        if (!required.json) {
            field_fail(&required, FIELD_REQUIRED, "%s", "");
        }
    }
}

/* 'schema' may be NULL, which allows anything. */
static void
check_value(struct schemas *schemas, const struct field *field, const cJSON *schema)
{
    if (!schema) {
        return;
    }
    const char *type_error = find_type_error(field->json, schema);
    if (type_error) {
        field_fail(field, FIELD_INVALID, "%s", type_error);
    } else if (json_is_object(field->json)) {
        check_map(schemas, field, schema);
    } else if (json_is_array(field->json)) {
        check_list(schemas, field, schema);
    } else if (json_is_string(field->json)) {
        check_string(schemas, field, schema);
    } else if (json_is_number(field->json)) {
        check_bounds(field, schema, "minimum", "maximum", json_int(field->json, "", 0), "");
    }
}

static void
check_metadata(const struct field *root, const cJSON *crd)
{
    struct field name = field_get(root, "metadata.name");
    struct field namespace = field_get(root, "metadata.namespace");
    const char *text = str_or(field_string(&namespace), "");
    if (!json_get(root->json, "metadata")) {
        field_fail(&name, FIELD_REQUIRED, "%s", "");
    }
    field_check_subdomain(&name);
    if (*text && str_equal(json_string(crd, "spec.scope"), "Namespaced") &&
        field_check_subdomain(&namespace) &&
        (strchr(text, '.') || strlen(text) > MAX_NAMESPACE_LENGTH)) {
        field_fail(&namespace, FIELD_INVALID, "must have no dots, and at most %d characters",
                   MAX_NAMESPACE_LENGTH);
    }
    field_check_labels(FIELD_AT(root, "metadata.labels"));
    field_check_annotations(FIELD_AT(root, "metadata.annotations"));
}

static const cJSON *
find_crd(const struct schemas *schemas, struct spelling *kind)
{
    JSON_FOR_EACH (crd, schemas->crds) {
        if (str_equal(json_string(crd, "spec.names.kind"), kind->typed)) {
            return crd;
        }
        spell_consider(kind, json_string(crd, "spec.names.kind"));
    }
    return NULL;
}

bool
schemas_have_kind(const struct schemas *schemas, const char *kind)
{
    return find_crd(schemas, &(struct spelling){.typed = kind}) != NULL;
}

static const cJSON *
find_schema(const cJSON *crd, const char *api_version)
{
    const char *group = str_or(json_string(crd, "spec.group"), "");
    size_t length = strlen(group);
    const char *name = str_has_prefix(api_version, group) && api_version[length] == '/'
                           ? api_version + length + 1
                           : "";
    return json_get(json_find(json_get(crd, "spec.versions"), "name", name),
                    "schema.openAPIV3Schema");
}

bool
schemas_check(struct schemas *schemas, const struct field *root)
{
    struct field kind = field_get(root, "kind"), version = field_get(root, "apiVersion");
    struct spelling spelling = {.typed = field_string(&kind)};
    const cJSON *crd = find_crd(schemas, &spelling);
    const cJSON *schema = find_schema(crd, str_or(field_string(&version), ""));
    if (!crd) {
        struct buf hint = {0};
        spell_suggest(&spelling, &hint);
        field_fail(&kind, FIELD_UNSUPPORTED, "Usher has no such kind%s", buf_string(&hint));
        buf_destroy(&hint);
    } else if (!schema) {
        field_fail(&version, FIELD_UNSUPPORTED, "must be %s",
                   str_equal(json_string(crd, "spec.group"), POLICY_GROUP) ? POLICY_API_VERSION
                                                                           : KUEUE_API_VERSION
                       ", or v1beta1");
    } else {
        check_value(schemas, root, schema);
        check_metadata(root, crd);
    }
    return schema != NULL;
}
