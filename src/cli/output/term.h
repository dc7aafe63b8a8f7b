/* term.h: prints users' text so that a terminal shows it and never runs its escape sequences. */
#pragma once

#include <stdio.h>

#include "usher/base/buf.h"
#include "usher/base/usec.h"

/* Appends 'text'.  Control characters, and those that reorder a line, are spelt as in JSON, like
 * "\u001b"; so JSON text keeps its meaning.  A byte that is not UTF-8 becomes U+FFFD. */
void term_add(struct buf *out, const char *text);

/* Prints one line, through term_add(). */
void term_line(FILE *out, const char *format, ...) PRINTF_LIKE(2, 3);

/* Prints 'text' after 'lead'.  On a terminal, wraps 'text' and indents it by the width of
 * 'lead'. */
void term_paragraph(const char *lead, const char *text);

/* Prints a paragraph after a label like "Queue:". */
void term_field(const char *label, const char *format, ...) PRINTF_LIKE(2, 3);

/* The width of standard output, or SIZE_MAX if it is no terminal. */
size_t term_columns(void);

/* How many characters 'text' has, and how many bytes its first 'n' take. */
size_t term_width(const char *text);
size_t term_prefix_length(const char *text, size_t n);

/* Formats a duration with its two largest units, like "3d4h". */
struct usec_text term_duration(double seconds);

/* The ending of a regular noun that follows the number 'n': "" or "s". */
const char *term_plural(int64_t n);
