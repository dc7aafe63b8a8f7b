#include "usher/base/buf.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Makes room for 'size' more bytes and the NUL. */
static void
reserve(struct buf *buf, size_t size)
{
    if (!buf->data || buf->length + size >= buf->capacity) {
        buf->capacity = MAX(2 * buf->capacity + 64, buf->length + size + 1);
        buf->data = xreallocarray(buf->data, buf->capacity, 1);
    }
}

void
buf_destroy(struct buf *buf)
{
    free(buf->data);
    *buf = (struct buf){0};
}

void
buf_truncate(struct buf *buf, size_t length)
{
    if (length < buf->length) {
        buf->length = length;
        buf->data[length] = '\0';
    }
}

void
buf_add(struct buf *buf, const void *bytes, size_t size)
{
    reserve(buf, size);
    if (size) {
        memcpy(buf->data + buf->length, bytes, size);
    }
    buf->length += size;
    buf->data[buf->length] = '\0';
}

void
buf_add_char(struct buf *buf, char c)
{
    buf_add(buf, &c, 1);
}

void
buf_add_string(struct buf *buf, const char *string)
{
    buf_add(buf, string, strlen(string));
}

void
buf_vprintf(struct buf *buf, const char *format, va_list args)
{
    va_list again;
    va_copy(again, args);
    reserve(buf, 0);
    size_t room = buf->capacity - buf->length;
    int printed = vsnprintf(buf->data + buf->length, room, format, args);
    size_t size = (size_t) MAX(printed, 0);
    if (size >= room) {
        reserve(buf, size);
        vsnprintf(buf->data + buf->length, size + 1, format, again);
    }
    va_end(again);
    buf->length += size;
    buf->data[buf->length] = '\0';
}

void
buf_printf(struct buf *buf, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    buf_vprintf(buf, format, args);
    va_end(args);
}

bool
buf_add_file(struct buf *buf, const char *path, size_t max_mib, char **error)
{
    FILE *file = fopen(path, "re");
    if (!file) {
        *error = xasprintf("%s: %s", path, strerror(errno));
        return false;
    }
    size_t limit = buf->length + (max_mib << 20);
    char chunk[16384];
    while (buf->length <= limit && !feof(file) && !ferror(file)) {
        buf_add(buf, chunk, fread(chunk, 1, sizeof chunk, file));
    }
    bool ok = !ferror(file) && buf->length <= limit;
    if (!ok) {
        *error = ferror(file) ? xasprintf("%s: %s", path, strerror(errno))
                              : xasprintf("%s: larger than %zu MiB", path, max_mib);
    }
    fclose(file);
    return ok;
}

bool
buf_write_file(const struct buf *buf, const char *path, char **error)
{
    FILE *file = fopen(path, "we");
    bool written = file && fwrite(buf_string(buf), 1, buf->length, file) == buf->length;
    written = file && !fclose(file) && written;
    if (!written) {
        *error = xasprintf("%s: %s", path, strerror(errno));
    }
    return written;
}

void
buf_separate(struct buf *buf, const char *separator)
{
    if (buf->length) {
        buf_add_string(buf, separator);
    }
}

const char *
buf_string(const struct buf *buf)
{
    return buf->data ? buf->data : "";
}

char *
buf_steal(struct buf *buf)
{
    char *string = buf->data ? buf->data : xstrdup("");
    *buf = (struct buf){0};
    return string;
}
