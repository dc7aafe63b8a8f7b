/* gzip.h: compression, for HTTP replies and for stored text. */
#pragma once

#include "usher/base/buf.h"

struct gzip;

/* Starts a stream that favours speed.  It is appended to 'output', and is whole after
 * gzip_finish(), which frees 'gzip'. */
struct gzip *gzip_start(struct buf *output);
void gzip_finish(struct gzip *gzip);

/* Compresses and empties 'input'.  Fits the 'drain' of a struct exposition. */
void gzip_drain(void *gzip, struct buf *input);

/* Appends all of 'input' to 'output' as one stream that favours size, and empties 'input'. */
void gzip_pack(struct buf *input, struct buf *output);

/* Appends what the stream holds.  Returns false if it is damaged, or holds more than 'limit'. */
bool gzip_unpack(const void *bytes, size_t size, size_t limit, struct buf *output) MUST_USE;
