#include "column.h"

#define MAX_COLUMNS 32

struct column {
    atom_t resource;
    bool assume_empty;
    uint64_t n_seen; /* Of the tree's changes. */
    int64_t amounts[];
};

static void
read_slot(struct column *column, const struct domain_tree *tree, size_t slot)
{
    column->amounts[slot] =
        machine_free(tree->slots.items[slot], column->resource, column->assume_empty);
}

static void
read_all(struct column *column, const struct domain_tree *tree)
{
    for (size_t slot = 0; slot < tree->slots.n; slot++) {
        machines_prefetch_stocks(tree->slots.items, tree->slots.n, slot);
        read_slot(column, tree, slot);
    }
    column->n_seen = domain_tree_version(tree);
}

static struct column *
ensure_column(struct domain_tree *tree, atom_t resource, bool assume_empty)
{
    VEC_FOR_EACH (column, &tree->columns) {
        if ((*column)->resource == resource && (*column)->assume_empty == assume_empty) {
            return *column;
        }
    }
    if (tree->columns.n == MAX_COLUMNS) {
        column_destroy(tree->columns.items[--tree->columns.n]);
    }

    struct column *column = xmalloc(sizeof *column + tree->slots.n * sizeof *column->amounts);
    *column = (struct column){atom_ref(resource), .assume_empty = assume_empty};
    read_all(column, tree);
    VEC_PUSH(&tree->columns, column);
    return column;
}

const int64_t *
column_get(struct domain_tree *tree, atom_t resource, bool assume_empty)
{
    struct column *column = ensure_column(tree, resource, assume_empty);
    if (column->n_seen < tree->n_forgotten) {
        read_all(column, tree);
    }
    for (; column->n_seen < domain_tree_version(tree); column->n_seen++) {
        read_slot(column, tree, tree->touched.items[column->n_seen - tree->n_forgotten]);
    }
    return column->amounts;
}

void
column_destroy(struct column *column)
{
    atom_unref(column->resource);
    free(column);
}
