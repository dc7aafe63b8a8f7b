#include "policy_watches.h"

#include "control/reconcile/sync_quota_objects.h"
#include "usher/base/clock.h"
#include "usher/model/names.h"
#include "usher/sched/policy.h"

#define TICK_PERIOD USEC_SECOND

static const void *decode(const struct store_type *type, const cJSON *object);

#define POLICY_TYPE(plural, kind)                                                                  \
    {                                                                                              \
        {POLICY_GROUP, POLICY_VERSION, plural, kind}, .may_be_absent = true, .decode = decode      \
    }

static const struct store_type types[N_POLICY_KINDS] = {
    [POLICY_QUEUE_POLICY] = POLICY_TYPE("queuepolicies", "QueuePolicy"),
    [POLICY_BUDGET] = POLICY_TYPE("budgets", "Budget"),
    [POLICY_RESERVATION] = POLICY_TYPE("reservations", "Reservation"),
};

static const void *
decode(const struct store_type *type, const cJSON *object)
{
    return policy_decode((enum policy_kind)(type - types), object);
}

static void
on_change(void *aux, const struct store_change *change)
{
    struct policy_watches *watches = aux;
    const struct policy *policy = (const struct policy *) change->meta;
    sched_set_policy(watches->records->sched, policy->kind, policy->meta.name, change->new);
    if (change->new &&store_change_is_material(change)) {
        sync_withdraw_unsent_admissions(watches->records);
    }
}

void
policy_watches_follow(struct policy_watches *watches)
{
    size_t n_policies = 0;
    for (size_t kind = 0; kind < N_POLICY_KINDS; kind++) {
        n_policies += table_count(&watches->stores[kind]->objects);
    }
    if (n_policies) {
        sched_advance(watches->records->sched, clock_wall());
        timer_start(watches->records->runtime->loop, &watches->tick, TICK_PERIOD);
    }
}

static void
on_tick(struct timer *timer)
{
    runtime_wake(CONTAINER_OF(timer, struct policy_watches, tick)->records->runtime);
}

void
policy_watches_init(struct policy_watches *watches, struct records *records)
{
    *watches = (struct policy_watches){records, .tick.fire = on_tick};
    for (size_t kind = 0; kind < N_POLICY_KINDS; kind++) {
        watches->stores[kind] =
            cache_add_watch(records->cache, &types[kind], WATCH_OPTIONAL, STAGE_FIRST);
        store_subscribe(watches->stores[kind], on_change, watches);
    }
}

void
policy_watches_destroy(struct policy_watches *watches)
{
    timer_cancel(watches->records->runtime->loop, &watches->tick);
}
