#include "device_room.h"

#include "node_room.h"
#include "usher/base/clock.h"
#include "usher/sched/devices.h"

/* Devices that are still allocated this long after their pod has ended count as held again. */
#define FREED_WITHIN (30 * USEC_SECOND)

struct freeing {
    struct resource_claim *claim;
    usec_t deadline; /* Monotonic. */
};

static const struct device_hold *
decode_devices(const cJSON *results)
{
    struct device_hold *hold = rc_new(sizeof *hold);
    struct device_id *ids = rc_array(hold, json_count(results), sizeof *ids);
    hold->devices.items = ids;
    JSON_FOR_EACH (result, results) {
        if (!json_bool(result, "adminAccess", false)) {
            ids[hold->devices.n++] = (struct device_id){
                rc_atom(hold, json_string(result, "driver")),
                rc_atom(hold, json_string(result, "pool")),
                rc_atom(hold, json_string(result, "device")),
            };
        }
    }
    return hold;
}

static bool
has_same_devices(const struct device_hold *a, const struct device_hold *b)
{
    return a && b && a->devices.n == b->devices.n &&
           (!a->devices.n ||
            !memcmp(a->devices.items, b->devices.items, a->devices.n * sizeof *a->devices.items));
}

static const struct device_hold *
place(const struct device_hold *devices, const struct tracked_pod *tracked)
{
    struct device_hold *hold = rc_new(sizeof *hold);
    rc_adopt(hold, rc_ref(devices));
    hold->devices = devices->devices;
    hold->namespace = rc_atom(hold, tracked->pods->namespace);
    hold->workload = rc_atom(hold, tracked->pods->name);
    hold->pod_set = rc_atom(hold, tracked->pod.pod_set);
    hold->node = rc_atom(hold, tracked->pod.node);
    hold->pod = rc_atom(hold, tracked->uid);
    return hold;
}

/* Returns a new reference to what the scheduler should count for the claim, or NULL. */
static const struct device_hold *
wanted_hold(const struct resource_claims *all, const struct resource_claim *claim,
            const struct tracked_pod *tracked)
{
    size_t domain;
    if (!claim->devices || table_find(&all->freeing, NULL, claim)) {
        return NULL;
    }
    if (!tracked || !claim->owned || !node_room_locate(tracked, &domain)) {
        return rc_ref(claim->devices);
    }
    return tracked->pod.node ? place(claim->devices, tracked) : NULL;
}

static void
recount(const struct resource_claims *all, struct resource_claim *claim,
        const struct tracked_pod *tracked)
{
    const struct device_hold *old = claim->counted, *new = wanted_hold(all, claim, tracked);
    /* Most changes of a pod or a claim are to its status, and must not wake the scheduler. */
    if (old == new ||
        (has_same_devices(old, new) && old->pod == new->pod && old->pod_set == new->pod_set)) {
        rc_unref(new);
        return;
    }
    struct sched *sched = all->index->records->sched;
    if (new) {
        sched_count_hold(sched, new, 1);
    }
    if (old) {
        sched_count_hold(sched, old, -1);
    }
    RC_MOVE(claim->counted, new);
    runtime_wake(all->index->runtime);
}

static void
on_timer(struct timer *timer)
{
    struct resource_claims *all = CONTAINER_OF(timer, struct resource_claims, timer);
    usec_t now = clock_monotonic();
    TABLE_FOR_EACH (struct freeing, freeing, &all->freeing) {
        if (freeing->deadline > now) {
            timer_start(all->index->runtime->loop, timer, freeing->deadline - now);
            return;
        }
        table_remove(&all->freeing, NULL, freeing->claim);
        recount(all, freeing->claim, NULL);
        free(freeing);
    }
}

void
device_room_init(struct resource_claims *all)
{
    all->timer.fire = on_timer;
}

void
device_room_follow_claim(struct resource_claims *all, struct resource_claim *claim,
                         const cJSON *results, const struct tracked_pod *tracked)
{
    const struct device_hold *devices =
        results && all->index->other_pods ? decode_devices(results) : NULL;
    if (!has_same_devices(devices, claim->devices)) {
        RC_SET(claim->devices, devices);
        free(table_remove(&all->freeing, NULL, claim));
    }
    rc_unref(devices);
    recount(all, claim, tracked);
}

/* Kubernetes 1.34 frees the claim for a pod's extended resources only when the pod is deleted. */
static bool
is_about_to_be_freed(const struct resource_claim *claim, const struct pod *old,
                     const struct pod *new)
{
    return old->usage && !new->usage && claim->devices && claim->owned &&
           (!claim->extended || old->killed_at || new->killed_at);
}

void
device_room_follow_pod(const struct tracked_pod *tracked, const struct pod *old)
{
    struct pod_index *index = tracked->pods->index;
    struct resource_claims *all = index->records->resource_claims;
    const struct claim_holder *holder =
        index->other_pods ? resource_claims_find(all, tracked->pods->namespace, tracked->uid)
                          : NULL;
    for (struct resource_claim *claim = holder ? holder->claims : NULL; claim;
         claim = claim->next) {
        if (is_about_to_be_freed(claim, old, &tracked->pod)) {
            struct freeing *freeing = xmalloc(sizeof *freeing);
            *freeing = (struct freeing){claim, clock_monotonic() + FREED_WITHIN};
            free(table_put(&all->freeing, NULL, claim, freeing));
            timer_start_by(index->runtime->loop, &all->timer, FREED_WITHIN);
        }
        recount(all, claim, tracked);
    }
}
