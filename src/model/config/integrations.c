/* The kinds of job to queue: integrations.frameworks, and the definitions in integrations.kinds. */
#include <string.h>

#include "config_reader.h"
#include "usher/base/spell.h"
#include "usher/model/pod_sets.h"

/* Every framework that Kueue knows.  The first is the default. */
static const struct framework {
    const char *name;
    bool implemented;
} frameworks[] = {
    {"batch/job", true},
    {"jobset.x-k8s.io/jobset", true},
    {"pod", true},
    {"deployment", true},
    {"statefulset", true},
    {"leaderworkerset.x-k8s.io/leaderworkerset", true},
    {"kubeflow.org/jaxjob", true},
    {"kubeflow.org/mpijob", true},
    {"kubeflow.org/paddlejob", true},
    {"kubeflow.org/pytorchjob", true},
    {"kubeflow.org/tfjob", true},
    {"kubeflow.org/xgboostjob", true},
    {"trainer.kubeflow.org/trainjob", false},
    {"ray.io/raycluster", true},
    {"ray.io/rayjob", true},
    {"ray.io/rayservice", false},
    {"sparkoperator.k8s.io/sparkapplication", false},
    {"workload.codeflare.dev/appwrapper", true},
};

char *
config_framework_name(const char *api_version, const char *kind)
{
    return str_to_lower(xasprintf("%.*s/%s", (int) strcspn(api_version, "/"), api_version, kind));
}

bool
config_is_known_framework(const char *name)
{
    for (size_t i = 0; i < ARRAY_SIZE(frameworks); i++) {
        if (str_equal(frameworks[i].name, name)) {
            return true;
        }
    }
    return false;
}

static void
check_test(struct config_reader *reader, const cJSON *test)
{
    static const char *const forms[] = {"path", "condition", "all", "any", "not"};
    if (!json_is_object(test)) {
        return;
    }
    size_t n = 0;
    for (size_t i = 0; i < ARRAY_SIZE(forms); i++) {
        const cJSON *form = json_get(test, forms[i]);
        n += json_first(form) || *str_or(json_string(form, ""), "");
        JSON_FOR_EACH (part, json_is_array(form) ? form : NULL) {
            check_test(reader, part);
        }
    }
    const cJSON *values = json_get(test, "in");
    if (n != 1 || json_count(test) > (values ? 2 : 1)) {
        config_fail(reader, test, "needs exactly one of path, condition, all, any and not");
    } else if (values && !(json_first(values) && json_get(test, "path"))) {
        config_fail(reader, values, "needs a path beside it, and at least one value");
    }
    check_test(reader, json_get(test, "not"));
}

static void
require_beside(struct config_reader *reader, const cJSON *map, const char *key, const char *other)
{
    if (json_get(map, key) && !json_get(map, other)) {
        config_fail(reader, json_get(map, key), "has no effect without %s", other);
    }
}

static void
check_pod_set(struct config_reader *reader, const cJSON *set)
{
    if (!json_get(set, "forEach") && !(json_get(set, "name") && json_get(set, "template"))) {
        config_fail(reader, set, "needs a name and a template, or forEach");
    }
    require_beside(reader, set, "nameFrom", "forEach");
    require_beside(reader, set, "order", "forEach");
    require_beside(reader, set, "subRankLabel", "rankLabel");
    require_beside(reader, set, "subRankLabel", "count.times");
}

/* Elsewhere in the file an empty string means an absent key.  A definition is kept as written, so
 * there it would be taken for a value. */
static void
refuse_empty_strings(struct config_reader *reader, const cJSON *json)
{
    if (str_equal(json_string(json, ""), "")) {
        config_fail(reader, json, "must not be empty");
    }
    JSON_FOR_EACH (part, json) {
        refuse_empty_strings(reader, part);
    }
}

static void
check_definition(struct config_reader *reader, const cJSON *definition)
{
    static const char *const tests[] = {"succeeded", "failed", "ready",
                                        "stopped",   "active", "ignore"};
    refuse_empty_strings(reader, definition);
    const cJSON *sets = json_get(definition, "podSets");
    if (!json_first(sets) || json_count(sets) > MAX_POD_SETS) {
        config_fail(reader, sets, "must have 1 to %d entries", MAX_POD_SETS);
    }
    JSON_FOR_EACH (set, sets) {
        check_pod_set(reader, set);
    }
    for (size_t i = 0; i < ARRAY_SIZE(tests); i++) {
        check_test(reader, json_get(definition, tests[i]));
    }
    JSON_FOR_EACH (rule, json_get(definition, "refuse")) {
        check_test(reader, json_get(rule, "when"));
    }
}

/* Checks and stores 'definitions', and appends their frameworks to 'names'. */
static void
read_definitions(struct config_reader *reader, const cJSON *definitions, atom_t *names)
{
    struct config *config = reader->config;
    atom_t *texts = rc_array(config, json_count(definitions), sizeof *texts);
    config->kinds.items = texts;
    JSON_FOR_EACH (definition, definitions) {
        check_definition(reader, definition);
        char *name = config_framework_name(json_string(definition, "apiVersion"),
                                           json_string(definition, "kind"));
        if (config_has_framework(config, name)) {
            config_fail(reader, json_get(definition, "kind"), "%s is defined twice", name);
        }
        names[config->frameworks.n++] = rc_adopt_string(config, name);
        texts[config->kinds.n++] = rc_adopt_string(config, json_to_string(definition));
    }
}

static const struct framework *
find_framework(struct config_reader *reader, const cJSON *item)
{
    struct spelling spelling = {.typed = json_string(item, "")};
    for (size_t i = 0; i < ARRAY_SIZE(frameworks); i++) {
        if (str_equal(frameworks[i].name, spelling.typed)) {
            return &frameworks[i];
        }
        spell_consider(&spelling, frameworks[i].name);
    }
    struct buf text = {0};
    config_print_word(spelling.typed, &text);
    spell_suggest(&spelling, &text);
    config_fail(reader, item, "unknown framework %s", buf_string(&text));
    buf_destroy(&text);
    return NULL;
}

static void
read_framework(struct config_reader *reader, const cJSON *list, const cJSON *item, atom_t *names)
{
    struct config *config = reader->config;
    for (const cJSON *earlier = json_first(list); earlier != item; earlier = earlier->next) {
        if (json_equal(earlier, item)) {
            config_fail(reader, item, "%s is listed twice", json_string(item, ""));
        }
    }
    const struct framework *framework =
        config_has_framework(config, json_string(item, "")) ? NULL : find_framework(reader, item);
    if (framework && framework->implemented) {
        names[config->frameworks.n++] = rc_atom(config, framework->name);
    } else if (framework) {
        config_warn(reader, item,
                    "Usher does not implement %s, and refuses such jobs if they have a queue label",
                    framework->name);
    }
}

void
config_read_integrations(struct config_reader *reader)
{
    struct config *config = reader->config;
    const cJSON *definitions = json_get(reader->root, "integrations.kinds");
    const cJSON *list = json_get(reader->root, "integrations.frameworks");
    definitions = json_is_array(definitions) ? definitions : NULL;
    atom_t *names =
        rc_array(config, json_count(definitions) + ARRAY_SIZE(frameworks), sizeof *names);
    config->frameworks.items = names;
    read_definitions(reader, definitions, names);
    for (const cJSON *item = json_first(list); item && !reader->error; item = item->next) {
        read_framework(reader, list, item, names);
    }
    if (!json_first(list)) {
        names[config->frameworks.n++] = rc_atom(config, frameworks[0].name);
    }
}
