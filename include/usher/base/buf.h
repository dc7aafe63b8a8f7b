/* buf.h: a string that grows.  A zeroed struct is an empty one.  What is added must not point into
 * the buf itself. */
#pragma once

#include "usher/base/util.h"

struct buf {
    char *data; /* NULL until something is added, then always NUL-terminated. */
    size_t length;
    size_t capacity;
};

void buf_destroy(struct buf *buf);
void buf_truncate(struct buf *buf, size_t length);

void buf_add(struct buf *buf, const void *bytes, size_t size);
void buf_add_char(struct buf *buf, char c);
void buf_add_string(struct buf *buf, const char *string);
void buf_printf(struct buf *buf, const char *format, ...) PRINTF_LIKE(2, 3);
void buf_vprintf(struct buf *buf, const char *format, va_list args) PRINTF_LIKE(2, 0);

/* Adds the contents of a file, which may be a pipe.  If it cannot be read or is larger than
 * 'max_mib', returns false and a message that names it, which the caller frees. */
bool buf_add_file(struct buf *buf, const char *path, size_t max_mib, char **error) MUST_USE;

/* Replaces the file's contents with those of 'buf'.  Fails as buf_add_file() does. */
bool buf_write_file(const struct buf *buf, const char *path, char **error) MUST_USE;

/* Adds 'separator' unless 'buf' is empty. */
void buf_separate(struct buf *buf, const char *separator);

/* The contents, never NULL, valid until 'buf' next changes. */
const char *buf_string(const struct buf *buf);

/* Hands the contents to the caller, who frees them, and leaves 'buf' empty. */
char *buf_steal(struct buf *buf);
