#include "unlisted_retries.h"

#define CONDITION "UnlistedRetries"
#define VERSION 1

/* The counts, as an object that the caller frees. */
static cJSON *
load(const struct status_edit *edit)
{
    const struct condition *condition = status_edit_is(edit, CONDITION);
    cJSON *json = json_parse_string(condition ? condition->message : NULL);
    bool known = json_int(json, "v", 0) == VERSION && json_is_object(json_get(json, "counts"));
    cJSON *counts = known ? json_take(json, "counts") : json_new_object();
    json_free(json);
    return counts;
}

/* Takes 'counts'. */
static void
save(struct status_edit *edit, cJSON *counts)
{
    if (json_first(counts)) {
        char *text = json_to_string(counts);
        conditions_set(&edit->conditions, CONDITION, true, "CheckNotListed",
                       "{\"v\":%d,\"counts\":%s}", VERSION, text);
        free(text);
    } else {
        unlisted_retries_clear(edit);
    }
    json_free(counts);
}

void
unlisted_retries_put(struct status_edit *edit, atom_t check, int32_t count)
{
    if (count) {
        cJSON *counts = load(edit);
        json_set(counts, check, json_add_int(NULL, NULL, count));
        save(edit, counts);
    }
}

int32_t
unlisted_retries_take(struct status_edit *edit, atom_t check)
{
    cJSON *counts = load(edit);
    int32_t count = json_int32(json_member(counts, check), "", 0);
    json_remove(counts, check);
    save(edit, counts);
    return MAX(count, 0);
}

void
unlisted_retries_clear(struct status_edit *edit)
{
    conditions_remove(&edit->conditions, CONDITION);
}
