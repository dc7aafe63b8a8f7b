/* trace_file.h: the text of a trace, read whole or a line at a time.
 *
 * The text is UTF-8, or UTF-16 with a byte order mark.  Every line is made to end in "\n". */
#pragma once

#include <stdio.h>

#include "usher/base/buf.h"

/* The most text that is held at once. */
#define TRACE_MAX_MIB 1024

struct trace_file {
    struct buf text; /* After opening, at least the first 64 KiB, from 'next' on. */
    size_t next;     /* Where the next line starts in 'text'. */
    int line;        /* The number of the last line that was read. */
    char *error;     /* Names the file.  Nothing more is read once it is set. */

    const char *path;
    FILE *stream;
    char *converted; /* What 'stream' reads, if the file is UTF-16. */
};

/* 'path' is "-" for standard input.  Close 'file' even if this fails. */
bool trace_file_open(struct trace_file *file, const char *path) MUST_USE;
void trace_file_close(struct trace_file *file);

/* These return text that the caller may overwrite, valid until the next call.  They return NULL on
 * an error, and trace_file_line() also at the end. */
char *trace_file_line(struct trace_file *file);
char *trace_file_rest(struct trace_file *file);
