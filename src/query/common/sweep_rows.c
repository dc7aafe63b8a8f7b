#include "sweep_rows.h"

/* The same atom for all rows that fold together, or NULL for a row of no sweep.  The caller
 * releases it. */
static atom_t
fold_key(const struct workload_record *record)
{
    const struct job_rules *rules = record_rules(record);
    if (!rules || !rules->sweep) {
        return NULL;
    }
    char *text = xasprintf("%d %s %s %s", record_state(record), record->namespace,
                           str_or(record_charged_queue(record), ""), rules->sweep);
    atom_t key = atom_new(text);
    free(text);
    return key;
}

void
rows_fold_sweeps(const struct view *view, row_vec *rows)
{
    if (!str_equal(view_parameter(view, "fold"), "true")) {
        return;
    }
    struct table firsts = {0};
    size_t n_kept = 0;
    VEC_FOR_EACH (row, rows) {
        atom_t key = fold_key(row->record);
        struct workload_row *first = key ? table_find(&firsts, NULL, key) : NULL;
        if (first) {
            first->n_folded++;
        } else {
            rows->items[n_kept++] = *row;
        }
        if (key && !first) {
            table_put(&firsts, NULL, rc_atom(view->owner, key), &rows->items[n_kept - 1]);
        }
        atom_unref(key);
    }
    rows->n = n_kept;
    table_destroy(&firsts);
}
