/* csv.h: rows of cells, quoted as in RFC 4180. */
#pragma once

#include "usher/base/buf.h"
#include "usher/base/vec.h"

typedef VEC(char *) csv_row;

struct csv_reader {
    char *next; /* Text whose lines end in "\n".  It is overwritten.  NULL at the end. */
    char separator;
    int line; /* On which the next row starts. */
};

/* Replaces 'row' by the next, with its cells trimmed.  Returns false if a quote is not closed, or
 * text follows one: then the last cell of 'row' is the bad one. */
bool csv_read(struct csv_reader *reader, csv_row *row) MUST_USE;

/* Appends a cell of text, which no spreadsheet takes for a formula.  NULL is an empty one. */
void csv_add_text(struct buf *out, const char *text);
