/* words.h: the lines of job history's stored formats, which are words between single spaces.
 *
 * In a word, '%', spaces and control characters are percent-encoded.  A lone '-' is no value. */
#pragma once

#include "usher/base/buf.h"
#include "usher/base/usec.h"

/* Each appends a space, unless the line is empty so far, and then a word. */
void words_add(struct buf *line, const char *text);
void words_add_int(struct buf *line, int64_t value);
void words_add_seconds(struct buf *line, usec_t time);
void words_add_double(struct buf *line, double value);

/* Reads a line by splitting and decoding it in place. */
struct word_reader {
    char *rest;  /* NULL after the last word. */
    bool failed; /* A word was missing or malformed.  Later reads give NULL or 0. */
};

const char *words_next(struct word_reader *reader);
const char *words_next_required(struct word_reader *reader);
int64_t words_next_int(struct word_reader *reader, int64_t least, int64_t most);
usec_t words_next_seconds(struct word_reader *reader);
usec_t words_next_time(struct word_reader *reader);   /* In microseconds. */
double words_next_double(struct word_reader *reader); /* Finite, and not negative. */

/* Reads how many items follow.  A loop over them must also end once the reader has failed. */
size_t words_next_count(struct word_reader *reader);

/* Whether the whole line has been read without a failure. */
static inline bool
words_are_done(const struct word_reader *reader)
{
    return !reader->failed && !reader->rest;
}

/* Splits off the next line of '*text', or returns NULL at its end. */
char *words_next_line(char **text);
