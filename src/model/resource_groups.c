#include "resource_groups.h"

#include <stdio.h>

#include "decode.h"
#include "usher/base/table.h"

#define MAX_GROUPS 16
#define MAX_GROUP_SIDE 64 /* The most resources, and the most flavors, in a group. */

struct groups_decoder {
    void *owner;
    atom_t error;
    struct table resources, flavors; /* The names seen so far. */
    size_t group;
};

static void PRINTF_LIKE(2, 3) fail(struct groups_decoder *decoder, const char *format, ...)
{
    char *text = FORMAT_VARARGS(format);
    error_set_once(decoder->owner, &decoder->error, "spec.resourceGroups[%zu].%s", decoder->group,
                   text);
    free(text);
}

/* The list under 'key' of a group, or NULL if its length is out of bounds. */
static const cJSON *
group_list(struct groups_decoder *decoder, const cJSON *group, const char *key)
{
    const cJSON *array = decode_array(group, key);
    size_t n = json_count(array);
    if (!n || n > MAX_GROUP_SIDE) {
        fail(decoder, "%s: must be a list of 1 to %d entries", key, MAX_GROUP_SIDE);
        return NULL;
    }
    return array;
}

/* Adds 'name', at 'index' of the group's list 'key', to 'seen'.  Fails if it is NULL or seen. */
static bool
take_name(struct groups_decoder *decoder, struct table *seen, const char *key, size_t index,
          atom_t name)
{
    if (!name) {
        fail(decoder, "%s[%zu]: needs a name", key, index);
        return false;
    }
    if (table_put(seen, NULL, name, name)) {
        fail(decoder, "%s[%zu]: \"%s\" is listed twice", key, index, name);
        return false;
    }
    return true;
}

static int64_t
decode_amount(struct groups_decoder *decoder, const char *path, const cJSON *entry, const char *key)
{
    quantity_t value;
    const char *cause = decode_nonnegative(json_member(entry, key), &value);
    if (cause) {
        fail(decoder, "%s.%s: %s", path, key, cause);
    }
    return quantity_to_amount(json_string(entry, "name"), value);
}

static int64_t
decode_limit(struct groups_decoder *decoder, const char *path, const cJSON *entry, const char *key)
{
    return json_member(entry, key) ? decode_amount(decoder, path, entry, key) : LIMIT_UNSET;
}

/* Returns the quotas in the order of 'resources', whatever order the flavor lists them in. */
static const struct quota *
decode_quotas(struct groups_decoder *decoder, const cJSON *flavor, size_t flavor_index,
              const atom_span *resources)
{
    struct quota *quotas = rc_array(decoder->owner, resources->n, sizeof *quotas);
    bool listed[MAX_GROUP_SIDE] = {false};
    size_t index = 0;
    JSON_FOR_EACH (entry, decode_array(flavor, "resources")) {
        char path[64];
        snprintf(path, sizeof path, "flavors[%zu].resources[%zu]", flavor_index, index++);
        const char *name = str_or(json_string(entry, "name"), "");
        int slot = str_index(name, resources->items, resources->n);
        if (slot < 0 || listed[slot]) {
            fail(decoder, "%s.name: \"%s\" is %s", path, name,
                 slot < 0 ? "not in coveredResources" : "listed twice");
            continue;
        }
        listed[slot] = true;
        quotas[slot].nominal = decode_amount(decoder, path, entry, "nominalQuota");
        quotas[slot].borrowing_limit = decode_limit(decoder, path, entry, "borrowingLimit");
        quotas[slot].lending_limit = decode_limit(decoder, path, entry, "lendingLimit");
    }
    for (size_t i = 0; i < resources->n; i++) {
        if (!listed[i]) {
            fail(decoder, "flavors[%zu].resources: lacks the covered resource \"%s\"", flavor_index,
                 resources->items[i]);
        }
    }
    return quotas;
}

static void
decode_resources(struct groups_decoder *decoder, const cJSON *json, struct resource_group *group)
{
    const cJSON *array = group_list(decoder, json, "coveredResources");
    atom_t *resources = rc_array(decoder->owner, json_count(array), sizeof *resources);
    group->resources.items = resources;
    size_t index = 0;
    JSON_FOR_EACH (entry, array) {
        atom_t name = decode_atom(decoder->owner, entry, "");
        if (take_name(decoder, &decoder->resources, "coveredResources", index++, name)) {
            resources[group->resources.n++] = name;
        }
    }
}

static void
decode_flavors(struct groups_decoder *decoder, const cJSON *json, struct resource_group *group)
{
    const cJSON *array = group_list(decoder, json, "flavors");
    struct flavor_quotas *flavors = rc_array(decoder->owner, json_count(array), sizeof *flavors);
    group->flavors.items = flavors;
    size_t index = 0;
    JSON_FOR_EACH (entry, array) {
        atom_t name = decode_atom(decoder->owner, entry, "name");
        if (take_name(decoder, &decoder->flavors, "flavors", index, name)) {
            flavors[group->flavors.n++] = (struct flavor_quotas){
                .flavor = name,
                .quotas = decode_quotas(decoder, entry, index, &group->resources),
            };
        }
        index++;
    }
}

atom_t
resource_groups_decode(void *owner, const cJSON *array, struct tree_member *member)
{
    size_t n = json_count(array);
    if (array && (!json_is_array(array) || n > MAX_GROUPS)) {
        return rc_printf(owner, "spec.resourceGroups: must be a list of at most %d entries",
                         MAX_GROUPS);
    }
    struct groups_decoder decoder = {.owner = owner};
    struct resource_group *groups = rc_array(owner, n, sizeof *groups);
    member->groups.items = groups;
    JSON_FOR_EACH (json, array) {
        struct resource_group group = {0};
        decode_resources(&decoder, json, &group);
        decode_flavors(&decoder, json, &group);
        if (group.resources.n && group.flavors.n) {
            groups[member->groups.n++] = group;
        }
        decoder.group++;
    }
    table_destroy(&decoder.resources);
    table_destroy(&decoder.flavors);
    return decoder.error;
}
