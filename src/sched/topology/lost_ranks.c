#include "lost_ranks.h"

static bool
has_survivors(const struct ranked_pods *set)
{
    return set && VEC_FIND(&set->runs, lost, false);
}

/* The slot of the survivor among the ranks from 'begin' to 'end' that is closest to 'rank'. */
static uint32_t
find_survivor(const struct ranked_pods *set, int64_t begin, int64_t end, int64_t rank)
{
    uint32_t slot = NO_SLOT;
    for (size_t i = 0; set && i < set->runs.n; i++) {
        const struct rank_run *run = &set->runs.items[i];
        if (!run->lost && run->slot != NO_SLOT && run->rank < end &&
            run->rank + run->count > begin && (slot == NO_SLOT || run->rank < rank)) {
            slot = run->slot;
        }
    }
    return slot;
}

size_t
ranked_pods_count_layers(const struct ranked_pods *set)
{
    return set->member == &set->gang->workers ? set->gang->n_layers : 0;
}

/* Sets 'origin' and 'bound_depth' of a piece that starts in 'run'.  Returns false if the piece is
 * bound to a domain, and neither its old node nor a survivor tells which. */
static bool
confine(struct lost_piece *piece, const struct rank_run *run)
{
    const struct ranked_pods *set = piece->set;
    const struct gang *gang = set->gang;
    uint32_t anchor;
    if (piece->first_layer) {
        const struct gang_layer *layer = &gang->layers[piece->first_layer - 1];
        int64_t begin = piece->rank - piece->rank % layer->size;
        anchor = find_survivor(set, begin, begin + layer->size, piece->rank);
        piece->bound_depth = layer->depth;
    } else {
        anchor = find_survivor(set, 0, INT64_MAX, piece->rank);
        anchor = anchor != NO_SLOT ? anchor : find_survivor(set->partner, 0, INT64_MAX, 0);
        piece->bound_depth = gang->mode == TOPOLOGY_REQUIRED ? gang->depth : 0;
    }

    bool may_stay_near =
        run->slot != NO_SLOT &&
        (anchor == NO_SLOT || domain_tree_ancestor(gang->tree, anchor, piece->bound_depth) ==
                                  domain_tree_ancestor(gang->tree, run->slot, piece->bound_depth));
    piece->origin = may_stay_near ? run->slot : anchor;
    return piece->origin != NO_SLOT || !piece->bound_depth;
}

/* Returns the longest piece that starts at 'rank' in 'run', and extends into later runs only to
 * complete a slice.  The ranks up to 'lost_end' are lost. */
static struct lost_piece
cut_piece(struct ranked_pods *set, const struct rank_run *run, int64_t rank, int64_t lost_end)
{
    const struct gang_layer *layers = set->gang->layers;
    int64_t total = set->member->count;
    size_t n_layers = ranked_pods_count_layers(set);
    size_t i = 0;
    while (i < n_layers &&
           (rank % layers[i].size || MIN(rank + layers[i].size, total) > lost_end)) {
        i++;
    }

    int64_t size = i < n_layers ? layers[i].size : 1;
    int64_t end = MIN((run->rank + run->count + size - 1) / size * size, total);
    if (end > lost_end) {
        end -= (end - 1) % size + 1;
    }
    if (i) {
        end = MIN(end, rank - rank % layers[i - 1].size + layers[i - 1].size);
    }
    return (struct lost_piece){set, rank, (int32_t) (end - rank), .first_layer = i};
}

static void
add_piece(piece_vec *pieces, struct lost_piece piece)
{
    piece.order = pieces->n;
    VEC_PUSH(pieces, piece);
}

/* The end of the consecutive lost ranks that 'run' is part of. */
static int64_t
find_lost_end(const struct ranked_pods *set, const struct rank_run *run)
{
    while (run + 1 < set->runs.items + set->runs.n && run[1].lost) {
        run++;
    }
    return run->rank + run->count;
}

bool
ranked_pods_cut_lost(struct ranked_pods *set, piece_vec *pieces)
{
    if (!has_survivors(set) && !has_survivors(set->partner)) {
        if (set->member == &set->gang->workers) {
            add_piece(pieces,
                      (struct lost_piece){set, .origin = set->runs.items[0].slot, .whole = true});
        }
        return true;
    }

    int64_t rank = 0;
    VEC_FOR_EACH (run, &set->runs) {
        for (rank = MAX(rank, run->rank); run->lost && rank < run->rank + run->count;) {
            struct lost_piece piece = cut_piece(set, run, rank, find_lost_end(set, run));
            if (!confine(&piece, run)) {
                return false;
            }
            add_piece(pieces, piece);
            rank += piece.count;
        }
    }
    return true;
}
