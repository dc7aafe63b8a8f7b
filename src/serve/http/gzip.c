#include "gzip.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MEMORY_LEVEL 8
#define CHUNK_SIZE ((size_t) 16 * 1024)

struct gzip {
    z_stream stream;
    struct buf *output;
};

bool
gzip_is_accepted(const char *header)
{
    for (const char *item = str_or(header, ""); *item; item += strcspn(item, ",")) {
        item += strspn(item, ", \t");
        size_t length = strcspn(item, ",; \t");
        if (length == strlen("gzip") && !strncasecmp(item, "gzip", length)) {
            const char *weight = item + strcspn(item, ",=");
            return *weight != '=' || strtod(weight + 1, NULL) > 0;
        }
    }
    return false;
}

struct gzip *
gzip_start(struct buf *output)
{
    struct gzip *gzip = xcalloc(1, sizeof *gzip);
    gzip->output = output;
    if (deflateInit2(&gzip->stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        abort(); /* Out of memory. */
    }
    return gzip;
}

static void
pump(struct gzip *gzip, int flush)
{
    Bytef chunk[CHUNK_SIZE];
    do {
        gzip->stream.next_out = chunk;
        gzip->stream.avail_out = sizeof chunk;
        deflate(&gzip->stream, flush);
        buf_add(gzip->output, chunk, sizeof chunk - gzip->stream.avail_out);
    } while (!gzip->stream.avail_out);
}

void
gzip_drain(void *gzip_, struct buf *input)
{
    struct gzip *gzip = gzip_;
    gzip->stream.next_in = (Bytef *) input->data;
    gzip->stream.avail_in = (uInt) input->length;
    pump(gzip, Z_NO_FLUSH);
    buf_truncate(input, 0);
}

void
gzip_finish(struct gzip *gzip)
{
    pump(gzip, Z_FINISH);
    deflateEnd(&gzip->stream);
    free(gzip);
}
