/* grid.h: tables like kubectl's.  Cells go through term_add(). */
#pragma once

#include "usher/base/buf.h"
#include "usher/base/vec.h"

/* A zeroed grid is empty. */
struct grid {
    const char *indent; /* Or NULL. */
    size_t max_width; /* The last column is cut to fit, but not below a minimum.  0 for no limit. */

    struct buf text; /* One line per row, with tabs between cells. */
    VEC(size_t) widths;
    size_t column;
};

void grid_add(struct grid *grid, const char *format, ...) PRINTF_LIKE(2, 3);
void grid_add_all(struct grid *grid, const char *const *cells); /* Up to NULL. */
void grid_end_row(struct grid *grid);                           /* The row must have a cell. */
void grid_add_headers(struct grid *grid, const char *const *headers);

/* Both align the cells and destroy 'grid'.  grid_print() writes to standard output. */
void grid_flush(struct grid *grid, struct buf *out);
void grid_print(struct grid *grid);

/* Prints the rows so far, but keeps the columns' widths for later rows. */
void grid_print_rows(struct grid *grid);
void grid_destroy(struct grid *grid);
