/* pattern.h: the regular expressions of matches(), by the C library's matcher.
 *
 * CEL's patterns are RE2's.  A pattern is supported if it can be rewritten as a POSIX one with the
 * same meaning, and is small enough that compiling and matching it stay cheap. */
#pragma once

#include "usher/model/cel.h"

bool pattern_is_supported(const char *pattern); /* False for NULL. */

/* Whether 'pattern' matches anywhere in 'text'; or CEL_UNKNOWN. */
enum cel_result pattern_match(const char *pattern, const char *text);
