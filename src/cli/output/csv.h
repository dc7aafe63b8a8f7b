/* csv.h: rows of cells, quoted as in RFC 4180. */
#pragma once

#include "usher/base/buf.h"
#include "usher/base/vec.h"

typedef VEC(char *) csv_row;

struct csv_reader {
    char *next; /* Text whose lines end in "\n".  It is overwritten.  NULL at the end. */
    char separator;
    int line; /* The line on which the next row starts. */
};

/* Reads the next row into 'row', with its cells trimmed.  Returns false if a quote is not closed,
 * or text follows a closing quote.  Then the last cell of 'row' is the bad one. */
bool csv_read(struct csv_reader *reader, csv_row *row) MUST_USE;

/* Appends 'text' as a cell, escaped so that no spreadsheet runs it as a formula.  NULL is empty. */
void csv_add_text(struct buf *out, const char *text);

/* The text of a cell that was read, without that escape.  'cell' may be NULL. */
const char *csv_plain_text(const char *cell);

/* Writes such a cell to standard output, which may be a terminal, and then 'end'. */
void csv_print_cell(const char *text, char end);
