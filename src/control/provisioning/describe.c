#include "describe.h"

#include "control/workload/record_queries.h"
#include "usher/base/clock.h"

const char *
provisioning_state_name(enum provisioning_state state)
{
    static const char *const names[] = {
        [PROVISIONING_NOT_REQUESTED] = "NotRequested",
        [PROVISIONING_NOT_NEEDED] = "NotNeeded",
        [PROVISIONING_REQUESTED] = "Requested",
        [PROVISIONING_ACCEPTED] = "Accepted",
        [PROVISIONING_PROVISIONED] = "Provisioned",
        [PROVISIONING_BOOKING_EXPIRED] = "BookingExpired",
        [PROVISIONING_CAPACITY_REVOKED] = "CapacityRevoked",
        [PROVISIONING_FAILED] = "Failed",
        [PROVISIONING_TIMED_OUT] = "TimedOut",
    };
    return names[state];
}

bool
provisioning_describe(const struct workload_record *record, const struct check_state *state,
                      struct provisioning_view *view)
{
    struct attempt attempt;
    if (!attempt_find(record->records->provisioning, record->workload, state, &attempt)) {
        return false;
    }
    attempt_progress(&attempt, record, record->workload->admission, clock_wall(), view);
    return true;
}

/* A check without a config stays Pending, so it counts as needing a request. */
static bool
needs_request(const struct workload_record *record, const struct admission *admission,
              const struct admission_check *check)
{
    const struct provisioning_config *config =
        store_get(record->records->provisioning->configs, NULL, check->config);
    const struct pod_sets *sets = record_pod_sets(record);
    for (size_t i = 0; config && i < sets->n; i++) {
        if (provisioning_count(config, admission, &sets->items[i])) {
            return true;
        }
    }
    return !config;
}

static bool
has_passed(const struct workload_record *record, atom_t check)
{
    const struct check_state *state =
        record->workload ? VEC_FIND(&record->workload->extras->checks, name, check) : NULL;
    return state && state->verdict == CHECK_READY;
}

bool
provisioning_is_awaited(const struct workload_record *record, const struct admission *admission,
                        bool is_new)
{
    const struct cache *cache = record->records->cache;
    const struct cluster_queue *queue =
        store_get(cache->cluster_queues, NULL, admission->cluster_queue);
    for (size_t i = 0; queue && i < queue->checks.n; i++) {
        const struct check_rule *rule = &queue->checks.items[i];
        const struct admission_check *check = store_get(cache->checks, NULL, rule->check);
        if (check && check->provisions && check_rule_applies(rule, admission) &&
            (is_new || !has_passed(record, rule->check)) &&
            needs_request(record, admission, check)) {
            return true;
        }
    }
    return admission_awaits_nodes(admission);
}
