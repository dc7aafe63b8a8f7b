#include "usher/base/util.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *
checked(void *block)
{
    if (!block) {
        fputs("usher: out of memory\n", stderr);
        abort();
    }
    return block;
}

void *
xmalloc(size_t size)
{
    return checked(malloc(MAX(size, 1)));
}

void *
xcalloc(size_t n, size_t size)
{
    return checked(calloc(MAX(n, 1), MAX(size, 1)));
}

void *
xreallocarray(void *block, size_t n, size_t size)
{
    return checked(reallocarray(block, MAX(n, 1), MAX(size, 1)));
}

char *
xstrdup(const char *string)
{
    return checked(strdup(string));
}

char *
xstrndup(const char *string, size_t length)
{
    return checked(strndup(string, length));
}

char *
xvasprintf(const char *format, va_list args)
{
    char *string;
    return checked(vasprintf(&string, format, args) < 0 ? NULL : string);
}

char *
xasprintf(const char *format, ...)
{
    return FORMAT_VARARGS(format);
}

bool
str_equal(const char *a, const char *b)
{
    return a == b || (a && b && strcmp(a, b) == 0);
}

bool
str_has_prefix(const char *string, const char *prefix)
{
    return string && strncmp(string, prefix, strlen(prefix)) == 0;
}

const char *
str_or(const char *string, const char *fallback)
{
    return string ? string : fallback;
}

bool
str_to_int64(const char *text, int64_t *value)
{
    if (!text || !*text || !strchr("+-0123456789", *text)) {
        return false;
    }
    char *end;
    errno = 0;
    int64_t parsed = strtoll(text, &end, 10);
    if (errno || *end) {
        return false;
    }
    *value = parsed;
    return true;
}

size_t
utf8_prefix_length(const char *string, size_t limit)
{
    size_t length = strnlen(string, limit);
    while (length && ((unsigned char) string[length] & 0xc0) == 0x80) {
        length--;
    }
    return length;
}

uint64_t
hash_add(uint64_t hash, uint64_t value)
{
    hash = (hash + 0x632be59bd9b4e019) * 0x9e3779b97f4a7c15;
    hash = (hash ^ (hash >> 29) ^ value) * 0xbf58476d1ce4e5b9;
    return hash ^ (hash >> 32);
}

uint64_t
hash_bytes(const void *bytes, size_t size, uint64_t basis)
{
    const char *next = bytes;
    uint64_t hash = hash_add(basis, size);
    for (; size >= sizeof(uint64_t); size -= sizeof(uint64_t), next += sizeof(uint64_t)) {
        uint64_t word;
        memcpy(&word, next, sizeof word);
        hash = hash_add(hash, word);
    }
    uint64_t tail = 0;
    while (size) {
        tail = tail << 8 | (unsigned char) next[--size];
    }
    return hash_add(hash, tail);
}

uint64_t
hash_string(const char *string, uint64_t basis)
{
    return string ? hash_bytes(string, strlen(string), basis) : hash_add(basis, UINT64_MAX);
}
