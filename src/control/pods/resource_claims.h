/* resource_claims.h: the ResourceClaims that belong to a pod or hold devices.
 *
 * A claim is filed under one pod, its *holder*: the first for which it is reserved, or else the pod
 * that owns it.  So a shared claim counts once.  Claims and pods come in any order.  Where claims
 * cannot be listed, pods are counted by their templates alone. */
#pragma once

#include "usher/jobs/queued_pod.h"
#include "usher/model/resource_claim.h"
#include "workload_pods.h"

struct resource_claim {
    const void *key;             /* A hash of its UID. */
    struct claim_holder *holder; /* Or NULL. */
    struct resource_claim *next; /* Of the same holder. */
    atom_t entry;                /* Its name in the holder's resourceClaims, or NULL. */
    const struct claim_spec *spec;
    const struct claim_cost *cost;

    /* device_room.c */
    const struct device_hold
        *devices; /* NULL unless it is allocated and a flavor has a topology. */
    const struct device_hold *counted; /* What the scheduler has been told, or NULL. */

    bool owned;    /* The holder owns it, and no other pod uses it. */
    bool extended; /* See resource_claim_is_extended(). */
    bool unlisted; /* The list that is under way has yet to bring it. */
};

struct claim_holder {
    atom_t namespace;
    const void *key;               /* The tracked_pod_key() of the pod. */
    struct resource_claim *claims; /* At least one. */
    const struct claim_cost *cost; /* Of them all. */
};

struct resource_claims {
    struct pod_index *index;
    struct store *store;  /* It keeps no objects.  NULL with KueueDRAIntegration off. */
    struct table claims;  /* By (NULL, key). */
    struct table holders; /* By namespace and key. */

    /* For podgroup/: a claim that was made for this pod has come or gone. */
    void (*claim_changed)(void *aux, atom_t namespace, atom_t pod);
    void *aux;

    /* device_room.c */
    struct table freeing; /* Each struct freeing, by (NULL, claim), oldest first. */
    struct timer timer;
};

/* Sets 'resource_claims' in the index's records, and registers the watch. */
void resource_claims_create(struct pod_index *index);
void resource_claims_destroy(struct resource_claims *all);

/* Lists the claims again, once their devices are needed. */
void resource_claims_relist(struct resource_claims *all);

/* NULL if the pod holds no claim. */
const struct claim_holder *resource_claims_find(const struct resource_claims *all, atom_t namespace,
                                                const char *pod_uid);

/* Returns a new reference to the pod's claims, or NULL if its spec names none. */
const struct made_claims *resource_claims_made_for(const struct resource_claims *all,
                                                   const struct queued_pod *pod);

/* Whether the Workload has pods, and those that hold a node have claims as their templates would
 * make them now. */
bool resource_claims_match_templates(const struct workload_record *record,
                                     const struct demand *demand);
