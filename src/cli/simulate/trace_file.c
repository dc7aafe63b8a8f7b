#include "trace_file.h"

#include <errno.h>
#include <iconv.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#define CHUNK_SIZE 65536
#define UTF8_MARK "\xef\xbb\xbf"

static bool
fail(struct trace_file *file, const char *cause)
{
    file->error = xasprintf("%s: %s", file->path, cause);
    return false;
}

/* Appends the next bytes of the file.  Returns false at the end, and on an error. */
static bool
read_chunk(struct trace_file *file)
{
    if (file->error) {
        return false;
    }
    char chunk[CHUNK_SIZE];
    size_t size = fread(chunk, 1, sizeof chunk, file->stream);
    buf_add(&file->text, chunk, size);
    if (ferror(file->stream)) {
        return fail(file, strerror(errno));
    }
    if (size && file->text.length > (size_t) TRACE_MAX_MIB << 20) {
        file->error = xasprintf("%s: larger than %d MiB", file->path, TRACE_MAX_MIB);
        return false;
    }
    return size;
}

/* Checks the text from 'start' on, and makes its lines end in "\n". */
static bool
prepare_text(struct trace_file *file, size_t start)
{
    struct buf *text = &file->text;
    if (strlen(text->data + start) != text->length - start) {
        return fail(file, "this is not text; unpack it, or save it as CSV");
    }
    char *out = strchr(text->data + start, '\r');
    if (!out) {
        return true;
    }
    int following = text->data[text->length - 1] == '\r' ? getc(file->stream) : EOF;
    if (following != EOF && following != '\n') {
        ungetc(following, file->stream);
    }
    for (const char *in = out; *in; in++) {
        if (*in != '\r' || in[1] != '\n') {
            *out++ = (char) (*in == '\r' ? '\n' : *in);
        }
    }
    buf_truncate(text, (size_t) (out - text->data));
    return true;
}

static bool
read_text(struct trace_file *file)
{
    size_t start = file->text.length;
    return read_chunk(file) && prepare_text(file, start);
}

/* Reads all of the file.  If it is valid UTF-16, begins again with its text in UTF-8. */
static void
convert_utf16(struct trace_file *file)
{
    while (read_chunk(file)) {
    }
    size_t in_left = file->text.length, capacity = 2 * in_left, out_left = capacity;
    char *in = file->text.data, *out = file->converted = xmalloc(capacity);
    iconv_t converter = iconv_open("UTF-8", "UTF-16");
    if ((intptr_t) converter == -1) {
        return;
    }
    FILE *stream = iconv(converter, &in, &in_left, &out, &out_left) != (size_t) -1
                       ? fmemopen(file->converted, capacity - out_left, "r")
                       : NULL;
    iconv_close(converter);
    if (stream) {
        fclose(file->stream);
        file->stream = stream;
        buf_destroy(&file->text);
        read_chunk(file);
    }
}

bool
trace_file_open(struct trace_file *file, const char *path)
{
    *file = (struct trace_file){.path = path,
                                .stream = fopen(str_equal(path, "-") ? "/dev/stdin" : path, "re")};
    if (!file->stream) {
        return fail(file, strerror(errno));
    }
    read_chunk(file);
    const char *start = buf_string(&file->text);
    if (str_has_prefix(start, "\xff\xfe") || str_has_prefix(start, "\xfe\xff")) {
        convert_utf16(file);
    }
    buf_add_string(&file->text, "");
    file->next = str_has_prefix(file->text.data, UTF8_MARK) ? strlen(UTF8_MARK) : 0;
    return !file->error && prepare_text(file, 0);
}

void
trace_file_close(struct trace_file *file)
{
    if (file->stream) {
        fclose(file->stream);
    }
    buf_destroy(&file->text);
    free(file->converted);
    free(file->error);
}

char *
trace_file_line(struct trace_file *file)
{
    struct buf *text = &file->text;
    char *end = strchr(text->data + file->next, '\n');
    if (!end) {
        memmove(text->data, text->data + file->next, text->length - file->next);
        buf_truncate(text, text->length - file->next);
        file->next = 0;
    }
    for (size_t searched = text->length; !end && read_text(file); searched = text->length) {
        end = strchr(text->data + searched, '\n');
    }
    if (file->error || file->next == text->length ||
        (file->line == INT_MAX && !fail(file, "there are too many lines"))) {
        return NULL;
    }
    char *line = text->data + file->next;
    file->next = end ? (size_t) (end + 1 - text->data) : text->length;
    file->line++;
    if (end) {
        *end = '\0';
    }

    /* Each of several files that were joined may have a mark. */
    return str_has_prefix(line, UTF8_MARK) ? line + strlen(UTF8_MARK) : line;
}

char *
trace_file_rest(struct trace_file *file)
{
    while (read_text(file)) {
    }
    return file->error ? NULL : file->text.data + file->next;
}
