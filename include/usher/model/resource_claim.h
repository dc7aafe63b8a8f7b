/* resource_claim.h: the ResourceClaims that exist for a pod, and what they cost.
 *
 * A claim is a copy of its template as that was when the pod was created.  The template may have
 * been replaced or deleted since, so a pod that exists is counted by its claims. */
#pragma once

#include "usher/model/demand.h"
#include "usher/model/device_claims.h"

/* An entry of a pod's resourceClaims, and the claim that has been made for it. */
struct made_claim {
    struct pod_claim entry;
    const struct claim_spec *spec; /* NULL if there is no claim, so that the template counts. */
};

/* All those of one pod.  Interned. */
struct made_claims {
    const struct made_claim *items;
    size_t n;
};

const struct made_claims *made_claims_create(const struct made_claim *items, size_t n);

struct pod_set_claims {
    atom_t pod_set;
    const struct made_claims *claims; /* NULL for pods that are yet to be made from the pod set. */
};

/* The different claims that a workload's pods have.  Each pod set that is named here is charged,
 * for each resource, the most of its entries.  Counted. */
struct existing_claims {
    const struct pod_set_claims *items;
    size_t n;
};

/* What one or more claims take of quota.  Interned; NULL stands for nothing. */
struct claim_cost {
    amount_span claimed;
    amount_span extended; /* Of the claim that kube-scheduler makes for extended resources. */
};

/* Whether a ResourceClaim is one that kube-scheduler made for a pod's extended resources. */
bool resource_claim_is_extended(const cJSON *object);

/* The array of the devices that are allocated to a ResourceClaim, or NULL. */
const cJSON *resource_claim_results(const cJSON *object);

/* Counts the devices that a ResourceClaim has been allocated, or until then the most that it could
 * get.  'spec' is its own.  Devices of a class with no mapping cost nothing. */
const struct claim_cost *claim_cost_compute(const cJSON *object, const struct claim_spec *spec,
                                            const struct demand_context *context);
const struct claim_cost *claim_cost_sum(const struct claim_cost *const *costs, size_t n);
