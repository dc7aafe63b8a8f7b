/* scratch.h: the working memory of a nomination, a victim search and a scheduling cycle.
 *
 * It is embedded in the shared structs to spare the allocator.  Fields that hold a stamp need no
 * clearing: they count only while they equal the present search's or cycle's stamp. */
#pragma once

#include "caches.h"
#include "heap.h"
#include "order_types.h"

enum nomination_outcome {
    OUTCOME_NO_FIT,
    OUTCOME_BLOCKED,  /* The workload may preempt for its flavors, but finds no victims. */
    OUTCOME_AWAITS,   /* It fits once the victims of other workloads have stopped. */
    OUTCOME_PREEMPTS, /* It fits once its own victims have stopped. */
    OUTCOME_FITS,
};

enum victim_reason {
    VICTIM_IN_QUEUE,
    VICTIM_RECLAIMED,
    VICTIM_RECLAIMED_WHILE_BORROWING,
    VICTIM_FAIR_SHARING,
};

struct victim {
    struct allocation *allocation;
    enum victim_reason reason;
};

typedef VEC(struct victim) victim_vec;

/* For each need of a quota request, an index into its resource group's flavors. */
typedef VEC(uint8_t) flavor_vec;

/* How one workload could start.  A zeroed nomination is ready for use, and any can be reused. */
struct nomination {
    struct sched_entry *entry;
    enum nomination_outcome outcome;
    int level;     /* The height of the subtree whose quota it borrows, or 0. */
    int32_t count; /* The size of the pod set that may shrink. */
    charge_vec charges;
    flavor_vec flavors;
    victim_vec victims;

    flavor_vec resume;      /* Where the scan of flavors would go on.  Empty if it saw them all. */
    bool saw_fit;           /* The scan went past a flavor that fits. */
    uint64_t shortage;      /* A hash of the pairs that are short. */
    usec_t protected_until; /* The first end of a candidate's minimum runtime, or USEC_NEVER. */
};

static inline void
nomination_destroy(struct nomination *nomination)
{
    VEC_DESTROY(&nomination->charges);
    VEC_DESTROY(&nomination->flavors);
    VEC_DESTROY(&nomination->victims);
    VEC_DESTROY(&nomination->resume);
}

/* A quota node's part in queue/head_order.h. */
struct node_order {
    uint64_t stamp;              /* The last cycle for which 'ranking' was started. */
    heap_t ranking;              /* The children that still have heads. */
    struct queue *winner;        /* The queue under this node whose head goes first. */
    bool winner_borrows;         /* With that head admitted, this node would borrow, */
    double winner_share;         /* and have this share. */
    struct order_key winner_key; /* That head's key, as far as it counts among the siblings. */
};

/* A quota node's part in a fair victim search. */
struct node_search {
    uint64_t exhausted; /* The stamp of the last walk that found no more victims under it. */
    uint64_t on_path;   /* The stamp of the last search whose preemptor is under it.  If so: */
    struct quota_node *path_child; /* the child that the preemptor is under, */
    bool capped;                   /* and whether the request exceeds this node's maximum. */
};

/* How far a victim search has come through one ClusterQueue's allocations. */
struct victim_source {
    uint64_t search;
    size_t left;                 /* The next to look at is 'allocations.items[left - 1]'. */
    struct allocation *next;     /* The candidate found last, until it is taken. */
    struct allocation *deferred; /* The first candidate that the first fair strategy refused. */

    /* Without fair sharing, and only for another queue than the preemptor's. */
    struct quota_node *common_ancestor;
    bool within_nominal; /* Below that ancestor, the request fits a node's own quota. */
    int n_caps_below;    /* Below it, the request exceeds the maximum of this many cohorts. */
};

/* A ClusterQueue's part in the cycles of a retry pass. */
/* See cycle/limited_heads.h. */
struct limited_head {
    const struct shape *shape; /* Only a key: it may have been freed. */
    bool in_sweep;
    struct list link;
};

struct queue_cycle {
    bool untried;          /* The queue may have a head that has not been tried. */
    bool blocked_head;     /* Its StrictFIFO or backfill head is parked, but joins every cycle. */
    bool contending;       /* The queue is in its tree's 'contenders'. */
    bool has_turn;         /* Its head is yet to be handled in this cycle. */
    bool met_set_aside;    /* Its head left a flavor that is set aside for another queue's head. */
    size_t n_resumes;      /* How often its head has gone on to later flavors. */
    flavor_vec cursor;     /* If 'n_resumes': where the next scan of flavors starts. */
    uint64_t backfilled;   /* The last retry pass in which nothing more could pass its head. */
    usec_t reserved_until; /* The time of that head's backfill reservation. */
    struct limited_head limited_head;
};

struct tree_cycle {
    queue_vec contenders; /* The queues that are 'untried' or have a 'blocked_head'. */
    size_t n_decisions;   /* The admissions and claims of this cycle. */
    bool has_transient;   /* The next cycle may go otherwise, so a head that loses stays untried. */
    bool untried;         /* This cycle had a head that had not been tried. */
    charge_vec set_aside; /* See assign/set_aside.h. */
    VEC(struct topo_charge *) set_aside_nodes;
    uint64_t last_charge; /* The limits' 'n_charges' after the last one in this tree. */
};

struct sched_cycle {
    queue_vec heads; /* The queues whose heads are nominated. */
    heap_t ranking;  /* The top of the order of heads: the roots, or else the queues. */
};

struct sched_scratch {
    struct nomination trial; /* For any workload that is not a head. */
    struct nomination probe; /* For a smaller size of a workload. */
    charge_vec probe_charges, ascent, net;
    victim_vec probe_victims;
    heap_t sources; /* The queues in which a classical victim search has candidates. */
};
