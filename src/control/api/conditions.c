#include "conditions.h"

#include <string.h>

#define MAX_MESSAGE 32768
#define ELLIPSIS " ..."

void
conditions_init(struct conditions *conditions, const condition_span *stored, int64_t generation,
                usec_t now)
{
    *conditions = (struct conditions){.generation = generation, .now = now};
    VEC_APPEND(&conditions->list, stored);
}

void
conditions_destroy(struct conditions *conditions)
{
    VEC_DESTROY(&conditions->list);
    rc_unref(conditions->strings);
}

const struct condition *
conditions_get(const struct conditions *conditions, const char *type)
{
    return condition_find(&(condition_span){conditions->list.items, conditions->list.n}, type);
}

const struct condition *
conditions_if_true(const struct conditions *conditions, const char *type)
{
    return condition_if_true(&(condition_span){conditions->list.items, conditions->list.n}, type);
}

static atom_t
keep(struct conditions *conditions, const char *string)
{
    if (!conditions->strings) {
        conditions->strings = rc_new(0);
    }
    return rc_atom(conditions->strings, string);
}

static void
set(struct conditions *conditions, const char *type, enum condition_status status,
    const char *reason, const char *message)
{
    struct condition *condition = (struct condition *) conditions_get(conditions, type);
    if (!condition) {
        VEC_PUSH(&conditions->list,
                 (struct condition){.type = keep(conditions, type), .status = CONDITION_UNKNOWN});
        condition = &conditions->list.items[conditions->list.n - 1];
    }
    condition->observed_generation = (int32_t) MIN(conditions->generation, INT32_MAX);
    if (condition->status != status) {
        condition->since = conditions->now - conditions->now % USEC_SECOND;
    } else if (str_equal(condition->reason, reason) &&
               str_equal(str_or(condition->message, ""), message)) {
        return;
    }
    condition->status = status;
    condition->reason = keep(conditions, reason);
    condition->message = keep(conditions, message);
    conditions->changed = true;
}

void
conditions_set(struct conditions *conditions, const char *type, bool status, const char *reason,
               const char *format, ...)
{
    struct buf message = {0};
    va_list args;
    va_start(args, format);
    buf_vprintf(&message, format, args);
    va_end(args);
    if (message.length > MAX_MESSAGE) {
        buf_truncate(&message, utf8_prefix_length(message.data, MAX_MESSAGE - strlen(ELLIPSIS)));
        buf_add_string(&message, ELLIPSIS);
    }
    set(conditions, type, status ? CONDITION_TRUE : CONDITION_FALSE, reason, buf_string(&message));
    buf_destroy(&message);
}

void
conditions_set_time(struct conditions *conditions, const char *type, usec_t since)
{
    struct condition *condition = (struct condition *) conditions_get(conditions, type);
    conditions->changed |= condition->since != since;
    condition->since = since;
}

void
conditions_remove(struct conditions *conditions, const char *type)
{
    struct condition *condition = (struct condition *) conditions_get(conditions, type);
    if (condition) {
        *condition = conditions->list.items[--conditions->list.n];
        conditions->changed = true;
    }
}

cJSON *
conditions_encode(const struct conditions *conditions)
{
    cJSON *array = json_new_array();
    VEC_FOR_EACH (condition, &conditions->list) {
        cJSON *json = json_add_object(array, NULL);
        json_add_string(json, "type", condition->type);
        json_add_string(json, "status", condition_status_names[condition->status]);
        json_add_string(json, "reason", condition->reason);
        json_add_string(json, "message", str_or(condition->message, ""));
        json_add_time(json, "lastTransitionTime", condition->since);
        if (condition->observed_generation) {
            json_add_int(json, "observedGeneration", condition->observed_generation);
        }
    }
    return array;
}
