#include "checkpoint.h"

#include <inttypes.h>
#include <math.h>

#define KEY_PREFIX "1-"

/* Hashes are added up where the order of a list does not matter. */
uint64_t
count_key_spec(const struct budget *budget)
{
    const struct policy_target *target = &budget->policy.target;
    uint64_t flavors = 0;
    VEC_FOR_EACH (flavor, &budget->flavors) {
        flavors += hash_string(*flavor, 0);
    }
    uint64_t hash = hash_string(budget_period_names[budget->period], flavors);
    hash = hash_string(target_kind_names[target->kind], hash);
    return hash_string(target->name, hash_string(target->namespace, hash));
}

uint64_t
count_key_resources(const struct budget *budget)
{
    uint64_t hash = 0;
    VEC_FOR_EACH (hours, &budget->hours) {
        hash += hash_string(hours->resource, 0);
    }
    return hash;
}

char *
count_key_format(struct count_key key)
{
    return xasprintf(KEY_PREFIX "%016" PRIx64 "-%016" PRIx64, key.spec, key.scope);
}

static bool
parse_key(const char *text, struct count_key *key)
{
    if (!text || !str_has_prefix(text, KEY_PREFIX)) {
        return false;
    }
    char *rest;
    key->spec = strtoull(text + strlen(KEY_PREFIX), &rest, 16);
    if (*rest != '-') {
        return false;
    }
    key->scope = strtoull(rest + 1, &rest, 16);
    return !*rest;
}

const struct checkpoint *
checkpoint_decode(const cJSON *status)
{
    const cJSON *spent = json_get(status, "spent"), *spent_at = json_get(status, "spentAt");
    struct count_key key;
    if (!parse_key(json_string(status, "countedFor"), &key) || !json_is_object(spent) ||
        json_time(status, "observedAt") <= 0) {
        return NULL;
    }
    struct checkpoint *checkpoint = rc_new(sizeof *checkpoint);
    struct spending *resources = rc_array(checkpoint, json_count(spent), sizeof *resources);
    *checkpoint = (struct checkpoint){
        key, json_time(status, "periodStart"), json_time(status, "observedAt"), {resources, 0}};
    JSON_FOR_EACH (item, spent) {
        char *rest;
        double hours = strtod(str_or(json_string(item, ""), "0"), &rest);
        if (*rest || !isfinite(hours) || hours < 0) {
            rc_unref(checkpoint);
            return NULL;
        }
        resources[checkpoint->resources.n++] = (struct spending){
            rc_atom(checkpoint, item->string),
            .spent = hours,
            .spent_at = MAX(usec_parse(json_member_string(spent_at, item->string)), 0),
        };
    }
    return checkpoint;
}

bool
checkpoint_applies(const struct checkpoint *checkpoint, const struct budget *budget, usec_t now)
{
    return checkpoint && checkpoint->key.spec == count_key_spec(budget) &&
           checkpoint->period_start == budget_period_at(budget, now).start;
}
