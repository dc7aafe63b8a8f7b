#include "kind_definition.h"

#include <strings.h>

#include "kind.h"
#include "usher/model/field_path.h"

/* Whether 'value' is among the strings of 'list' or, without a list, not false, zero or empty. */
static bool
is_wanted(const cJSON *value, const void *list)
{
    if (list) {
        return json_contains(list, value);
    }
    return json_bool(value, "", false) || json_double(value, "", 0) != 0 ||
           *str_or(json_string(value, ""), "") || json_first(value);
}

/* Whether 'test' holds for 'object'.  Sets '*cause' to the last true condition that it looked
 * at. */
static bool
passes(const cJSON *test, const cJSON *object, const cJSON **cause)
{
    const char *path = json_string(test, "path"), *type = json_string(test, "condition");
    if (path) {
        return field_path_any(object, path, is_wanted, json_get(test, "in"));
    }
    if (type) {
        const cJSON *condition = kind_true_condition(object, type);
        *cause = condition ? condition : *cause;
        return condition != NULL;
    }
    if (json_get(test, "not")) {
        const cJSON *no_cause = NULL;
        return !passes(json_get(test, "not"), object, &no_cause);
    }
    bool needs_all = json_get(test, "all") != NULL;
    JSON_FOR_EACH (part, json_get(test, needs_all ? "all" : "any")) {
        if (passes(part, object, cause) != needs_all) {
            return !needs_all;
        }
    }
    return needs_all;
}

bool
definition_holds(const cJSON *definition, const char *key, const cJSON *object)
{
    const cJSON *cause = NULL;
    return passes(json_get(definition, key), object, &cause);
}

static bool
read_outcome(const cJSON *definition, const char *key, enum job_outcome outcome,
             const cJSON *object, struct job *job)
{
    const cJSON *cause = NULL;
    if (!passes(json_get(definition, key), object, &cause)) {
        return false;
    }
    const cJSON *message = field_path_get(object, json_string(definition, "message"));
    const cJSON *time = field_path_get(object, json_string(definition, "endTime"));
    kind_set_outcome(job, outcome, message ? message : json_get(cause, "message"),
                     time ? time : json_get(cause, "lastTransitionTime"));
    return true;
}

static enum job_answer
read_answer(const cJSON *definition, const char *key, const cJSON *object)
{
    return json_get(definition, key) ? job_says(definition_holds(definition, key, object))
                                     : JOB_SILENT;
}

void
definition_read_status(const cJSON *definition, const cJSON *object, struct job *job)
{
    if (!read_outcome(definition, "succeeded", JOB_SUCCEEDED, object, job)) {
        read_outcome(definition, "failed", JOB_FAILED, object, job);
    }
    job->ready = read_answer(definition, "ready", object);
    job->stopped = read_answer(definition, "stopped", object);
    job->active = definition_holds(definition, "active", object);
}

/* One entry of a definition's podSets, and the part of the job that the entry's paths start
 * from. */
struct pod_set_scope {
    const cJSON *set;
    const cJSON *json;
    struct buf pointer;
    job_template_vec *templates;
};

/* Returns the number in the job at the path that the podSets entry has under 'key'. */
static int64_t
read_number(struct pod_set_scope *scope, const char *key, int32_t fallback)
{
    const char *path = json_string(scope->set, key);
    const cJSON *value = field_path_get(scope->json, path);
    if (value && !kind_is_count(value)) {
        size_t length = scope->pointer.length;
        field_path_to_pointer(path, &scope->pointer);
        job_templates_refuse(scope->templates, buf_string(&scope->pointer), KIND_NO_COUNT);
        buf_truncate(&scope->pointer, length);
    }
    return kind_count(value, "", fallback);
}

static void
read_count(struct pod_set_scope *scope, struct job_template *template)
{
    int64_t replicas = read_number(scope, "count.path", json_int32(scope->set, "count.default", 1));
    int64_t least = read_number(scope, "count.atLeast", 0);
    int64_t most = read_number(scope, "count.atMost", INT32_MAX);
    int64_t size = read_number(scope, "count.times", 1);
    replicas = replicas < least ? least : MIN(replicas, most);
    size = MAX(size, 1);
    template->count = (int32_t) MIN(replicas * size, INT32_MAX);

    const char *rank_label = json_string(scope->set, "rankLabel");
    template->index_label = size > 1 ? json_string(scope->set, "subRankLabel") : rank_label;
    if (size > 1 && template->index_label) {
        template->subgroup_label = rank_label;
        template->subgroup_count = (int32_t) replicas;
    }
}

static void
add_template(struct pod_set_scope *scope, const char *name)
{
    const char *path = str_or(json_string(scope->set, "template"), "");
    struct job_template template = {.name = name, .template = field_path_get(scope->json, path)};
    if (template.template || !json_bool(scope->set, "optional", false)) {
        read_count(scope, &template);
        field_path_to_pointer(path, &scope->pointer);
        job_templates_add(scope->templates, buf_string(&scope->pointer), template);
    }
}

/* 'key' is the item's key in a map, or its index in a list. */
static void
add_item(const struct pod_set_scope *outer, const cJSON *item, const char *key)
{
    struct pod_set_scope scope = {outer->set, item, .templates = outer->templates};
    buf_add_string(&scope.pointer, buf_string(&outer->pointer));
    json_pointer_add(&scope.pointer, key, strlen(key));

    const char *prefix = json_string(scope.set, "name");
    const char *own = json_string(field_path_get(item, json_string(scope.set, "nameFrom")), "");
    add_template(&scope, job_templates_printf(scope.templates, "%s%s%s", str_or(prefix, ""),
                                              prefix ? "-" : "", str_or(own, key)));
    buf_destroy(&scope.pointer);
}

/* Returns the index of an item's key in 'order', or the length of 'order' if it is not there. */
static size_t
rank_of(const cJSON *item, const cJSON *order)
{
    size_t rank = 0;
    JSON_FOR_EACH (key, order) {
        if (item->string && !strcasecmp(item->string, json_string(key, ""))) {
            break;
        }
        rank++;
    }
    return rank;
}

static void
add_each(struct pod_set_scope *scope, const char *path)
{
    const cJSON *items = field_path_get(scope->json, path), *order = json_get(scope->set, "order");
    field_path_to_pointer(path, &scope->pointer);
    if (items && !json_is_array(items) && !json_is_object(items)) {
        job_templates_refuse(scope->templates, buf_string(&scope->pointer),
                             "must be a list or a map");
    }
    for (size_t rank = 0; rank <= json_count(order); rank++) {
        size_t index = 0;
        JSON_FOR_EACH (item, items) {
            if (rank_of(item, order) == rank && !json_is_null(item)) {
                add_item(scope, item,
                         item->string ? item->string
                                      : job_templates_printf(scope->templates, "%zu", index));
            }
            index++;
        }
    }
}

static void
apply_refusals(const cJSON *definition, const cJSON *object, job_template_vec *templates)
{
    JSON_FOR_EACH (rule, json_get(definition, "refuse")) {
        if (definition_holds(rule, "when", object)) {
            struct buf pointer = {0};
            field_path_to_pointer(json_string(rule, "field"), &pointer);
            job_templates_refuse(templates, buf_string(&pointer), json_string(rule, "message"));
            buf_destroy(&pointer);
        }
    }
}

void
definition_templates(const cJSON *definition, const cJSON *object, job_template_vec *templates)
{
    apply_refusals(definition, object, templates);
    JSON_FOR_EACH (set, json_get(definition, "podSets")) {
        struct pod_set_scope scope = {set, object, .templates = templates};
        if (json_string(set, "forEach")) {
            add_each(&scope, json_string(set, "forEach"));
        } else {
            add_template(&scope, json_string(set, "name"));
        }
        buf_destroy(&scope.pointer);
    }
}
