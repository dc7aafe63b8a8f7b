#include "grid.h"

#include <string.h>

#include "term.h"

#define GAP 3
#define MIN_CUT_WIDTH 30

void
grid_add(struct grid *grid, const char *format, ...)
{
    char *cell = FORMAT_VARARGS(format);
    size_t start = grid->text.length;
    term_add(&grid->text, cell);
    free(cell);

    if (grid->column == grid->widths.n) {
        VEC_PUSH(&grid->widths, 0);
    }
    size_t *width = &grid->widths.items[grid->column++];
    *width = MAX(*width, term_width(buf_string(&grid->text) + start));
    buf_add_char(&grid->text, '\t');
}

void
grid_add_all(struct grid *grid, const char *const *cells)
{
    for (; *cells; cells++) {
        grid_add(grid, "%s", *cells);
    }
}

void
grid_end_row(struct grid *grid)
{
    grid->text.data[grid->text.length - 1] = '\n';
    grid->column = 0;
}

void
grid_add_headers(struct grid *grid, const char *const *headers)
{
    grid_add_all(grid, headers);
    grid_end_row(grid);
}

static void
add_cut(const struct grid *grid, const char *cell, size_t start, struct buf *out)
{
    size_t room = MAX(grid->max_width, start + MIN_CUT_WIDTH) - start;
    if (grid->max_width && term_width(cell) > room) {
        buf_printf(out, "%.*s…", (int) term_prefix_length(cell, room - 1), cell);
    } else {
        buf_add_string(out, cell);
    }
}

/* Padding is added only before text, so that no line ends in spaces. */
static void
flush_row(const struct grid *grid, char *row, struct buf *out)
{
    size_t start = 0, written = 0;
    buf_add_string(out, str_or(grid->indent, ""));
    for (size_t column = 0; row; start += grid->widths.items[column++] + GAP) {
        const char *cell = strsep(&row, "\t");
        if (*cell) {
            buf_printf(out, "%*s", (int) (start - written), "");
            written = start + term_width(cell);
        }
        if (row) {
            buf_add_string(out, cell);
        } else {
            add_cut(grid, cell, start, out);
        }
    }
    buf_add_char(out, '\n');
}

static void
take_rows(struct grid *grid, struct buf *out)
{
    for (char *rest = grid->text.data; rest && *rest;) {
        flush_row(grid, strsep(&rest, "\n"), out);
    }
    buf_destroy(&grid->text);
}

void
grid_destroy(struct grid *grid)
{
    buf_destroy(&grid->text);
    VEC_DESTROY(&grid->widths);
}

void
grid_flush(struct grid *grid, struct buf *out)
{
    take_rows(grid, out);
    grid_destroy(grid);
}

void
grid_print_rows(struct grid *grid)
{
    struct buf text = {0};
    take_rows(grid, &text);
    fputs(buf_string(&text), stdout);
    buf_destroy(&text);
}

void
grid_print(struct grid *grid)
{
    grid_print_rows(grid);
    grid_destroy(grid);
}
