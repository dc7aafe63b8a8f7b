/* The rules that several kinds share. */
#include "usher/model/validate.h"

#include <string.h>

#include "usher/base/spell.h"
#include "usher/model/job_rules.h"
#include "usher/model/names.h"

#define MAX_GATES 256
#define MAX_GATE_LENGTH 63

bool
validate_quantity(const struct field *field, quantity_t *quantity)
{
    if (!field->json) {
        return false;
    }
    if (!quantity_decode(field->json, quantity)) {
        field_fail(field, FIELD_INVALID, "must be a quantity, such as 4, 500m or 8Gi");
        return false;
    }
    if (*quantity < 0) {
        field_fail(field, FIELD_INVALID, "must be greater than or equal to 0");
        return false;
    }
    return true;
}

void
validate_fail_choice(const struct field *field, const char *const *names, size_t n_names)
{
    struct spelling spelling = {.typed = str_or(field_string(field), "")};
    struct buf text = {0};
    for (size_t i = 0; i < n_names; i++) {
        spell_consider(&spelling, names[i]);
        buf_separate(&text, i + 1 < n_names ? ", " : " or ");
        buf_add_string(&text, names[i]);
    }
    spell_suggest(&spelling, &text);
    field_fail(field, FIELD_UNSUPPORTED, "must be %s", buf_string(&text));
    buf_destroy(&text);
}

/* The names in admission-gated-by.  Splitting stops after MAX_GATES + 1 of them. */
struct admission_gates {
    char *text;
    const char *names[MAX_GATES + 1];
    size_t n;
};

static void
gates_split(const cJSON *object, struct admission_gates *gates)
{
    gates->text = xstrdup(str_or(meta_annotation(object, ANNOTATION_GATED_BY), ""));
    gates->n = 0;
    for (char *rest = *gates->text ? gates->text : NULL; rest && gates->n <= MAX_GATES;) {
        char *name = strsep(&rest, ",");
        for (size_t length = strlen(name); length && name[length - 1] == ' '; length--) {
            name[length - 1] = '\0';
        }
        gates->names[gates->n++] = name + strspn(name, " ");
    }
}

static bool
is_gate_name(const char *name)
{
    static const char path_characters[] = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
                                          "0123456789/-._~%!$&'()*+;=:";
    const char *slash = strchr(name, '/');
    return strlen(name) <= MAX_GATE_LENGTH && slash && slash[1] &&
           name_is_subdomain(name, (size_t) (slash - name)) &&
           !slash[strspn(slash, path_characters)];
}

void
validate_gated_by(const struct field *root)
{
    struct field field = FIELD_ANNOTATION(root, ANNOTATION_GATED_BY);
    struct admission_gates gates;
    gates_split(root->json, &gates);
    for (size_t i = 0; i < gates.n; i++) {
        if (i == MAX_GATES) {
            field_fail(&field, FIELD_INVALID, "must have at most %d gates", MAX_GATES);
        } else if (!is_gate_name(gates.names[i])) {
            field_fail(&field, FIELD_INVALID,
                       "gate %zu must be a domain-prefixed name, such as example.com/approval, of "
                       "at most %d characters",
                       i + 1, MAX_GATE_LENGTH);
        } else if (str_index(gates.names[i], gates.names, i) >= 0) {
            field_fail(&field, FIELD_INVALID, "duplicate gate %s", gates.names[i]);
        }
    }
    free(gates.text);
}

void
validate_gated_by_update(const struct field *root, const cJSON *old)
{
    struct field field = FIELD_ANNOTATION(root, ANNOTATION_GATED_BY);
    struct admission_gates before, after;
    gates_split(old, &before);
    gates_split(root->json, &after);
    for (size_t i = 0; i < after.n; i++) {
        if (str_index(after.names[i], before.names, before.n) < 0) {
            field_fail(&field, FIELD_FORBIDDEN, "after creation, gates can only be removed");
            break;
        }
    }
    free(before.text);
    free(after.text);
}

void
validate_job_rules(const struct field *root)
{
    struct job_rules_error error;
    rc_unref(job_rules_read(root->json, &error));
    if (error.key) {
        struct field annotations = field_get(root, "metadata.annotations");
        struct field field = field_key(&annotations, error.key);
        field_fail(&field, FIELD_INVALID, "%s", error.cause);
    }
}
