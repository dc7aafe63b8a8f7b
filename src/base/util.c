#include "usher/base/util.h"

#include <ctype.h>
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

const char *
str_nonempty(const char *string)
{
    return string && *string ? string : NULL;
}

char *
str_copy_nonempty(const char *string)
{
    return str_nonempty(string) ? xstrdup(string) : NULL;
}

char *
str_to_lower(char *string)
{
    for (char *c = string; *c; c++) {
        *c = (char) tolower((unsigned char) *c);
    }
    return string;
}

int
str_index(const char *string, const char *const *strings, size_t n)
{
    for (size_t i = 0; string && i < n; i++) {
        if (str_equal(string, strings[i])) {
            return (int) i;
        }
    }
    return -1;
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

int32_t
str_to_count(const char *text)
{
    int64_t value;
    return str_to_int64(text, &value) && value >= 0 && value <= INT32_MAX ? (int32_t) value : -1;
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

size_t
utf8_decode(const char *text, uint32_t *code)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    uint32_t first = (unsigned char) *text;
    size_t size = first < 0x80 ? 1 : first < 0xc0 ? 0 : first < 0xe0 ? 2 : first < 0xf0 ? 3 : 4;
    *code = size == 1 ? first : first & (0xffU >> size);
    for (size_t i = 1; i < size; i++) {
        if (((unsigned char) text[i] & 0xc0) != 0x80) {
            return 0;
        }
        *code = *code << 6 | ((unsigned char) text[i] & 0x3f);
    }
    return *code >= least[size] && *code <= 0x10ffff && (*code & ~0x7ffU) != 0xd800 ? size : 0;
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
