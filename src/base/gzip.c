#include "usher/base/gzip.h"

#include <stdlib.h>
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MEMORY_LEVEL 8
#define CHUNK_SIZE ((size_t) 16 * 1024)

struct gzip {
    z_stream stream;
    struct buf *output;
};

static struct gzip *
start(int level, int strategy, struct buf *output)
{
    struct gzip *gzip = xcalloc(1, sizeof *gzip);
    gzip->output = output;
    if (deflateInit2(&gzip->stream, level, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL, strategy) !=
        Z_OK) {
        abort(); /* Out of memory. */
    }
    return gzip;
}

struct gzip *
gzip_start(struct buf *output)
{
    return start(Z_BEST_SPEED, Z_DEFAULT_STRATEGY, output);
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

void
gzip_pack(struct buf *input, struct buf *output)
{
    /* Stored text has many UIDs and times, in which short matches cost more than they save. */
    struct gzip *gzip = start(Z_DEFAULT_COMPRESSION, Z_FILTERED, output);
    gzip_drain(gzip, input);
    gzip_finish(gzip);
}

bool
gzip_unpack(const void *bytes, size_t size, size_t limit, struct buf *output)
{
    z_stream stream = {.next_in = (Bytef *) bytes, .avail_in = (uInt) size};
    if (inflateInit2(&stream, GZIP_WINDOW_BITS) != Z_OK) {
        abort(); /* Out of memory. */
    }
    int status = Z_OK;
    while (status == Z_OK && stream.total_out <= limit) {
        Bytef chunk[CHUNK_SIZE];
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = inflate(&stream, Z_NO_FLUSH);
        buf_add(output, chunk, sizeof chunk - stream.avail_out);
    }
    inflateEnd(&stream);
    return status == Z_STREAM_END;
}
