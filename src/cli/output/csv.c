#include "csv.h"

#include <string.h>

#include "term.h"

#define NO_BREAK_SPACE "\xc2\xa0"

/* The length of the blank character at 'text', or 0. */
static size_t
blank_length(const char *text, char separator)
{
    if (*text == ' ' || *text == '\x1a' || (*text == '\t' && separator != '\t')) {
        return 1;
    }
    return text[0] == NO_BREAK_SPACE[0] && text[1] == NO_BREAK_SPACE[1] ? 2 : 0;
}

static char *
skip_blanks(char *text, char separator)
{
    for (size_t n; (n = blank_length(text, separator));) {
        text += n;
    }
    return text;
}

static void
trim_end(char *cell)
{
    char *end = cell;
    for (char *c = skip_blanks(cell, 0); *c; c = skip_blanks(c + 1, 0)) {
        end = c + 1;
    }
    *end = '\0';
}

/* Moves a quoted cell's text to where its quote was.  Returns what follows the cell, or NULL. */
static char *
unquote(struct csv_reader *reader, char *cell)
{
    char *in = cell + 1;
    for (; *in && (*in != '"' || in[1] == '"'); in += 1 + (*in == '"')) {
        reader->line += *in == '\n';
        *cell++ = *in;
    }
    *cell = '\0';
    return *in ? skip_blanks(in + 1, reader->separator) : NULL;
}

bool
csv_read(struct csv_reader *reader, csv_row *row)
{
    const char ends[] = {reader->separator, '\n', '\0'};
    row->n = 0;
    for (char last = reader->separator; last == reader->separator;) {
        char *cell = skip_blanks(reader->next, reader->separator);
        char *end = *cell == '"' ? unquote(reader, cell) : cell + strcspn(cell, ends);
        VEC_PUSH(row, cell);
        if (!end || !strchr(ends, *end)) {
            return false;
        }
        last = *end;
        *end = '\0';
        reader->next = last ? end + 1 : NULL;
        trim_end(cell);
        row->items[row->n - 1] = skip_blanks(cell, 0);
    }
    reader->line++;
    return true;
}

/* Some spreadsheets trim a cell before they look at it. */
static bool
could_be_formula(const char *text)
{
    text += strspn(text, " ");
    return *text && strchr("=+-@\t\r", *text);
}

void
csv_add_text(struct buf *out, const char *text)
{
    text = str_or(text, "");
    bool quoted = text[strcspn(text, ",;\"\t\r\n")];
    buf_add_string(out, quoted ? "\"" : "");
    buf_add_string(out, could_be_formula(text) ? "'" : "");
    for (; *text; text++) {
        buf_add_string(out, *text == '"' ? "\"" : "");
        buf_add_char(out, *text);
    }
    buf_add_string(out, quoted ? "\"" : "");
}

const char *
csv_plain_text(const char *cell)
{
    return cell && *cell == '\'' && could_be_formula(cell + 1) ? cell + 1 : cell;
}

void
csv_print_cell(const char *text, char end)
{
    struct buf safe = {0}, cell = {0};
    term_add(&safe, str_or(text, ""));
    csv_add_text(&cell, buf_string(&safe));
    printf("%s%c", buf_string(&cell), end);
    buf_destroy(&cell);
    buf_destroy(&safe);
}
