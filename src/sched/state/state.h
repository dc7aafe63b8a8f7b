/* state.h: the structs that the scheduler's folders share.  Each folder's own state is a struct
 * that is embedded in them.  Caches are in caches.h, and working memory is in scratch.h.
 *
 * A workload is in one of three states:
 *
 *   waiting    in a shape, which is in its ClusterQueue's pending queue
 *   claiming   still in a shape, but with a claimant, whose allocation is charged to PLANNED
 *   admitted   in no shape, with an allocation; once evicted for a claim, charged to HELD alone
 *
 * A change to a queue, cohort, flavor or check only sets 'sched->stale'.  Until sched_refresh() has
 * run, trees, quota requests and the links between quota nodes are outdated, but safe to touch. */
#pragma once

#include "policy_types.h"
#include "sched/topology/topology.h"
#include "scratch.h"
#include "usher/base/list.h"
#include "usher/base/table.h"
#include "usher/sched/sched.h"

/* What one placement on nodes adds to 'sched->work'. */
#define PLACEMENT_WORK 200

/* One quota node's quota and usage of one pair, that is, of one resource in one flavor. */
struct flavor_quota {
    struct flavor_quota *parent;
    struct quota_node *node;
    wide_t used[2];      /* By ledger. */
    wide_t guaranteed;   /* The part of 'quota' that is not lent. */
    wide_t maximum;      /* 'quota' plus the borrowing limit. */
    wide_t quota;        /* The node's nominal quota, plus what its children lend. */
    wide_t capacity;     /* The most that the node could use if nobody else used anything. */
    wide_t own_capacity; /* The same without what a Reservation, present or coming, grants. */
    wide_t scratch;      /* 0 between operations. */
    wide_t claim_gap;    /* What HELD shows as free, but is kept for claims. */
    wide_t admitted;     /* In a ClusterQueue: the usage whose admission checks have passed. */
    atom_t flavor, resource;
    double lendable; /* The parent's capacity for this resource, over all flavors. */

    struct flavor_quota *root; /* The same pair at the root, which identifies the pair. */
    uint64_t wanted;           /* In 'root': the last victim search that needed this pair. */
    int64_t least; /* The least that evicting any one allocation under the node frees here. */
    struct reserved_pair *reserved; /* See reservations/calendar.h.  Usually NULL. */
    size_t n_charges; /* In a ClusterQueue: the allocations that keep this struct alive. */

    bool has_topology;
    bool delays_placement; /* In a ClusterQueue: it has a topology, and a check provisions its
                              nodes. */
    bool listed;           /* The node's spec has the pair. */
    bool follows_nodes;    /* quota/node_shares.h has scaled 'own'. */
    struct quota own;      /* The node's own quota in force, if 'listed'. */

    struct quota_prune prune;
};

typedef VEC(struct flavor_quota *) quota_vec;
typedef VEC(struct quota_node *) quota_node_vec;

/* A ClusterQueue or a cohort.  'spec' is NULL if the node is only named by another object. */
struct quota_node {
    struct quota_node *parent;
    struct cohort_tree *tree;
    quota_vec quotas;        /* Owned, and sorted so that the pairs of a resource are adjacent. */
    quota_node_vec children; /* By name. */
    bool is_queue;
    int height, depth;
    struct node_prune prune;

    double weight;        /* After usage history's discount. */
    double risen, fallen; /* The weight's drift, as a fraction of its lowest and of its highest. */
    struct node_cache cache;
    struct node_order order;
    struct node_search search;

    atom_t name;
    const struct tree_member *spec;
    const struct cohort *cohort;
    struct quota_node *fence;  /* The subtree outside which this node's workloads never preempt. */
    struct quota_node *broken; /* This node or an ancestor, if it is invalid or its own ancestor. */
    usec_t min_runtime;
    uint64_t visit; /* For finding cohorts that are their own ancestors. */
    int64_t reported_share;
    struct list changed_link;
};

typedef VEC(struct shape *) shape_vec;

/* The shapes that wait in a ClusterQueue. */
struct pending_queue {
    shape_vec shapes;      /* The head is last, so that an admission moves little. */
    size_t n_passed;       /* This many shapes at the head's end cannot be the head for now. */
    uint64_t parked_since; /* A shape stays parked if it was parked in this retry pass or later. */
    shape_vec samples;     /* If 'samples_known'.  See queue/shape_groups.h. */
    bool samples_known;
};

/* A ClusterQueue. */
struct queue {
    struct quota_node node;
    const struct cluster_queue *spec;
    struct pending_queue pending;
    struct queue_order order;
    struct queue_prune prune;
    struct queue_cycle cycle;
    struct nomination head;

    VEC(struct allocation *) allocations; /* Claims too.  The first to be preempted is last, */
    bool unsorted;                        /* unless this is set. */
    struct victim_source source;
    struct queue_limits limits;

    quota_vec spec_quotas; /* Each pair of the spec, by group, then flavor, then resource. */
    bool all_topology;     /* Every flavor has a topology. */
    bool by_usage;         /* Admission fair sharing or usage history ranks its LocalQueues. */
    const char *inactive_reason;
    atom_t message; /* Of its Active condition. */
    struct list local_queues;
    size_t n_pending, n_reserving, n_admitted;
};

/* See cycle/retry_pass.h. */
struct tree_retry {
    uint64_t id;  /* The stamp of the latest retry pass. */
    bool due;     /* A retry pass is to start. */
    bool again;   /* The tree changed during this retry pass, so another must follow. */
    bool running; /* A retry pass has started and not ended. */
};

/* See preempt/loops.h.  The entries are only keys, and may have been freed. */
struct preemption_loops {
    struct table pairs; /* By (preemptor, victim), and by (either, NULL). */
    usec_t found_at;    /* When a preemption was first forbidden, or 0. */
};

/* The ClusterQueues whose decisions affect each other: those under one root.  All roots that have
 * a flavor with a topology form a single cohort_tree, because they may share nodes. */
struct cohort_tree {
    quota_node_vec roots;
    queue_vec queues;
    struct list busy_link;
    usec_t deadline; /* When to retry even if nothing changes, as when a claim expires. */
    struct tree_retry retry;
    bool awaits_leavers; /* A demoted workload gives way to others, so their leaving is a change. */
    size_t last_wanting; /* Among 'queues', the one that it last gave way to, to ask first. */

    struct list claimants; /* Oldest first. */
    bool gaps_known;       /* Every 'claim_gap' in the tree is up to date. */
    quota_vec gap_quotas;  /* The quotas whose 'claim_gap' may be above 0. */
    struct preemption_loops loops;

    struct tree_order order;
    struct tree_cycle cycle;
    struct tree_prune prune;
};

struct local_queue_usage {
    struct flavor_quota *fq;
    wide_t reserved, admitted;
};

struct consumption {
    atom_t resource;
    double value; /* In whole cores, bytes or devices. */
};

/* A LocalQueue.  'spec' is NULL if it is only named by workloads. */
struct local_queue_state {
    atom_t namespace, name;
    const struct local_queue *spec;
    struct queue *queue; /* The ClusterQueue that 'spec' names. */
    bool active;         /* Its shapes are in that ClusterQueue's pending queue. */
    struct list queue_link, changed_link;
    struct list requests;
    size_t n_pending, n_reserving, n_admitted, n_allocations;
    VEC(struct local_queue_usage) usage;

    double rank;           /* In a ClusterQueue that is 'by_usage', the lowest rank goes first. */
    double history_factor; /* Its effective weight over its weight.  history/ sets it. */
    VEC(struct consumption) consumed; /* For admission fair sharing. */
    usec_t consumed_at;
};

enum shape_state {
    SHAPE_READY,
    SHAPE_HELD,
    SHAPE_CLAIMING,
};

/* Why a workload was last found unable to start.  This only decides when the listener is told that
 * the workload waits.  query/explain.c works out the reason that people read. */
enum park_reason {
    PARK_UNKNOWN,
    PARK_SHORT,
    PARK_MIN_RUNTIME,
    PARK_CLAIMING,
    PARK_BEHIND,
    PARK_BEHIND_VICTIM,
    PARK_SET_ASIDE,
    PARK_LIMIT,
    N_PARK_REASONS,
};

/* See queue/shape_groups.h. */
struct shape_group {
    uint64_t parked;
    uint32_t code;
    uint32_t n_shapes;
    uint64_t hash;    /* Its key in 'sched->shape_groups', beside the quota request. */
    uint64_t sampled; /* The stamp with which 'sample' was chosen, */
    uint64_t checked; /* and that of the last check in prune/blocked_bound.c. */
    struct list shapes;
    struct shape *sample; /* Only a key: it may have been freed. */
};

/* Waiting workloads that differ in nothing but age, so that only the oldest need be tried.  If the
 * oldest cannot start, the shape is parked: it is not tried again until its tree changes. */
struct shape {
    /* What every cycle reads comes first, so that it takes one line of the CPU's cache. */
    struct quota_request *request;
    struct shape_group *group; /* Or NULL. */
    uint64_t parked;           /* The retry pass in which the shape was parked. */
    enum shape_state state;
    uint32_t code; /* The park_code() with which it was parked. */
    heap_t entries;
    int32_t priority;    /* After priority.max, and without aging. */
    uint32_t limit_rows; /* A bit for each limit that has a key for its workloads. */

    struct limit_answer answer;
    struct shape_order order;
    uint64_t limit_hash;   /* Of those keys. */
    const void *id;        /* Its key in 'sched->shapes', beside 'request'. */
    uint64_t unreservable; /* The last retry pass in which backfill could reserve nothing for it. */
    usec_t latest_place;   /* No workload in 'entries' has a later one. */
    struct list request_link, group_link;
};

/* The quota and node capacity that one admission or one claim takes. */
struct allocation {
    struct sched_entry *entry;
    struct queue *queue;
    struct local_queue_state *local_queue;
    charge_vec charges;
    struct topo_charge *node_charge;
    atom_t user, sweep; /* As they are counted in the limits.  Owns references. */
    int32_t priority;
    bool demoted; /* See limits/budget_limit.h. */
    bool evicted, admitted, ready;
    bool stopping; /* It is evicted, or over. */
    bool is_claim;
    bool stuck; /* It outlasted the claim that evicted it, so no other claim counts on it. */
    usec_t reserved_at;
    usec_t ends_at;       /* When its time limit ends, or USEC_NEVER if that is not known. */
    usec_t awaited_until; /* When the last claim on it expires, or would have.  0 without one. */
    struct claimant *claimed_by;
    const struct sched_entry *preempted_by; /* Stays set after that workload's claim has ended. */
    uint64_t preferred; /* The last victim search for which this was in the best domain. */
    struct list evicted_link;
};

/* A waiting workload that has a claim.  See preempt/claim.h. */
struct claimant {
    struct sched_entry *entry;
    struct allocation *allocation;    /* NULL until the claim is restored, and if that fails. */
    VEC(struct allocation *) victims; /* The victims that have not yet stopped. */
    struct list link, tree_link, invalid_link;
};

struct sched_entry {
    struct sched_workload workload; /* Owns a reference to all that it points to. */
    void *owner;
    struct shape *shape;
    union {
        struct allocation *allocation; /* If 'shape' is NULL. */
        struct claimant *claimant;     /* Otherwise.  May be NULL. */
    };
    struct list unreported_link;
    uint32_t slot;          /* In the shape's heap. */
    uint32_t reported_code; /* The park_code() as of which the listener was last told. */
};

struct sched_claims {
    struct list in_force;    /* Claimants that are in force, oldest first. */
    struct list unrestored;  /* Claimants that the caller gave, until claims_restore(). */
    struct list invalid;     /* Claimants that could not be restored, or had a victim spared. */
    struct table preemptors; /* By (NULL, entry): the workloads that have ever had a claim. */
};

/* What has changed since the listener was last told.  See marks.h. */
struct sched_changes {
    struct list entries, nodes, local_queues;
    bool local_queue_freed; /* Usage history reads and clears this. */
};

/* See cycle/second_pass.h. */
struct sched_second_pass {
    struct table unplaced; /* Each struct unplaced, by (NULL, entry). */
    bool room_changed;     /* For some of them, since they were last tried. */
    bool awaited_grew,
        contested_grew; /* Since the last pass: a flavor of theirs, and of a cycle. */
    usec_t pause_ends;  /* Until then, a change of room alone has none tried. */
    usec_t retry_at;    /* No later than any of them is due by itself. */
};

struct sched_pass_state {
    bool deciding; /* sched_pass() is running cycles. */
    size_t n_tried, n_admissions;
};

/* For the tests that compare decisions with and without shortcuts. */
struct sched_testing {
    bool exhaustive;         /* Take no shortcut. */
    bool no_yield;           /* Never end a pass for its 'work', which shortcuts alter. */
    size_t n_parked_untried; /* Shows that the tests reach skipped_heads.h. */
};

struct sched {
    const struct sched_policy *policy;
    const struct sched_listener *listener;
    void *aux;
    usec_t now;
    uint64_t version; /* Counts the changes that outdate a forecast. */
    uint64_t stamp;   /* Incremented to identify each retry pass, cycle and search. */
    size_t work;      /* Done since the pass began, in units of about 100 ns. */

    struct table flavors, topologies, checks, namespaces; /* Model objects, by name. */
    struct table cohorts, queues, local_queues;
    struct table requests; /* By (LocalQueue, demand). */
    struct table shapes;   /* By (quota request, shape id). */
    struct table shape_groups;
    struct topo *topo;
    struct history *history; /* NULL if usage history is off. */
    bool stale;

    VEC(struct cohort_tree *) trees;
    struct cohort_tree *topology_tree; /* The tree whose flavors have a topology, or NULL. */
    struct list busy;                  /* The trees in which something is to be tried. */
    usec_t deadline;                   /* No later than any tree's deadline. */
    usec_t next_sample;                /* For admission fair sharing. */

    struct list evicted;      /* The allocations that are evicted. */
    struct table overstaying; /* By address: the allocations that are ending or have an excess. */

    struct sched_limits limits;
    struct sched_order order;
    struct sched_claims claims;
    struct sched_changes changes;
    struct sched_pass_state pass;
    struct sched_cycle cycle;
    struct sched_prune prune;
    struct sched_scratch scratch;
    struct sched_testing testing;
    struct sched_second_pass second_pass;
};

static inline struct queue *
node_queue(const struct quota_node *node)
{
    return CONTAINER_OF(node, struct queue, node);
}

/* A node's weight before usage history's discount. */
static inline double
node_spec_weight(const struct quota_node *node)
{
    return node->spec ? node->spec->weight : 1;
}

/* Whether a head that cannot start keeps the rest of 'queue' from becoming its head. */
static inline bool
queue_blocks(const struct queue *queue)
{
    return queue->spec->strict_fifo || queue->spec->backfill;
}

/* The time limit that a waiting workload would get in 'queue'.  It is 0 if there is none, or if it
 * counts from when admission checks pass, so that the end is unknown. */
static inline usec_t
queue_known_time_limit(const struct queue *queue, const struct sched_workload *workload)
{
    return !queue->spec || queue->spec->checks.n
               ? 0
               : cluster_queue_time_limit(queue->spec, workload->time_limit);
}

static inline struct sched_entry *
shape_front(const struct shape *shape)
{
    return shape->entries.items[0];
}

/* The allocation of a waiting workload's claim, or NULL. */
static inline const struct allocation *
entry_claim(const struct sched_entry *entry)
{
    return entry->claimant ? entry->claimant->allocation : NULL;
}

static inline bool
group_is_parked(const struct shape *shape, const struct queue *queue)
{
    return shape->group && shape->group->parked >= queue->pending.parked_since;
}

static inline bool
shape_is_parked(const struct shape *shape, const struct queue *queue)
{
    return shape->parked >= queue->pending.parked_since || group_is_parked(shape, queue);
}
