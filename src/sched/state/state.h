/* state.h: what the scheduler's modules share.
 *
 * A workload is in one of three states:
 *
 *   waiting    in a shape, which is in its ClusterQueue's backlog
 *   claiming   still in a shape, but with a claimant, whose holding is charged to PLANNED
 *   holding    in no shape, with a holding; once evicted for a claim, charged to HELD alone
 *
 * A change to a queue, cohort, flavor or check only sets 'sched->stale'.  Until sched_refresh()
 * has run, no realm, plan or link between members is up to date, though all are safe to touch. */
#pragma once

#include "heap.h"
#include "sched/assign/nomination.h"
#include "sched/preempt/loops.h"
#include "sched/quota/ledger.h"
#include "usher/base/list.h"
#include "usher/base/table.h"
#include "usher/sched/sched.h"

/* What one placement counts for in 'sched->work'. */
#define PLACEMENT_WORK 200

/* The two highest guards among a cohort's children.  See reach.c. */
struct top_safe_shares {
    bool known;
    double highest, second;
    const struct quota_node *highest_child;
};

/* A ClusterQueue or a cohort.  One that is only named has no 'spec'. */
struct quota_node {
    struct quota_node *parent;
    struct cohort_tree *tree;
    VEC(struct flavor_quota *)
    quotas;               /* Owned; sorted, so that those of one resource are adjacent. */
    double weight;        /* The effective one. */
    double risen, fallen; /* By what part it has drifted from its lowest, and from its highest. */
    double share;         /* In PLANNED, if 'share_known'. */
    bool share_known, safe_share_known;
    bool is_queue;
    bool head_cached; /* See lineup.h. */
    bool lowest_known, least_known;
    int32_t lowest; /* The lowest priority of the holdings under it, if 'lowest_known'. */
    int height, depth;
    VEC(struct quota_node *) children; /* By name. */

    /* For the order of a round. */
    uint64_t cycle;
    heap_t ranking;       /* The children that still have heads. */
    struct queue *winner; /* Whose head goes first among those under it. */
    bool winner_borrows;
    bool paths_meet; /* If 'staked' is the present mark: more than one child has it, too. */
    double winner_share;
    uint64_t path_stamp; /* Marks that a head under it has a stake.  See onlookers.h. */

    /* For knowing what need not be tried. */
    bool bound_known, bound_complete, reasons_known;
    bool reclaims; /* If 'sums_known': something that waits under it may preempt in other queues. */
    double safe_share;
    struct top_safe_shares children_safe;

    /* For a victim search. */
    uint64_t on_path, pruned;
    struct quota_node *path_child; /* If it is on the preemptor's path: the child that is, too. */
    bool capped;                   /* If it is: whether its maximum blocks the request. */

    atom_t name;
    const struct tree_member *spec;
    const struct cohort *cohort;
    struct quota_node *fence;  /* The subtree outside which its workloads never preempt. */
    struct quota_node *broken; /* A cohort, at or above it, that is invalid or on a cycle. */
    usec_t min_runtime;
    uint64_t visit;
    int64_t reported_share;
    struct list changed_link;
};

/* How far a victim search has come through one ClusterQueue's holdings. */
struct victim_source {
    uint64_t search;
    size_t left;                        /* The next to look at is 'holdings.items[left - 1]'. */
    struct allocation *next;            /* The candidate found last, until it is taken. */
    struct allocation *deferred;        /* The first that failed the first fair-sharing strategy. */
    struct quota_node *common_ancestor; /* The lowest ancestor shared with the preemptor. */
    bool within_nominal;                /* The preemptor has the better right to the quota. */
    int n_caps_below; /* How many maxima that block the preemptor it lies outside of. */
};

struct queue {
    struct quota_node node;
    const struct cluster_queue *spec;

    /* The backlog, last to be tried first, so that an admission moves little. */
    VEC(struct shape *) shapes;
    size_t n_passed;       /* So many shapes at the front need no look until the next wake-up. */
    uint64_t parked_since; /* Shapes that were parked in this sweep or a later one still are. */
    bool open;             /* It may have a head that has not been tried. */
    bool blocked_head;     /* Its blocked StrictFIFO head takes part in every round. */
    bool contending;       /* It is in its realm's 'contenders'. */
    bool has_turn;         /* Its head is yet to be handled in this round. */
    bool skipped;          /* Only until it is next asked for its head.  See onlookers.h. */
    bool has_choices;      /* If 'sums_whole': a shape has other than one flavor for a need. */
    int affects_others;    /* See head_stake(). */
    struct nomination head;
    size_t n_resumes;      /* How often the head has gone on to later flavors, */
    flavor_vec cursor;     /* and where it is to go on next. */
    uint64_t backfilled;   /* The last sweep in which nobody more could pass its blocked head, */
    usec_t reserved_until; /* and the time of that head's reservation. */
    bool met_set_aside;    /* It passed over flavors that are kept for another queue's head. */

    /* With its claims, last to be preempted first, unless 'unsorted'. */
    VEC(struct allocation *) allocations;
    bool unsorted;
    struct victim_source source;

    VEC(struct flavor_quota *)
    spec_quotas;       /* Each pair of the spec, by group, then flavor, then resource. */
    bool all_topology; /* Every flavor has a topology. */
    bool by_usage;     /* Admission fair sharing or usage history orders it. */
    const char *inactive_reason;
    atom_t message; /* Of its Active condition. */

    struct list local_queues;
    size_t n_pending, n_reserving, n_admitted;
};

typedef VEC(struct queue *) queue_vec;

/* ClusterQueues whose decisions bear on each other: a tree, or all the trees that share nodes. */
struct cohort_tree {
    VEC(struct quota_node *) roots;
    queue_vec queues;
    queue_vec contenders; /* Those that are open or standing. */
    struct list busy_link;
    bool retry_due;    /* Everything in it is to be tried again. */
    bool retry_again;  /* It is to be woken once the present sweep ends. */
    bool retrying;     /* Not all has been tried since it was last woken. */
    bool check_failed; /* It was found not to be at rest, and nothing has been decided since. */
    bool all_open;     /* Its next round is the first of a sweep that leaves no queue out. */
    uint64_t retry;
    usec_t deadline; /* When a claim expires, or a minimum runtime that a search met ends. */

    struct list claimants; /* Oldest first. */
    bool gaps_known;       /* Its cells' 'kept' are right. */
    VEC(struct flavor_quota *) gap_quotas;

    struct preemption_loops loops;

    /* In the present round. */
    size_t n_decisions;   /* Admissions and claims. */
    bool has_transient;   /* Something was booked that will not be there in the next round. */
    bool open;            /* It had a head that had not been tried. */
    charge_vec set_aside; /* What blocked heads keep from those after them. */
    VEC(struct topo_charge *) set_aside_nodes;
};

struct local_usage {
    struct flavor_quota *fq;
    wide_t reserved, admitted;
};

struct consumption {
    atom_t resource;
    double value; /* In whole cores, bytes or units. */
};

/* A LocalQueue.  One that is only named has no 'spec'. */
struct local_queue_state {
    atom_t namespace, name;
    const struct local_queue *spec;
    struct queue *queue; /* The one that 'spec' names. */
    bool active;         /* Its shapes are in that queue's backlog. */
    struct list queue_link, changed_link;
    struct list requests;
    size_t n_pending, n_reserving, n_admitted, n_allocations;
    VEC(struct local_usage) usage;

    /* Admission fair sharing. */
    double rank; /* Lower goes first. */
    VEC(struct consumption) consumed;
    usec_t consumed_at;
};

enum shape_state {
    SHAPE_READY,
    SHAPE_HELD,
    SHAPE_CLAIMING,
};

/* What keeps a workload waiting for the time being.  A cause is one of these plus details. */
enum park_reason {
    PARK_UNKNOWN,
    PARK_SHORT,
    PARK_MIN_RUNTIME,
    PARK_CLAIMING,
    PARK_BEHIND,
    PARK_SET_ASIDE,
    PARK_PODS_READY,
    N_PARK_REASONS,
};

/* Waiting workloads that differ in nothing but age, so that only the oldest need be tried. */
struct shape {
    struct quota_request *request;
    uint64_t parked; /* The sweep in which it was found unable to start. */
    uint64_t
        unreservable; /* With backfill: the sweep in which no reservation could be made for it. */
    enum shape_state state;
    int32_t priority;
    uint32_t code;
    heap_t entries;
    struct list request_link;
};

/* The quota and nodes of one admission or claim. */
struct allocation {
    struct sched_entry *entry;
    struct queue *queue;
    struct local_queue_state *local_queue;
    charge_vec charges;
    struct topo_charge *node_charge;
    int32_t priority;
    bool evicted, admitted, ready;
    bool is_claim;
    bool stuck; /* It has outlasted a claim, so that no other counts on it. */
    usec_t reserved_at;
    struct claimant *claimed_by;
    const struct sched_entry *preempted_by; /* Its preemptor, even once the claim has ended. */
    uint64_t preferred;                     /* The last victim search that was steered to it. */
    struct list evicted_link;
};

struct claimant {
    struct sched_entry *entry;
    struct allocation *allocation; /* NULL until the claim has been taken in, or if it is void. */
    VEC(struct allocation *) victims; /* Those that have not yet stopped. */
    struct list link, tree_link, invalid_link;
};

struct sched_entry {
    struct sched_workload workload; /* Owns a reference to all that it points to. */
    void *owner;
    struct shape *shape;
    union {
        struct allocation *allocation; /* Without a shape. */
        struct claimant *claimant;     /* With one; or NULL. */
    };
    struct list unreported_link;
    uint32_t slot;          /* In the shape's heap. */
    uint32_t reported_code; /* The cause that the listener last heard of. */
};

struct sched {
    const struct sched_policy *policy;
    const struct sched_listener *listener;
    void *aux;
    usec_t now;
    uint64_t version; /* Counts the changes that bear on a forecast. */
    uint64_t stamp;   /* The source of every number that marks a sweep, round or search. */

    struct table flavors, topologies, checks, namespaces; /* Model objects. */
    struct table cohorts, queues, local_queues;
    struct table requests; /* By (local, demand). */
    struct table shapes;   /* By (plan, priority and state). */
    struct topo *topo;
    struct history *history; /* NULL if it is off. */
    bool stale;

    /* For tests, which compare the decisions. */
    bool exhaustive;         /* Take no shortcut. */
    bool no_yield;           /* Never yield for the work done, which shortcuts alter. */
    size_t n_parked_untried; /* Onlookers that were parked without a try. */

    VEC(struct cohort_tree *) trees;
    struct cohort_tree *topology_tree; /* The one whose flavors have a topology, or NULL. */
    struct list busy;                  /* Realms. */
    usec_t deadline;                   /* No later than any realm's. */
    usec_t next_sample;                /* For admission fair sharing. */

    struct list claimants;            /* Those that have been taken in, oldest first. */
    struct list unrestored_claimants; /* The rest. */
    struct list invalid_claimants;    /* Void, or with a victim that is not being evicted. */
    struct list evicted;              /* Holdings that are evicted. */
    struct table overstaying;         /* Holdings that are ending or have an excess, by address. */
    struct table preemptors;          /* By (NULL, entry): those that have had a claim. */
    size_t n_unready;                 /* Holdings whose pods are not ready. */
    bool was_blocked;                 /* An admission has been put off for them. */

    struct list unreported; /* Entries. */
    struct list changed_nodes, changed_local_queues;

    /* In the present pass. */
    bool deciding;
    size_t n_tried, n_admissions;
    size_t work;       /* In units of about 100 ns. */
    size_t next_check; /* The 'work' before which a sweep does not ask whether it can end. */
    queue_vec heads, skipped_heads;
    heap_t ranking;

    /* Buffers, kept to spare the allocator. */
    struct nomination trial, probe;
    charge_vec probe_charges, ascent, net;
    queue_vec tried;
    victim_vec probe_victims;
    heap_t sources;
};

static inline struct queue *
node_queue(const struct quota_node *node)
{
    return CONTAINER_OF(node, struct queue, node);
}

static inline void
node_invalidate_share(struct quota_node *node)
{
    node->share_known = node->safe_share_known = false;
    if (node->parent) {
        node->parent->children_safe.known = false;
    }
}

/* Whether a head that cannot start keeps the rest of the queue from being tried in order. */
static inline bool
queue_blocks(const struct queue *queue)
{
    return queue->spec->strict_fifo || queue->spec->backfill;
}

static inline struct sched_entry *
shape_front(const struct shape *shape)
{
    return shape->entries.items[0];
}

/* Whether a shape of 'queue' is known to be unable to start, until its realm is next woken. */
static inline bool
shape_is_parked(const struct shape *shape, const struct queue *queue)
{
    return shape->parked >= queue->parked_since;
}

/* The heads of all busy realms share a round and its turns, so only a lone one may do less. */
static inline bool
sched_may_shortcut(const struct sched *sched)
{
    return !sched->exhaustive && sched->busy.next == sched->busy.prev;
}

static inline bool
sched_blocks_admission(const struct sched *sched)
{
    return sched->policy->block_admission && sched->n_unready;
}

/* Brings everything derived up to date.  Decides and announces nothing. */
void sched_refresh(struct sched *sched);

typedef VEC(struct sched_entry *) entry_vec;

/* Appends every workload, those that wait first. */
void sched_list_entries(const struct sched *sched, entry_vec *entries);
