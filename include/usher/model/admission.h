/* admission.h: the quota and the nodes that a workload was given. */
#pragma once

#include "usher/model/resources.h"

/* A topology assignment: how many pods go to each leaf domain, in rank order.  Counted. */
struct placement {
    atom_span levels; /* Only the hostname label, if that is the topology's last level. */
    size_t n_domains;
    const atom_t *values; /* 'levels.n' for each domain. */
    const int32_t *counts;
};

struct grant {
    atom_t resource, flavor;
    int64_t amount; /* The total for all pods of the pod set. */
};

/* delayedTopologyRequest: pods are placed only once their nodes have been provisioned. */
enum delayed_topology {
    DELAYED_NONE,
    DELAYED_PENDING,
    DELAYED_READY,
};

struct assignment {
    atom_t pod_set;
    int32_t count; /* -1 if omitted, which means the pod set's count. */
    enum delayed_topology delayed;
    SPAN(struct grant) grants;         /* Sorted by resource name. */
    const struct placement *placement; /* NULL without topology. */
};

struct admission {
    atom_t cluster_queue;
    SPAN(struct assignment) assignments;
    atom_t error; /* What was wrong with the stored admission, or NULL. */
};

/* To and from a Workload's status.admission.  Decoding NULL gives NULL. */
const struct admission *admission_decode(const cJSON *json);
cJSON *admission_encode(const struct admission *admission);

bool admission_equal(const struct admission *a,
                     const struct admission *b); /* Either may be NULL. */
bool admission_has_flavor(const struct admission *admission, atom_t flavor);
const struct assignment *admission_find(const struct admission *admission, atom_t pod_set);
const struct grant *assignment_find(const struct assignment *assignment, atom_t resource);

/* How many pods the grants are for.  'pod_set_count' stands for a count that was omitted. */
static inline int32_t
assignment_count(const struct assignment *assignment, int32_t pod_set_count)
{
    return assignment->count >= 0 ? assignment->count : pod_set_count;
}

/* Whether the pods of a pod set, or of any, are yet to be placed.  'admission' may be NULL. */
bool assignment_awaits_nodes(const struct assignment *assignment);
bool admission_awaits_nodes(const struct admission *admission);

/* Whether any pod set's placement is delayed, or was.  'admission' may be NULL. */
bool admission_is_delayed(const struct admission *admission);

/* How much a workload's pods request beyond its charge, by flavor and resource.  Interned. */
struct excess {
    const struct grant *items;
    size_t n;
};

/* Takes the positive amounts of 'sums', and returns NULL if there are none. */
const struct excess *excess_create(const struct grant *sums, size_t n);

/* What is kept for a preemptor while its victims stop. */
struct claim {
    const struct admission *admission; /* The admission that the preemptor will get. */
    atom_span victims;                 /* As "<namespace>/<name>" of their Workloads. */
    usec_t expires;
};

/* To and from the versioned, size-bounded text of usher/claim.  claim_decode() returns NULL for
 * NULL and for text that it does not understand.  The caller frees the encoded text. */
const struct claim *claim_decode(const char *text);
char *claim_encode(const struct claim *claim);
