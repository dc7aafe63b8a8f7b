#include "gzip.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <zlib.h>

#define GZIP_WINDOW_BITS (MAX_WBITS + 16)
#define MEMORY_LEVEL 8
#define CHUNK_SIZE ((size_t) 16 * 1024)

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

void
gzip_compress(const struct buf *input, struct buf *output)
{
    z_stream stream = {.next_in = (Bytef *) input->data};
    if (deflateInit2(&stream, Z_BEST_SPEED, Z_DEFLATED, GZIP_WINDOW_BITS, MEMORY_LEVEL,
                     Z_DEFAULT_STRATEGY) != Z_OK) {
        abort(); /* Out of memory. */
    }
    for (int status = Z_OK; status == Z_OK;) {
        Bytef chunk[CHUNK_SIZE];
        size_t left = input->length - stream.total_in;
        stream.avail_in = (uInt) MIN(left, CHUNK_SIZE);
        stream.next_out = chunk;
        stream.avail_out = sizeof chunk;
        status = deflate(&stream, left <= CHUNK_SIZE ? Z_FINISH : Z_NO_FLUSH);
        buf_add(output, chunk, sizeof chunk - stream.avail_out);
    }
    deflateEnd(&stream);
}
