/* base64.h: the encoding of bytes in Kubernetes' JSON. */
#pragma once

#include "usher/base/util.h"

/* The caller frees both results, which end with a NUL.  Inputs are below 1 GiB. */
char *base64_encode(const void *bytes, size_t size);

/* Skips white space.  Returns NULL if 'text' is malformed.  'size' may be NULL. */
char *base64_decode(const char *text, size_t *size);
