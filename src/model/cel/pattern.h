/* pattern.h: the regular expressions of matches(), by the C library's matcher.
 *
 * CEL's patterns are RE2's.  A pattern is supported if it can be rewritten as a POSIX one with the
 * same meaning, and is small enough that compiling and matching it stay cheap. */
#pragma once

#include "usher/model/cel.h"

/* This many patterns stay compiled.  An expression with more would compile each of them again for
 * every device, so its later ones are outside the subset. */
#define MAX_PATTERNS 8

bool pattern_is_supported(const char *pattern); /* False for NULL. */

/* Whether 'pattern' matches anywhere in 'text'; or CEL_UNKNOWN. */
enum cel_result pattern_match(const char *pattern, const char *text);
