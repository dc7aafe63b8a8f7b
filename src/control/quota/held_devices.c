#include "held_devices.h"

#include "outgrown.h"
#include "usher/model/resource_claim.h"

/* Kubernetes 1.34 gives each init container devices of its own, which is more than the pod
 * requests. */
static void
add_extended(struct amount held, amount_vec *pod)
{
    VEC_FOR_EACH (amount, pod) {
        if (amount->resource == held.resource) {
            held.value -= MIN(amount->value, held.value);
        }
    }
    VEC_PUSH(pod, held);
}

/* Until its claims are seen, a pod counts as its pod set was admitted. */
static void
add_as_admitted(const struct pod_demand *pods, const struct assignment *assignment, amount_vec *pod)
{
    VEC_FOR_EACH (amount, &pods->devices->claimed) {
        const struct grant *grant = assignment_find(assignment, amount->resource);
        int64_t granted =
            grant ? grant->amount / MAX(assignment_count(assignment, pods->count), 1) : 0;
        VEC_PUSH(pod, (struct amount){amount->resource, MIN(amount->value, granted)});
    }
}

void
held_devices_add(const struct pod_bucket *bucket, const struct pod_demand *pods,
                 const struct assignment *assignment, amount_vec *pod)
{
    if (bucket->claims) {
        VEC_FOR_EACH (amount, &bucket->claims->extended) {
            add_extended(*amount, pod);
        }
        VEC_FOR_EACH (amount, &bucket->claims->claimed) {
            VEC_PUSH(pod, *amount);
        }
    } else if (pods && pods->devices && assignment) {
        add_as_admitted(pods, assignment, pod);
    }
}
