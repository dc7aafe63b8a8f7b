/* lost_ranks.h: which ranks a pod set lost with its failed nodes, and where they may go.
 *
 * A placement numbers its pods by rank, and each slice is a range of ranks.  The lost ranks are cut
 * into pieces, each either whole slices of one layer or loose pods.  A piece that belongs to a
 * larger slice, or to a pod set with a required level, must stay in the domain of its survivors. */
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

/* The placement of one pod set, by rank. */
struct ranked_pods {
    struct gang *gang;
    struct gang_member *member;
    struct ranked_pods *partner; /* The other pod set of its group, or NULL. */
    run_vec runs;                /* The placement before the failure. */
    run_vec moved;               /* Where the lost ranks go. */
};

struct lost_piece {
    struct ranked_pods *set;
    int64_t rank;
    int32_t count;
    size_t first_layer;   /* The layer whose slices it is made of; past the last for loose pods. */
    uint32_t origin;      /* The slot to stay close to, or NO_SLOT. */
    uint32_t bound_depth; /* It must stay in the domain of 'origin' at this depth. */
    bool whole;           /* No pod survives, so the piece is the whole gang. */
    size_t order;
};

typedef VEC(struct lost_piece) piece_vec;

/* How many of the gang's slice layers apply to 'set'.  None apply to a leader. */
size_t ranked_pods_count_layers(const struct ranked_pods *set);

/* Appends the lost pieces of 'set'.  Returns false if a piece's required domain cannot be found. */
bool ranked_pods_cut_lost(struct ranked_pods *set, piece_vec *pieces);
