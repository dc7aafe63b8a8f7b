/* gzip.h: the HTTP content coding. */
#ifndef USHER_SERVE_GZIP_H
#define USHER_SERVE_GZIP_H

#include "usher/base/buf.h"

/* Whether this Accept-Encoding header, which may be NULL, asks for gzip by name. */
bool gzip_is_accepted(const char *header);

/* Appends to 'output', favouring speed over size. */
void gzip_compress(const struct buf *input, struct buf *output);

#endif
