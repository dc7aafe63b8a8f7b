#include "usher/model/labels.h"

#include <string.h>

#include "decode.h"

const char *const match_operator_names[] = {
    [MATCH_IN] = "In",         [MATCH_NOT_IN] = "NotIn",
    [MATCH_EXISTS] = "Exists", [MATCH_DOES_NOT_EXIST] = "DoesNotExist",
    [MATCH_GT] = "Gt",         [MATCH_LT] = "Lt",
};

static const char *const toleration_operators[] = {
    [MATCH_IN] = "Equal",
    [MATCH_EXISTS] = "Exists",
    [MATCH_GT] = "Gt",
    [MATCH_LT] = "Lt",
};

static const char *const effects[] = {
    [EFFECT_ANY] = "",
    [EFFECT_NO_SCHEDULE] = "NoSchedule",
    [EFFECT_PREFER_NO_SCHEDULE] = "PreferNoSchedule",
    [EFFECT_NO_EXECUTE] = "NoExecute",
};

void
labels_decode(void *owner, const cJSON *map, label_span *labels)
{
    member_vec members = decode_members(map);
    struct label *items = rc_array(owner, members.n, sizeof *items);
    *labels = (label_span){items, members.n};
    for (size_t i = 0; i < members.n; i++) {
        items[i].key = rc_atom(owner, members.items[i].key);
        items[i].value = rc_atom(owner, str_or(json_string(members.items[i].value, ""), ""));
    }
    VEC_DESTROY(&members);
}

atom_t
labels_get(const label_span *labels, const char *key)
{
    size_t low = 0, high = labels->n;
    while (low < high) {
        size_t middle = (low + high) / 2;
        int order = strcmp(key, labels->items[middle].key);
        if (!order) {
            return labels->items[middle].value;
        }
        if (order < 0) {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    return NULL;
}

bool
labels_equal(const label_span *a, const label_span *b)
{
    return a->n == b->n && labels_contain(a, b);
}

bool
labels_contain(const label_span *labels, const label_span *subset)
{
    size_t i = 0;
    VEC_FOR_EACH (wanted, subset) {
        while (i < labels->n && labels->items[i].key != wanted->key) {
            i++;
        }
        if (i == labels->n || labels->items[i].value != wanted->value) {
            return false;
        }
    }
    return true;
}

/* Whether 'value' is above (MATCH_GT) or below (MATCH_LT) 'bound', both being integers. */
static bool
is_beyond(const char *value, enum match_operator op, const char *bound)
{
    int64_t a, b;
    return str_to_int64(value, &a) && str_to_int64(bound, &b) && (op == MATCH_GT ? a > b : a < b);
}

bool
requirement_matches(const struct requirement *requirement, const label_span *labels)
{
    atom_t value = NULL;
    for (size_t i = 0; i < labels->n && !value; i++) {
        value = labels->items[i].key == requirement->key ? labels->items[i].value : NULL;
    }
    switch (requirement->op) {
    case MATCH_IN:
        return ATOMS_CONTAIN(&requirement->values, value);
    case MATCH_NOT_IN:
        return !ATOMS_CONTAIN(&requirement->values, value);
    case MATCH_EXISTS:
        return value != NULL;
    case MATCH_DOES_NOT_EXIST:
        return value == NULL;
    case MATCH_GT:
    case MATCH_LT:
        break;
    }
    return requirement->values.n == 1 &&
           is_beyond(value, requirement->op, requirement->values.items[0]);
}

static const char *
check_values(enum match_operator op, const atom_span *values)
{
    int64_t bound;
    if (op == MATCH_IN || op == MATCH_NOT_IN) {
        return values->n ? NULL : "values: must not be empty for In and NotIn";
    }
    if (op == MATCH_GT || op == MATCH_LT) {
        return values->n == 1 && str_to_int64(values->items[0], &bound)
                   ? NULL
                   : "values: must be one integer for Gt and Lt";
    }
    return values->n ? "values: must be empty for Exists and DoesNotExist" : NULL;
}

/* An invalid requirement becomes MATCH_IN with no values, which matches nothing. */
static const char *
requirement_decode(void *owner, const cJSON *json, struct requirement *requirement)
{
    requirement->key = rc_atom(owner, str_or(json_string(json, "key"), ""));
    requirement->op = MATCH_IN;
    if (!*requirement->key) {
        return "key: is required";
    }
    int op = str_index(json_string(json, "operator"), match_operator_names,
                       ARRAY_SIZE(match_operator_names));
    if (op < 0) {
        return "operator: is not a known operator";
    }

    const cJSON *array = decode_array(json, "values");
    atom_t *items = rc_array(owner, json_count(array), sizeof *items);
    atom_span values = {.items = items};
    JSON_FOR_EACH (value, array) {
        if (!json_is_string(value)) {
            return "values: must be strings";
        }
        items[values.n++] = rc_atom(owner, json_string(value, ""));
    }
    const char *cause = check_values((enum match_operator) op, &values);
    if (!cause) {
        requirement->op = (enum match_operator) op;
        requirement->values = values;
    }
    return cause;
}

atom_t
requirements_decode(void *owner, const cJSON *array, requirement_span *requirements)
{
    *requirements = (requirement_span){0};
    if (array && !json_is_array(array)) {
        return rc_atom(owner, ": must be a list");
    }
    atom_t error = NULL;
    struct requirement *items = rc_array(owner, json_count(array), sizeof *items);
    requirements->items = items;
    JSON_FOR_EACH (json, array) {
        const char *cause = requirement_decode(owner, json, &items[requirements->n]);
        if (cause) {
            error_set_once(owner, &error, "[%zu].%s", requirements->n, cause);
        }
        requirements->n++;
    }
    return error;
}

atom_t
selector_decode(void *owner, const cJSON *json, struct selector *selector)
{
    *selector = (struct selector){0};
    if (!json || json_is_null(json)) {
        return NULL;
    }
    const cJSON *map = json_member(json, "matchLabels");
    if (!json_is_object(json)) {
        return rc_atom(owner, "must be an object");
    }
    if (!decode_is_string_map(map)) {
        return rc_atom(owner, "matchLabels: must be a map of strings");
    }
    requirement_span expressions;
    atom_t error = requirements_decode(owner, json_member(json, "matchExpressions"), &expressions);
    if (error) {
        return rc_printf(owner, "matchExpressions%s", error);
    }

    label_span labels;
    labels_decode(owner, map, &labels);
    struct requirement *items = rc_array(owner, labels.n + expressions.n, sizeof *items);
    size_t n = 0;
    VEC_FOR_EACH (label, &labels) {
        items[n++] = (struct requirement){label->key, MATCH_IN, {&label->value, 1}};
    }
    VEC_FOR_EACH (expression, &expressions) {
        items[n++] = *expression;
    }
    *selector = (struct selector){.present = true, .requirements = {items, n}};
    return NULL;
}

bool
selector_matches(const struct selector *selector, const label_span *labels)
{
    VEC_FOR_EACH (requirement, &selector->requirements) {
        if (!requirement_matches(requirement, labels)) {
            return false;
        }
    }
    return selector->present;
}

static int
effect_decode(const cJSON *json)
{
    return str_index(str_or(json_string(json, "effect"), ""), effects, ARRAY_SIZE(effects));
}

/* A taint whose effect is unknown is read as NoSchedule. */
void
taints_decode(void *owner, const cJSON *array, taint_span *taints)
{
    array = decode_array(array, "");
    struct taint *items = rc_array(owner, json_count(array), sizeof *items);
    *taints = (taint_span){.items = items};
    JSON_FOR_EACH (json, array) {
        int effect = effect_decode(json);
        if (decode_text(json, "key")) {
            items[taints->n++] = (struct taint){
                .key = decode_atom(owner, json, "key"),
                .value = decode_atom(owner, json, "value"),
                .effect = effect > EFFECT_ANY ? (enum taint_effect) effect : EFFECT_NO_SCHEDULE,
            };
        }
    }
}

/* A toleration whose operator or effect is unknown tolerates nothing, and is left out. */
void
tolerations_decode(void *owner, const cJSON *array, toleration_span *tolerations)
{
    array = decode_array(array, "");
    struct toleration *items = rc_array(owner, json_count(array), sizeof *items);
    *tolerations = (toleration_span){.items = items};
    JSON_FOR_EACH (json, array) {
        int effect = effect_decode(json);
        int op = str_index(str_or(decode_text(json, "operator"), "Equal"), toleration_operators,
                           ARRAY_SIZE(toleration_operators));
        const cJSON *seconds = json_member(json, "tolerationSeconds");
        if (json_is_object(json) && effect >= 0 && op >= 0) {
            items[tolerations->n++] = (struct toleration){
                .key = decode_atom(owner, json, "key"),
                .value = decode_atom(owner, json, "value"),
                .op = (enum match_operator) op,
                .effect = (enum taint_effect) effect,
                .seconds = seconds ? MAX(json_int(seconds, "", 0), 0) : -1,
            };
        }
    }
}

cJSON *
toleration_encode(const struct toleration *toleration)
{
    cJSON *json = json_new_object();
    json_add_string(json, "key", toleration->key);
    json_add_string(json, "operator", toleration_operators[toleration->op]);
    json_add_string(json, "value", toleration->value);
    if (toleration->effect != EFFECT_ANY) {
        json_add_string(json, "effect", effects[toleration->effect]);
    }
    if (toleration->seconds >= 0) {
        json_add_int(json, "tolerationSeconds", toleration->seconds);
    }
    return json;
}

const char *
taint_effect_name(enum taint_effect effect)
{
    return effects[effect];
}

bool
taint_blocks_scheduling(const struct taint *taint)
{
    return taint->effect == EFFECT_NO_SCHEDULE || taint->effect == EFFECT_NO_EXECUTE;
}

static bool
tolerates(const struct toleration *toleration, const struct taint *taint)
{
    if ((toleration->effect != EFFECT_ANY && toleration->effect != taint->effect) ||
        (toleration->key && toleration->key != taint->key)) {
        return false;
    }
    if (toleration->op == MATCH_IN) {
        return toleration->value == taint->value;
    }
    return toleration->op == MATCH_EXISTS ||
           is_beyond(taint->value, toleration->op, toleration->value);
}

const struct toleration *
tolerations_find(const toleration_span *tolerations, const struct taint *taint)
{
    const struct toleration *found = NULL;
    VEC_FOR_EACH (toleration, tolerations) {
        if (tolerates(toleration, taint)) {
            if (toleration->seconds < 0) {
                return toleration;
            }
            found = found ? found : toleration;
        }
    }
    return found;
}
