/* util.h: allocation that cannot fail, and the small things that every file needs. */
#pragma once

#include <stdarg.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define UNUSED __attribute__((unused))
#define MUST_USE __attribute__((warn_unused_result))
#define PRINTF_LIKE(format_arg, first_arg) __attribute__((format(printf, format_arg, first_arg)))

#define ARRAY_SIZE(array) (sizeof(array) / sizeof((array)[0]))
#define STRINGS(...) ((const char *const[]){__VA_ARGS__, NULL}) /* Ends with NULL. */
#define CONTAINER_OF(pointer, type, member)                                                        \
    ((type *) (void *) ((char *) (pointer) - (offsetof(type, member))))

#ifndef MIN
#define MIN(a, b) ((a) < (b) ? (a) : (b))
#define MAX(a, b) ((a) > (b) ? (a) : (b))
#endif

/* -1, 0 or 1, for comparison functions. */
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

/* These abort when memory runs out, so callers have no such error path. */
void *xmalloc(size_t size) __attribute__((returns_nonnull));
void *xcalloc(size_t n, size_t size) __attribute__((returns_nonnull));
void *xreallocarray(void *block, size_t n, size_t size) __attribute__((returns_nonnull));
char *xstrdup(const char *string) __attribute__((returns_nonnull));
char *xstrndup(const char *string, size_t length) __attribute__((returns_nonnull));
char *xasprintf(const char *format, ...) PRINTF_LIKE(1, 2) __attribute__((returns_nonnull));
char *xvasprintf(const char *format, va_list args) PRINTF_LIKE(1, 0)
    __attribute__((returns_nonnull));

/* In a function whose last parameters are 'format' and "...": the text, which the caller frees. */
#define FORMAT_VARARGS(format)                                                                     \
    ({                                                                                             \
        va_list args_;                                                                             \
        va_start(args_, format);                                                                   \
        char *text_ = xvasprintf(format, args_);                                                   \
        va_end(args_);                                                                             \
        text_;                                                                                     \
    })

/* Either string may be NULL, which equals only NULL. */
bool str_equal(const char *a, const char *b);
bool str_has_prefix(const char *string, const char *prefix);
const char *str_or(const char *string, const char *fallback);
char *str_to_lower(char *string); /* In place.  Returns 'string'. */

/* Both return NULL for an empty or NULL 'string'.  The caller frees the copy. */
const char *str_nonempty(const char *string);
char *str_copy_nonempty(const char *string);

/* The index of 'string' among 'n' 'strings', some of which may be NULL; or -1. */
int str_index(const char *string, const char *const *strings, size_t n);

/* Parses the whole of 'text' as a decimal integer.  'text' may be NULL. */
bool str_to_int64(const char *text, int64_t *value) MUST_USE;

/* Likewise for a number from 0 to INT32_MAX.  Returns -1 for any other text. */
int32_t str_to_count(const char *text);

/* The length of the longest prefix of 'string', at most 'limit' bytes, that splits no character. */
size_t utf8_prefix_length(const char *string, size_t limit);

/* Stores the first character of 'text' and returns its size, or returns 0 if it is not UTF-8. */
size_t utf8_decode(const char *text, uint32_t *code);

/* A quick hash, the same in every process.  It is not cryptographic. */
uint64_t hash_bytes(const void *bytes, size_t size, uint64_t basis);
uint64_t hash_string(const char *string, uint64_t basis);
uint64_t hash_add(uint64_t hash, uint64_t value);
