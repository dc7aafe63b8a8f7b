/* object_name.h: names that are derived from other names, and so may have to be cut. */
#pragma once

#include <stddef.h>

/* With a dash and five hex digits, this makes the longest name of an object. */
#define MAX_NAME_PREFIX 247

/* Returns at most 'limit' bytes of 'prefix', a dash, and the first five hex digits of the SHA-1 of
 * 'identity'.  The caller frees the result. */
char *object_name_with_hash(const char *prefix, size_t limit, const char *identity);
