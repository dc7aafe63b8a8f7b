/* caches.h: what the scheduler remembers only to save work.  Losing any of it changes no decision.
 * marks.h has the functions that invalidate it. */
#pragma once

#include "ledger_types.h"

typedef VEC(struct queue *) queue_vec;

/* The two highest safe shares among a cohort's children, or -1. */
struct top_safe_shares {
    bool known;
    double highest, second;
    const struct quota_node *highest_child;
};

/* Summaries of the allocations under a quota node.  Each is valid while its '_known' is set. */
struct node_cache {
    bool share_known, safe_share_known, lowest_known;
    bool least_known;  /* For the 'least' of its quotas. */
    int32_t lowest;    /* The lowest priority. */
    double share;      /* In PLANNED. */
    double safe_share; /* A sibling with a higher share gets no victim from under this node. */
    struct top_safe_shares children_safe;
};

/* The rest belongs to prune/. */

struct room_range {
    wide_t low, high;
};

struct quota_prune {
    /* Over the workloads that wait under the node, if its 'bound_known'. */
    int64_t min_shortfall; /* The lowest net request among those blocked by this pair, or 0. */
    int64_t max_freeable;  /* The most of this pair that one could preempt in its own queue. */

    struct room_range valid_room[2]; /* By ledger: the room for which 'reasons_known' holds. */
    wide_t cached_room;              /* Of a cohort: room in which its cached heads all fitted. */
};

struct node_prune {
    bool bound_known;    /* The next two fields are valid.  See blocked_bound.h. */
    bool bound_complete; /* 'min_shortfall' accounts for every workload under the node. */
    bool reclaims;       /* A workload under the node may preempt outside it. */
    bool reasons_known;  /* See reason_cache.h. */
    bool head_cached;    /* See head_cache.h. */
    bool paths_meet;     /* More than one child has the same 'path_stamp' as this node. */
    uint64_t path_stamp; /* The last cycle in which a head under the node affected others. */
};

struct queue_prune {
    bool skipped;       /* Its next head is known to be blocked.  See skipped_heads.h. */
    bool has_choices;   /* If 'bound_complete': some need has other than exactly one flavor. */
    int affects_others; /* head_affects_others(), as of its head's nomination. */
};

struct tree_prune {
    bool check_failed; /* blocked_bound_holds() is not worth asking until the tree next changes. */
    bool retries_all;  /* The next cycle is the first of a retry pass that leaves out no queue. */
    usec_t heads_age_at; /* No later than aging reorders a queue whose head is cached. */
};

struct sched_prune {
    size_t next_check; /* The 'work' before which blocked_bound_holds() is not asked again. */
    queue_vec tried;   /* The queues whose shapes its last call had to try. */

    /* In the present cycle. */
    struct cohort_tree *cached_tree; /* The tree whose cached heads are used, or NULL. */
    queue_vec skipped;               /* The queues whose heads are not nominated. */
    int n_deciders;     /* The heads yet to be handled that may be admitted, preempt or backfill. */
    int affects_others; /* The sum over the heads yet to be handled. */
};
