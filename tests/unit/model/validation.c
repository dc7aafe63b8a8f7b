#include "validation.h"

#include <string.h>

#include "unit/test.h"
#include "usher/base/yaml.h"

static cJSON *
load(const char *text)
{
    char *error = NULL;
    cJSON *documents = yaml_load_text("case", text, strlen(text), &error);
    if (!documents) {
        fail_msg("%s in %s", error, text);
    }
    cJSON *object = json_copy(json_first(documents));
    json_free(documents);
    return object;
}

static char *
verdict(validation_fn *validate, const cJSON *object, const cJSON *old)
{
    struct field_errors errors = {0};
    struct buf message = {0};
    validate(object, old, &errors);
    field_errors_format(&errors, &message);
    field_errors_destroy(&errors);
    return buf_steal(&message);
}

/* Swaps each value under 'node' in turn for others, in place. */
static void
try_wrong_types(validation_fn *validate, const cJSON *object, const cJSON *sound, cJSON *node)
{
    cJSON *others = json_parse_string("[null, -7, \"x\", true, [], [null, 1], {\"a\": []}]");
    for (cJSON *child = node->child; child; child = child->next) {
        cJSON saved = *child;
        JSON_FOR_EACH (other, others) {
            child->type = other->type;
            child->child = other->child;
            child->valuestring = other->valuestring;
            child->valuedouble = other->valuedouble;
            free(verdict(validate, object, sound));
            free(verdict(validate, sound, object));
        }
        *child = saved;
        try_wrong_types(validate, object, sound, child);
    }
    json_free(others);
}

void
validation_expect(validation_fn *validate, const struct validation_case *cases, size_t n)
{
    for (const struct validation_case *each = cases; each < cases + n; each++) {
        cJSON *object = load(each->object), *old = each->old ? load(each->old) : NULL;
        char *message = verdict(validate, object, old);
        if (each->expected ? !strstr(message, each->expected) : *message) {
            fail_msg("%s\nexpected: %s\ngot: %s", each->object, str_or(each->expected, "no error"),
                     message);
        }
        free(message);

        cJSON *copy = json_copy(object);
        message = verdict(validate, object, copy);
        assert_string_equal(message, "");
        free(message);
        try_wrong_types(validate, object, copy, object);
        json_free(copy);
        json_free(object);
        json_free(old);
    }
}
