#include "usher/model/job_rules.h"

#include <stdio.h>

#include "usher/base/table.h"
#include "usher/model/intern.h"
#include "usher/model/names.h"
#include "usher/model/validate_field.h"

#define MET_VERSION 1
#define BLANKS " \t\r\n"

typedef VEC(struct dependency) dependency_vec;

static const char *const outcomes[] = {
    [AWAIT_SUCCEEDED] = "succeeded", [AWAIT_FAILED] = "failed", [AWAIT_ENDED] = "ended"};

const struct job_rules *
job_rules_make(const struct job_rules *draft)
{
    if (!draft->sweep && !draft->after.n) {
        return NULL;
    }
    struct job_rules *rules = rc_new(sizeof *rules);
    struct dependency *after = rc_copy(rules, draft->after.items, draft->after.n, sizeof *after);
    rules->sweep = rc_atom(rules, draft->sweep);
    rules->sweep_limit = draft->sweep ? draft->sweep_limit : 0;
    rules->after.items = after;
    rules->after.n = draft->after.n;

    struct buf key = intern_key("job_rules");
    intern_key_pointer(&key, rules->sweep);
    intern_key_number(&key, (uint64_t) rules->sweep_limit);
    for (size_t i = 0; i < rules->after.n; i++) {
        after[i].job = rc_atom(rules, after[i].job);
        intern_key_pointer(&key, after[i].job);
        intern_key_number(&key, after[i].outcome);
        intern_key_number(&key, after[i].state);
    }
    return intern_object(rules, &key);
}

static bool PRINTF_LIKE(3, 4)
    fail(struct job_rules_error *error, const char *key, const char *format, ...)
{
    char *cause = FORMAT_VARARGS(format);
    error->key = key;
    snprintf(error->cause, sizeof error->cause, "%s", cause);
    free(cause);
    return false;
}

/* In place. */
static char *
trim(char *text)
{
    text += strspn(text, BLANKS);
    for (size_t n = strlen(text); n && strchr(BLANKS, text[n - 1]); n--) {
        text[n - 1] = '\0';
    }
    return text;
}

/* Parses "NAME" or "NAME:OUTCOME", which is changed.  'scratch' keeps the name. */
static bool
parse_dependency(char *text, size_t number, void *scratch, struct dependency *dependency,
                 struct job_rules_error *error)
{
    const char *name = trim(strsep(&text, ":"));
    if (!name_is_subdomain(name, strlen(name))) {
        return fail(error, ANNOTATION_AFTER,
                    "item %zu must be the name of a job in this namespace, without its kind; "
                    "separate names with commas, like prep,clean:ended",
                    number);
    }
    int outcome = text ? str_index(str_to_lower(trim(text)), outcomes, ARRAY_SIZE(outcomes))
                       : AWAIT_SUCCEEDED;
    if (outcome < 0) {
        return fail(error, ANNOTATION_AFTER,
                    "the outcome after %.63s: must be succeeded, failed or ended", name);
    }
    *dependency =
        (struct dependency){rc_atom(scratch, name), .outcome = (enum awaited_outcome) outcome};
    return true;
}

/* 'seen' has the dependencies so far, by name and outcome. */
static bool
add_dependency(dependency_vec *after, struct table *seen, struct dependency dependency,
               const char *own_name, struct job_rules_error *error)
{
    if (str_equal(dependency.job, own_name)) {
        return fail(error, ANNOTATION_AFTER, "a job cannot wait for itself");
    }
    if (!table_put(seen, dependency.job, outcomes[dependency.outcome], after)) {
        VEC_PUSH(after, dependency);
    }
    if (table_find(seen, dependency.job, outcomes[AWAIT_SUCCEEDED]) &&
        table_find(seen, dependency.job, outcomes[AWAIT_FAILED])) {
        return fail(error, ANNOTATION_AFTER,
                    "%.63s cannot both succeed and fail; for either, write :ended", dependency.job);
    }
    return after->n <= MAX_DEPENDENCIES ||
           fail(error, ANNOTATION_AFTER, "must name at most %d jobs", MAX_DEPENDENCIES);
}

static bool
parse_after(char *text, const char *own_name, void *scratch, dependency_vec *after,
            struct job_rules_error *error)
{
    struct table seen = {0};
    bool ok = true;
    for (size_t number = 1; text && ok; number++) {
        char *item = trim(strsep(&text, ","));
        struct dependency dependency = {0};
        /* An empty item elsewhere is mostly a variable that was not set. */
        if (*item || text) {
            ok = parse_dependency(item, number, scratch, &dependency, error) &&
                 add_dependency(after, &seen, dependency, own_name, error);
        }
    }
    table_destroy(&seen);
    return ok;
}

static bool
parse_sweep(const char *name, const char *limit, struct job_rules *draft,
            struct job_rules_error *error)
{
    if (*name && (strchr(name, '/') || !name_is_qualified(name))) {
        return fail(error, ANNOTATION_SWEEP,
                    "must be at most 63 letters, digits, '-', '_' or '.', and begin and end with a "
                    "letter or a digit");
    }
    draft->sweep = str_nonempty(name);
    draft->sweep_limit = *limit ? str_to_count(limit) : 0;
    if (*limit && draft->sweep_limit < 1) {
        return fail(error, ANNOTATION_SWEEP_LIMIT, "must be a whole number from 1 to %d",
                    INT32_MAX);
    }
    return !*limit || *name ||
           fail(error, ANNOTATION_SWEEP_LIMIT, "needs " ANNOTATION_SWEEP " to name the sweep");
}

static char *
copy_trimmed(void *scratch, const char *text)
{
    text = str_or(text, "");
    return trim(rc_copy(scratch, text, strlen(text) + 1, 1));
}

const struct job_rules *
job_rules_parse(struct job_rules_text text, const char *own_name, struct job_rules_error *error)
{
    error->key = NULL;
    if (!text.after && !text.sweep && !text.sweep_limit) {
        return NULL;
    }
    void *scratch = rc_new(0);
    dependency_vec after = {0};
    struct job_rules draft = {0};
    bool ok = parse_after(copy_trimmed(scratch, text.after), own_name, scratch, &after, error) &&
              parse_sweep(copy_trimmed(scratch, text.sweep),
                          copy_trimmed(scratch, text.sweep_limit), &draft, error);
    draft.after.items = after.items;
    draft.after.n = after.n;
    const struct job_rules *rules = ok ? job_rules_make(&draft) : NULL;
    VEC_DESTROY(&after);
    rc_unref(scratch);
    return rules;
}

const struct job_rules *
job_rules_read(const cJSON *object, struct job_rules_error *error)
{
    struct job_rules_text text = {meta_annotation(object, ANNOTATION_AFTER),
                                  meta_annotation(object, ANNOTATION_SWEEP),
                                  meta_annotation(object, ANNOTATION_SWEEP_LIMIT)};
    return job_rules_parse(text, json_string(object, "metadata.name"), error);
}

const struct job_rules *
job_rules_decode(void *owner, const cJSON *object, struct meta *meta)
{
    struct job_rules_error error;
    const struct job_rules *rules = rc_adopt(owner, job_rules_read(object, &error));
    if (error.key) {
        error_set_once(owner, &meta->error, "metadata.annotations[%s]: %s", error.key, error.cause);
    }
    return rules;
}

void
dependency_print(const struct dependency *dependency, struct buf *list)
{
    buf_separate(list, ",");
    buf_add_string(list, dependency->job);
    if (dependency->outcome != AWAIT_SUCCEEDED) {
        buf_printf(list, ":%s", outcomes[dependency->outcome]);
    }
}

static void
add_annotation(cJSON *annotations, bool is_patch, const char *key, const char *value)
{
    if (!json_add_string(annotations, key, value) && is_patch) {
        json_add_null(annotations, key);
    }
}

void
job_rules_encode(const struct job_rules *rules, bool is_patch, cJSON *annotations)
{
    static const struct job_rules none;
    rules = rules ? rules : &none;
    struct buf after = {0}, limit = {0};
    VEC_FOR_EACH (dependency, &rules->after) {
        dependency_print(dependency, &after);
    }
    if (rules->sweep_limit) {
        buf_printf(&limit, "%d", rules->sweep_limit);
    }
    add_annotation(annotations, is_patch, ANNOTATION_AFTER, after.data);
    add_annotation(annotations, is_patch, ANNOTATION_SWEEP, rules->sweep);
    add_annotation(annotations, is_patch, ANNOTATION_SWEEP_LIMIT, limit.data);
    buf_destroy(&after);
    buf_destroy(&limit);
}

const struct job_rules *
met_dependencies_decode(const char *text)
{
    cJSON *json = json_parse_string(text);
    const char *list = json_int(json, "v", 0) == MET_VERSION ? json_string(json, "after") : NULL;
    struct job_rules_error error;
    const struct job_rules *met =
        job_rules_parse((struct job_rules_text){.after = list}, NULL, &error);
    json_free(json);
    return met;
}

char *
met_dependencies_encode(const char *list)
{
    cJSON *json = json_new_object();
    json_add_int(json, "v", MET_VERSION);
    json_add_string(json, "after", list);
    char *text = json_to_string(json);
    json_free(json);
    return text;
}
