#include "sample.h"

#include <string.h>
#include <unistd.h>

#include "usher/base/rc.h"
#include "usher/base/vec.h"
#include "usher/base/yaml.h"

static VEC(const void *) objects;
static VEC(cJSON *) trees;
static VEC(char *) texts;
static uint64_t n_draws;

int
sample_teardown(void **state UNUSED)
{
    VEC_FOR_EACH (object, &objects) {
        rc_unref(*object);
    }
    VEC_FOR_EACH (tree, &trees) {
        json_free(*tree);
    }
    VEC_FOR_EACH (text, &texts) {
        free(*text);
    }
    VEC_DESTROY(&objects);
    VEC_DESTROY(&trees);
    VEC_DESTROY(&texts);
    n_draws = 0;
    return atom_count() ? -1 : 0;
}

const void *
sample_keep(const void *counted)
{
    VEC_PUSH(&objects, counted);
    return counted;
}

cJSON *
sample_keep_json(cJSON *json)
{
    VEC_PUSH(&trees, json);
    return json;
}

const char *
sample_keep_text(char *text)
{
    VEC_PUSH(&texts, text);
    return text;
}

cJSON *
sample(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    const char *text = sample_keep_text(xvasprintf(format, args));
    va_end(args);
    char *error = NULL;
    cJSON *documents = sample_keep_json(yaml_load_text("sample", text, strlen(text), &error));
    if (!documents) {
        fail_msg("%s in %s", error, text);
    }
    return (cJSON *) json_first(documents);
}

static cJSON *
child_of(const cJSON *parent, const char *key)
{
    int64_t index = -1;
    if (json_is_array(parent) && !str_to_int64(key, &index)) {
        return NULL;
    }
    JSON_FOR_EACH (child, parent) {
        if (json_is_array(parent) ? !index-- : str_equal(child->string, key)) {
            return (cJSON *) child;
        }
    }
    return NULL;
}

/* Returns what holds the value at 'pointer', and that value's key. */
static cJSON *
resolve(cJSON *json, const char *pointer, struct buf *key)
{
    for (pointer++; *pointer; pointer++) {
        if (*pointer == '/') {
            json = child_of(json, buf_string(key));
            buf_truncate(key, 0);
        } else if (*pointer == '~') {
            buf_add_char(key, *++pointer == '0' ? '~' : '/');
        } else {
            buf_add_char(key, *pointer);
        }
    }
    return json;
}

static bool
apply_step(cJSON *parent, const char *key, const char *op, const cJSON *value)
{
    cJSON *target = child_of(parent, key);
    if (str_equal(op, "test")) {
        return json_equal(json_get(target, ""), value);
    }
    if (str_equal(op, "remove") && target) {
        json_free(cJSON_DetachItemViaPointer(parent, target));
        return true;
    }
    if (str_equal(op, "add") && json_is_object(parent)) {
        json_set(parent, key, json_copy(value));
        return true;
    }
    return str_equal(op, "add") && json_is_array(parent) && str_equal(key, "-") &&
           json_add(parent, NULL, json_copy(value));
}

bool
sample_apply(cJSON *object, const cJSON *patch)
{
    bool ok = true;
    JSON_FOR_EACH (step, patch) {
        struct buf key = {0};
        cJSON *parent = resolve(object, json_string(step, "path"), &key);
        ok = ok && apply_step(parent, buf_string(&key), json_string(step, "op"),
                              json_member(step, "value"));
        buf_destroy(&key);
    }
    return ok;
}

uint64_t
sample_random(uint64_t limit)
{
    return hash_add(20, n_draws++) % limit;
}

void
sample_expect_part(const char *text, const char *part)
{
    if (!text || !strstr(text, part)) {
        fail_msg("\"%s\" lacks \"%s\"", str_or(text, "(nothing)"), part);
    }
}

void
sample_expect_json(const cJSON *actual, const cJSON *expected)
{
    if (!json_equal(actual, expected)) {
        fail_msg("got\n%s\nand not\n%s", sample_keep_text(json_to_string(actual)),
                 sample_keep_text(json_to_string(expected)));
    }
}

const struct config *
sample_load_config(const char *text, const char *gates, char **error)
{
    char path[] = "/tmp/usher-config-XXXXXX";
    int fd = mkstemp(path);
    assert_int_equal(write(fd, text, strlen(text)), strlen(text));
    close(fd);
    unsetenv("KUBERNETES_SERVICE_HOST");
    const struct config *config = config_load(path, gates, error);
    unlink(path);
    return config;
}

const char *
sample_show_amounts(const amount_span *amounts)
{
    struct buf text = {0};
    VEC_FOR_EACH (amount, amounts) {
        buf_separate(&text, " ");
        buf_printf(&text, "%s=%s", amount->resource,
                   amount_format(amount->resource, amount->value).text);
    }
    return sample_keep_text(buf_steal(&text));
}
