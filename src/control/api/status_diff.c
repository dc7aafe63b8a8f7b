#include "status_diff.h"

#include "patch.h"

void
status_diff_init(struct status_diff *diff, const struct meta *object, const char *stored,
                 usec_t now)
{
    *diff = (struct status_diff){json_parse_string(stored), .owner = rc_new(0)};
    condition_span conditions = {0};
    conditions_decode(diff->owner, json_get(diff->stored, "conditions"), &conditions);
    conditions_init(&diff->conditions, &conditions, object->generation, now);
}

cJSON *
status_diff_finish(struct status_diff *diff)
{
    conditions_destroy(&diff->conditions);
    rc_unref(diff->owner);
    json_free(diff->stored);
    return diff->patch;
}

void
status_diff_want(struct status_diff *diff, const char *key, cJSON *value)
{
    if (json_equal(json_member(diff->stored, key), value)) {
        json_free(value);
    } else {
        patch_set(&diff->patch, "status", key, value);
    }
}

void
status_diff_want_count(struct status_diff *diff, const char *key, size_t count)
{
    status_diff_want(diff, key, json_add_int(NULL, NULL, (int64_t) count));
}

/* A merge patch keeps a map's keys unless it names them. */
void
status_diff_want_map(struct status_diff *diff, const char *key, cJSON *map)
{
    if (!json_first(map)) {
        json_free(map);
        map = NULL;
    }
    JSON_FOR_EACH (old, map ? json_member(diff->stored, key) : NULL) {
        if (old->string && !json_member(map, old->string)) {
            json_add_null(map, old->string);
        }
    }
    status_diff_want(diff, key, map);
}

void
status_diff_want_conditions(struct status_diff *diff)
{
    status_diff_want(diff, "conditions", conditions_encode(&diff->conditions));
}
