/* quota_request.h: what one demand needs of the ClusterQueue behind one LocalQueue.
 *
 * A quota request holds all that can be worked out without looking at usage, so that trying a
 * workload compares no names and matches no labels. */
#pragma once

#include "sched/state/state.h"

#define MAX_GROUP_FLAVORS 64

/* Why a workload is not tried at all. */
enum inadmissible_reason {
    ADMISSIBLE,
    INADMISSIBLE_NO_LOCAL_QUEUE,
    INADMISSIBLE_LOCAL_QUEUE_INACTIVE,
    INADMISSIBLE_NO_CLUSTER_QUEUE,
    INADMISSIBLE_CLUSTER_QUEUE_INACTIVE,
    INADMISSIBLE_NAMESPACE,
    INADMISSIBLE_DEMAND,
};

struct need_item {
    size_t index;    /* Of the resource in its group. */
    int64_t fixed;   /* The total for the pod sets whose size is fixed. */
    int64_t per_pod; /* For the pod set that may shrink. */
};

/* What a pod set, or a named group of pod sets, asks of one resource group.  It gets one flavor. */
struct need {
    uint64_t eligible;                       /* A bit for each flavor that its pods could run on. */
    struct flavor_quota *const *spec_quotas; /* This group's part of the queue's. */
    size_t n_flavors, n_resources;           /* Of the group. */
    size_t first_item, n_items;              /* Its part of the request's 'items'. */
    uint32_t sets;                           /* A bit for each pod set. */
    const struct resource_group *group;      /* NULL if no group covers 'resource'. */
    atom_t resource;                         /* The first resource, by visiting_key(). */
};

struct quota_request {
    enum inadmissible_reason inadmissible;
    int elastic;     /* The pod set that may shrink, or -1. */
    uint32_t placed; /* A bit for each pod set that is placed on nodes. */
    VEC(struct need) needs;
    VEC(struct need_item) items;
    struct local_queue_state *local_queue;
    const struct demand *demand;

    /* The last admission built.  Later workloads with the same flavors and size share it. */
    const struct admission *admission;
    flavor_vec admission_flavors;
    int32_t admission_count;

    uint64_t reasons_hash; /* A hash of the lasting reasons for which its workloads may wait. */
    struct list shapes, local_queue_link;
};

/* Creates the request if need be.  request_release() frees it if it has no shapes. */
struct quota_request *request_get(struct sched *sched, struct local_queue_state *local_queue,
                                  const struct demand *demand);
void request_release(struct sched *sched, struct quota_request *request);

/* Computes a LocalQueue's requests again, after a change to the objects that they depend on. */
void requests_update(struct sched *sched, struct local_queue_state *local_queue);

/* Whether the pods of 'need' could run on 'flavor'.  If not, adds why to 'reason', if given. */
bool need_accepts(const struct sched *sched, const struct quota_request *request,
                  const struct need *need, const struct flavor *flavor, struct wait_reason *reason);

/* These three return NULL if the LocalQueue does not exist, or names no ClusterQueue. */
static inline struct queue *
shape_queue(const struct shape *shape)
{
    return shape->request->local_queue->queue;
}

static inline struct queue *
entry_queue(const struct sched_entry *entry)
{
    return entry->shape ? shape_queue(entry->shape) : entry->allocation->queue;
}

static inline struct cohort_tree *
entry_tree(const struct sched_entry *entry)
{
    return entry_queue(entry) ? entry_queue(entry)->node.tree : NULL;
}

static inline struct flavor_quota *
need_quota(const struct need *need, size_t flavor, const struct need_item *item)
{
    return need->spec_quotas[flavor * need->n_resources + item->index];
}

/* 'count' is the size of the pod set that may shrink. */
static inline int64_t
need_amount(const struct need_item *item, int32_t count)
{
    return amount_add(item->fixed, amount_multiply(item->per_pod, count));
}

static inline int32_t
request_full_count(const struct quota_request *request)
{
    return request->elastic < 0 ? 0 : request->demand->items[request->elastic].count;
}

/* The sizes that the pod set which may shrink can have are multiples of this.  Only whole slices
 * can be placed. */
int32_t request_size_step(const struct quota_request *request);

/* The least size of that pod set, or 0 if there is none. */
int32_t request_smallest_count(const struct quota_request *request);

/* The largest size that is at most 'count', or else the least. */
int32_t request_round_count(const struct quota_request *request, int32_t count);

/* What all needs together ask of 'resource'. */
struct need_item request_total(const struct quota_request *request, atom_t resource);

/* Whether one flavor could meet 'need' at the least size, if nobody else used any quota. */
bool need_is_within_capacity(const struct quota_request *request, const struct need *need,
                             size_t flavor);

/* Whether the pods of 'need' could run on more than one flavor. */
static inline bool
need_has_choice(const struct need *need)
{
    return need->eligible & (need->eligible - 1);
}

/* Whether there is exactly one flavor for each need. */
static inline bool
request_has_single_flavors(const struct quota_request *request)
{
    VEC_FOR_EACH (need, &request->needs) {
        if (need->n_flavors != 1) {
            return false;
        }
    }
    return true;
}

/* What one pod is charged of 'resource', which may be "pods"; or -1 if it requests none. */
int64_t pod_demand_amount(const struct pod_demand *pods, atom_t resource);
