#include "usher/base/rc.h"

#include <limits.h>
#include <stdalign.h>
#include <stdlib.h>
#include <string.h>

#include "usher/base/table.h"

/* Every part is 4-byte aligned, so its kind is stored in the low bits of its address. */
enum part_kind {
    PART_BLOCK,
    PART_ATOM,
    PART_CHILD,
    PART_KEY, /* The atom under which the owner is published. */
};
#define KIND_MASK 3
#define FIRST_PARTS 4
#define SEALED UINT32_MAX

struct rc_header {
    uint32_t refs;
    uint32_t n_parts; /* Or SEALED. */
    union {
        const char **parts;
        /* If sealed, two bytes for each part: the index of the object's word that points at the
         * part, and the part's kind.  Both count from 1, so the map is a string. */
        atom_t map;
    };
    alignas(max_align_t) char object[];
};

static struct table published;

static struct rc_header *
header_of(const void *object)
{
    return CONTAINER_OF(object, struct rc_header, object);
}

static const void *
attach(void *owner, const void *part, enum part_kind kind)
{
    if (!part) {
        return NULL;
    }
    struct rc_header *header = header_of(owner);
    uint32_t n = header->n_parts++;
    /* The capacity is not stored: the array doubles at each power of two. */
    if (!n || (n >= FIRST_PARTS && !(n & (n - 1)))) {
        header->parts =
            xreallocarray(header->parts, MAX(2 * (size_t) n, FIRST_PARTS), sizeof *header->parts);
    }
    header->parts[n] = (const char *) part + kind;
    return part;
}

static void
release(const void *owner, const char *tagged)
{
    enum part_kind kind = (uintptr_t) tagged & KIND_MASK;
    const char *part = tagged - kind;
    switch (kind) {
    case PART_BLOCK:
        free((void *) part);
        break;
    case PART_KEY:
        /* A later object may have taken the key over. */
        if (table_find(&published, NULL, part) == owner) {
            table_remove(&published, NULL, part);
        }
        atom_unref(part);
        break;
    case PART_ATOM:
        atom_unref(part);
        break;
    case PART_CHILD:
        rc_unref(part);
        break;
    }
}

static const char *
word_at(const void *object, size_t index)
{
    const char *word;
    memcpy(&word, (const char *) object + index * sizeof word, sizeof word);
    return word;
}

static void
release_parts(struct rc_header *header)
{
    if (header->n_parts == SEALED) {
        for (const unsigned char *entry = (const void *) header->map; *entry; entry += 2) {
            release(header->object, word_at(header->object, entry[0] - 1U) + entry[1] - 1);
        }
        atom_unref(header->map);
        return;
    }
    for (uint32_t i = 0; i < header->n_parts; i++) {
        release(header->object, header->parts[i]);
    }
    free(header->parts);
}

void *
rc_new(size_t size)
{
    struct rc_header *header = xcalloc(1, sizeof *header + MAX(size, KIND_MASK));
    header->refs = 1;
    return header->object;
}

const void *
rc_ref(const void *object)
{
    if (object) {
        header_of(object)->refs++;
    }
    return object;
}

void
rc_unref(const void *object)
{
    if (!object || --header_of(object)->refs) {
        return;
    }
    struct rc_header *header = header_of(object);
    release_parts(header);
    free(header);
}

void *
rc_array(void *owner, size_t n, size_t size)
{
    void *block = n ? xcalloc(n, MAX(size, KIND_MASK)) : NULL;
    attach(owner, block, PART_BLOCK);
    return block;
}

void *
rc_copy(void *owner, const void *items, size_t n, size_t size)
{
    return n ? memcpy(rc_array(owner, n, size), items, n * size) : NULL;
}

atom_t
rc_atom(void *owner, const char *string)
{
    return attach(owner, atom_new(string), PART_ATOM);
}

atom_t
rc_adopt_string(void *owner, char *string)
{
    atom_t atom = rc_atom(owner, string);
    free(string);
    return atom;
}

atom_t
rc_printf(void *owner, const char *format, ...)
{
    return rc_adopt_string(owner, FORMAT_VARARGS(format));
}

const void *
rc_adopt(void *owner, const void *child)
{
    return attach(owner, child, PART_CHILD);
}

void
rc_publish(void *object, const char *key)
{
    table_put(&published, NULL, attach(object, atom_new(key), PART_KEY), object);
}

const void *
rc_lookup(const char *key)
{
    return rc_ref(table_find(&published, NULL, atom_find(key)));
}

const void *
rc_seal(void *object, size_t size)
{
    struct rc_header *header = header_of(object);
    size_t n_words = MIN(size / sizeof(void *), UCHAR_MAX), length = 0;
    unsigned char map[2 * UCHAR_MAX + 1];
    for (uint32_t i = 0; i < header->n_parts; i++) {
        size_t kind = (uintptr_t) header->parts[i] & KIND_MASK, word = 0;
        while (word < n_words && word_at(object, word) != header->parts[i] - kind) {
            word++;
        }
        if (word == n_words || i == UCHAR_MAX) {
            return object;
        }
        map[length++] = (unsigned char) (word + 1);
        map[length++] = (unsigned char) (kind + 1);
    }
    map[length] = '\0';
    free(header->parts);
    header->n_parts = SEALED;
    header->map = atom_new((const char *) map);
    return object;
}
