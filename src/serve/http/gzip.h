/* gzip.h: the HTTP content coding. */
#pragma once

#include "usher/base/buf.h"

/* Whether this Accept-Encoding header, which may be NULL, asks for gzip by name. */
bool gzip_is_accepted(const char *header);

struct gzip;

/* The stream is appended to 'output', and is whole after gzip_finish(), which frees 'gzip'. */
struct gzip *gzip_start(struct buf *output);
void gzip_finish(struct gzip *gzip);

/* Compresses and empties 'input'.  Fits the 'drain' of a struct exposition. */
void gzip_drain(void *gzip, struct buf *input);
