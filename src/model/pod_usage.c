/* What a single pod takes of its node and of quota: see demand.h. */
#include "intern_keys.h"
#include "pod_requests.h"
#include "pod_resize.h"
#include "resource_rules.h"

static const struct pod_usage *
count_usage(const struct pod_spec *spec, const struct resource_rules *rules)
{
    struct quantity_map node, quota;
    quantity_map_init(&node);
    quantity_map_init(&quota);
    free(pod_requests_count(spec, 0, &(struct demand_context){.pods_exist = true}, &node));
    resource_rules_apply(rules, &node, NULL, &quota);

    struct pod_usage *usage = rc_new(sizeof *usage);
    quantity_map_round(&node, usage, &usage->amounts);
    quantity_map_round(&quota, usage, &usage->quota);
    struct buf key = intern_key("pod_usage");
    intern_key_amounts(&key, &usage->amounts);
    intern_key_amounts(&key, &usage->quota);
    return intern_object(usage, &key);
}

const struct pod_usage *
pod_usage_decode(const cJSON *pod, const struct resource_rules *rules)
{
    const struct pod_spec *spec = pod_resize_decode_requests(pod);
    const struct pod_usage *usage = count_usage(spec, rules);
    rc_unref(spec);
    return usage;
}

const struct pod_usage *
pod_usage_compute(const struct pod_spec *spec)
{
    return count_usage(spec, NULL);
}
