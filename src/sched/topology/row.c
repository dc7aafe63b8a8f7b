#include "row.h"

static bool
has_survivors(const struct row *row)
{
    for (size_t i = 0; row && i < row->runs.n; i++) {
        if (!row->runs.items[i].lost) {
            return true;
        }
    }
    return false;
}

/* The slot of the survivor among the ranks from 'begin' to 'end' that is closest to 'rank'. */
static uint32_t
find_survivor(const struct row *row, int64_t begin, int64_t end, int64_t rank)
{
    uint32_t slot = NO_SLOT;
    for (size_t i = 0; row && i < row->runs.n; i++) {
        const struct run *run = &row->runs.items[i];
        if (!run->lost && run->slot != NO_SLOT && run->rank < end &&
            run->rank + run->count > begin && (slot == NO_SLOT || run->rank < rank)) {
            slot = run->slot;
        }
    }
    return slot;
}

size_t
row_count_layers(const struct row *row)
{
    return row->member == &row->gang->workers ? row->gang->n_layers : 0;
}

/* Sets where a piece that starts in 'run' may go.  Returns false if its survivors cannot be found.
 */
static bool
confine(struct piece *piece, const struct run *run)
{
    const struct row *row = piece->row;
    const struct gang *gang = row->gang;
    uint32_t anchor;
    if (piece->first_layer) {
        const struct layer *layer = &gang->layers[piece->first_layer - 1];
        int64_t begin = piece->rank - piece->rank % layer->size;
        anchor = find_survivor(row, begin, begin + layer->size, piece->rank);
        piece->bound = layer->depth;
    } else {
        anchor = find_survivor(row, 0, INT64_MAX, piece->rank);
        anchor = anchor != NO_SLOT ? anchor : find_survivor(row->partner, 0, INT64_MAX, 0);
        piece->bound = gang->mode == TOPOLOGY_REQUIRED ? gang->depth : 0;
    }

    bool at_home =
        run->slot != NO_SLOT &&
        (anchor == NO_SLOT || domain_tree_ancestor(gang->tree, anchor, piece->bound) ==
                                  domain_tree_ancestor(gang->tree, run->slot, piece->bound));
    piece->origin = at_home ? run->slot : anchor;
    return piece->origin != NO_SLOT || !piece->bound;
}

/* The longest piece that starts at 'rank' in 'run' and takes no more of the runs after it than it
 * must to end a slice.  The ranks up to 'lost_end' are lost. */
static struct piece
cut_piece(struct row *row, const struct run *run, int64_t rank, int64_t lost_end)
{
    const struct layer *layers = row->gang->layers;
    int64_t total = row->member->count;
    size_t n_layers = row_count_layers(row);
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
    return (struct piece){row, rank, (int32_t) (end - rank), .first_layer = i};
}

static void
add_piece(piece_vec *pieces, struct piece piece)
{
    piece.order = pieces->n;
    VEC_PUSH(pieces, piece);
}

/* Where the stretch of lost ranks ends that 'run' is part of. */
static int64_t
find_lost_end(const struct row *row, const struct run *run)
{
    while (run + 1 < row->runs.items + row->runs.n && run[1].lost) {
        run++;
    }
    return run->rank + run->count;
}

bool
row_cut_pieces(struct row *row, piece_vec *pieces)
{
    if (!has_survivors(row) && !has_survivors(row->partner)) {
        if (row->member == &row->gang->workers) {
            add_piece(pieces,
                      (struct piece){row, .origin = row->runs.items[0].slot, .whole = true});
        }
        return true;
    }

    int64_t rank = 0;
    VEC_FOR_EACH (run, &row->runs) {
        for (rank = MAX(rank, run->rank); run->lost && rank < run->rank + run->count;) {
            struct piece piece = cut_piece(row, run, rank, find_lost_end(row, run));
            if (!confine(&piece, run)) {
                return false;
            }
            add_piece(pieces, piece);
            rank += piece.count;
        }
    }
    return true;
}
