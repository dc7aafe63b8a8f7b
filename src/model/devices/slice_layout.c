#include "slice_layout.h"

#include <stdio.h>

#include "model/decode.h"
#include "model/node_terms.h"
#include "usher/model/intern.h"

#define FAIL(layout, ...) error_set_once(layout, &(layout)->error, __VA_ARGS__)

/* The functions here take the 'path' of 'json' for their errors. */
static void
decode_reach(struct slice_layout *layout, const cJSON *json, const char *path,
             struct device_reach *reach)
{
    reach->node = decode_atom(layout, json, "nodeName");
    if (reach->node || json_bool(json, "allNodes", false)) {
        return;
    }
    atom_t error = node_terms_decode(layout, decode_array(json, "nodeSelector.nodeSelectorTerms"),
                                     &reach->terms.items, &reach->terms.n);
    if (error) {
        FAIL(layout, "%s.nodeSelector.nodeSelectorTerms%s", path, error);
    } else if (!reach->terms.n) {
        FAIL(layout, "%s: must have nodeName, nodeSelector or allNodes", path);
    }
    if (error || !reach->terms.n) {
        static const struct node_term no_node;
        *reach = (struct device_reach){.terms = {&no_node, 1}};
    }
}

/* Reads the list 'key' of counter sets, each of which has its name in 'name_key'. */
static counter_span
decode_counters(struct slice_layout *layout, const cJSON *json, const char *path, const char *key,
                const char *name_key)
{
    VEC(struct device_counter) counters = {0};
    size_t index = 0;
    JSON_FOR_EACH (set, decode_array(json, key)) {
        member_vec members = decode_members(json_member(set, "counters"));
        VEC_FOR_EACH (member, &members) {
            quantity_t value;
            if (!quantity_decode(json_member(member->value, "value"), &value)) {
                FAIL(layout, "%s.%s[%zu].counters[%s].value: must be a quantity", path, key, index,
                     member->key);
                continue;
            }
            VEC_PUSH(&counters, (struct device_counter){
                                    .set = decode_atom(layout, set, name_key),
                                    .name = rc_atom(layout, member->key),
                                    .value = quantity_to_amount(NULL, MAX(value, 0)),
                                });
        }
        VEC_DESTROY(&members);
        index++;
    }
    counter_span span = {rc_copy(layout, counters.items, counters.n, sizeof *counters.items),
                         counters.n};
    VEC_DESTROY(&counters);
    return span;
}

/* Unlike a node's taint, a device's is ignored if its effect is unknown. */
static void
decode_taints(struct slice_layout *layout, const cJSON *device, taint_span *taints)
{
    cJSON *blocking = json_new_array();
    JSON_FOR_EACH (taint, decode_array(device, "taints")) {
        const char *effect = json_string(taint, "effect");
        if (str_equal(effect, "NoSchedule") || str_equal(effect, "NoExecute")) {
            json_add(blocking, NULL, json_copy(taint));
        }
    }
    taints_decode(layout, blocking, taints);
    json_free(blocking);
}

/* Returns -1 if 'json' is absent, and also clears '*valid' if it is no quantity. */
static quantity_t
decode_policy_amount(const cJSON *json, bool *valid)
{
    quantity_t amount = -1;
    if (json && !quantity_decode(json, &amount)) {
        *valid = false;
        return -1;
    }
    return json ? MAX(amount, 0) : -1;
}

static bool
decode_policy(struct slice_layout *layout, const cJSON *json, struct request_policy *policy)
{
    bool valid = true;
    policy->preset = decode_policy_amount(json_get(json, "default"), &valid);
    policy->min = decode_policy_amount(json_get(json, "validRange.min"), &valid);
    policy->max = decode_policy_amount(json_get(json, "validRange.max"), &valid);
    policy->step = decode_policy_amount(json_get(json, "validRange.step"), &valid);

    const cJSON *array = decode_array(json, "validValues");
    quantity_t *values = rc_array(layout, json_count(array), sizeof *values);
    policy->valid_values.items = values;
    JSON_FOR_EACH (value, array) {
        values[policy->valid_values.n++] = decode_policy_amount(value, &valid);
    }
    return valid;
}

static void
decode_policies(struct slice_layout *layout, const cJSON *json, const char *path,
                struct device_layout *device)
{
    member_vec members = decode_members(json_member(json, "requestPolicies"));
    struct request_policy *policies = rc_array(layout, members.n, sizeof *policies);
    device->policies.items = policies;
    VEC_FOR_EACH (member, &members) {
        struct request_policy *policy = &policies[device->policies.n++];
        policy->capacity = rc_atom(layout, member->key);
        if (!decode_policy(layout, member->value, policy)) {
            FAIL(layout, "%s.capacity[%s].requestPolicy: its amounts must be quantities", path,
                 member->key);
        }
    }
    VEC_DESTROY(&members);
}

static void
decode_device(struct slice_layout *layout, const cJSON *json, const char *path, bool has_reach,
              struct device_layout *device)
{
    device->name = rc_atom(layout, str_or(json_string(json, "name"), ""));
    if (!*device->name) {
        FAIL(layout, "%s.name: must be a name", path);
    }
    if (has_reach) {
        struct device_reach *reach = rc_array(layout, 1, sizeof *reach);
        decode_reach(layout, json, path, reach);
        device->reach = reach;
    }
    device->counters = decode_counters(layout, json, path, "consumesCounters", "counterSet");
    device->allows_multiple = json_bool(json, "allowMultipleAllocations", false);
    decode_taints(layout, json, &device->taints);
    decode_policies(layout, json, path, device);
}

static struct slice_layout *
decode_outline(const cJSON *outline)
{
    struct slice_layout *layout = rc_new(sizeof *layout);
    bool is_per_device = json_bool(outline, "perDeviceNodeSelection", false);
    if (!is_per_device && !json_bool(outline, "hasNodeName", false)) {
        decode_reach(layout, outline, "spec", &layout->reach);
    }
    layout->shared_counters = decode_counters(layout, outline, "spec", "sharedCounters", "name");

    const cJSON *array = json_member(outline, "devices");
    size_t n = json_count(array);
    if (n > MAX_SLICE_DEVICES) {
        FAIL(layout, "spec.devices: must have at most %d items", MAX_SLICE_DEVICES);
        n = MAX_SLICE_DEVICES;
    }
    struct device_layout *devices = rc_array(layout, n, sizeof *devices);
    const cJSON *json = json_first(array);
    for (size_t i = 0; i < n; i++, json = json->next) {
        char path[40];
        snprintf(path, sizeof path, "spec.devices[%zu]", i);
        decode_device(layout, json, path, is_per_device, &devices[i]);
    }
    layout->devices.items = devices;
    layout->devices.n = n;
    return layout;
}

static void
copy_members(cJSON *target, const cJSON *source, const char *const *keys)
{
    for (; *keys; keys++) {
        json_copy_member(target, *keys, source);
    }
}

/* Returns the part of 'spec' that a layout is decoded from.  Its text is the layout's key, which
 * therefore cannot miss a field. */
static cJSON *
outline_spec(const cJSON *spec)
{
    cJSON *outline = json_new_object();
    json_add_bool(outline, "hasNodeName", decode_text(spec, "nodeName") != NULL);
    copy_members(outline, spec,
                 STRINGS("nodeSelector", "allNodes", "perDeviceNodeSelection", "sharedCounters"));
    cJSON *devices = json_add_array(outline, "devices");
    JSON_FOR_EACH (json, decode_array(spec, "devices")) {
        cJSON *device = json_add_object(devices, NULL);
        copy_members(device, json,
                     STRINGS("name", "nodeName", "nodeSelector", "allNodes", "consumesCounters",
                             "taints", "allowMultipleAllocations"));
        const cJSON *capacities = json_member(json, "capacity");
        JSON_FOR_EACH (capacity, json_is_object(capacities) ? capacities : NULL) {
            const cJSON *policy = json_member(capacity, "requestPolicy");
            if (policy) {
                json_add(json_ensure(device, "requestPolicies"), capacity->string,
                         json_copy(policy));
            }
        }
    }
    return outline;
}

const struct slice_layout *
slice_layout_decode(const cJSON *spec)
{
    cJSON *outline = outline_spec(spec);
    struct buf key = intern_key("slice_layout");
    json_print(outline, &key);
    const struct slice_layout *layout = rc_lookup(key.data);
    if (!layout) {
        layout = intern_object(decode_outline(outline), &key);
    }
    buf_destroy(&key);
    json_free(outline);
    return layout;
}
