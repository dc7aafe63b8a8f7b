/* lost_ranks.h: what a pod set has lost with its failed nodes, and where each part of that may go.
 *
 * A placement is a row of ranks, in which each slice is a stretch.  The lost ranks are cut into
 * pieces, each either whole slices of one layer, or loose pods.  A piece is confined to the domain
 * of the survivors of the slice, or required pod set, that it is part of. */
#pragma once

#include "gang.h"

/* Consecutive ranks on one host. */
struct rank_run {
    int64_t rank;
    int32_t count;
    atom_t hostname;
    uint32_t slot; /* NO_SLOT if the flavor has no such node now. */
    bool lost;
};

typedef VEC(struct rank_run) run_vec;

/* One pod set. */
struct ranked_pods {
    struct gang *gang;
    struct gang_member *member;
    struct ranked_pods *partner; /* In its group, or NULL. */
    run_vec runs;                /* As they were. */
    run_vec moved;               /* The new homes of the lost ranks. */
};

struct lost_piece {
    struct ranked_pods *set;
    int64_t rank;
    int32_t count;
    size_t first_layer;   /* It is whole slices of this layer; past the last for loose pods. */
    uint32_t origin;      /* A slot to be near to, or NO_SLOT. */
    uint32_t bound_depth; /* The depth of the origin's domain that it must not leave. */
    bool whole;           /* It is the whole gang, of which nothing survives. */
    size_t order;
};

typedef VEC(struct lost_piece) piece_vec;

/* How many of its gang's layers apply: none do to a leader. */
size_t ranked_pods_count_layers(const struct ranked_pods *set);

/* Appends the pieces.  Returns false if one is confined to a domain that cannot be found. */
bool ranked_pods_cut_lost(struct ranked_pods *set, piece_vec *pieces);
