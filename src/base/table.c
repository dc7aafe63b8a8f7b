#include "usher/base/table.h"

#include <stdlib.h>

struct key {
    const void *scope, *name;
};

static unsigned
hash_key(const struct key *key)
{
    return (unsigned) hash_add((uintptr_t) key->scope, (uintptr_t) key->name);
}

#define HASH_FUNCTION(bytes, size, hash) ((hash) = hash_key((const struct key *) (bytes)))
#define uthash_malloc(size) xmalloc(size)
#include <uthash.h>

struct table_entry {
    struct key key;
    const void *value;
    UT_hash_handle hh;
};

static struct table_entry *
find(const struct table *table, const void *scope, const void *name)
{
    struct key key = {scope, name};
    struct table_entry *entry;
    HASH_FIND(hh, table->entries, &key, sizeof key, entry);
    return entry;
}

void
table_destroy(struct table *table)
{
    struct table_entry *entry = table->entries;
    HASH_CLEAR(hh, table->entries);
    while (entry) {
        struct table_entry *next = entry->hh.next;
        free(entry);
        entry = next;
    }
}

size_t
table_count(const struct table *table)
{
    return HASH_COUNT(table->entries);
}

void *
table_find(const struct table *table, const void *scope, const void *name)
{
    struct table_entry *entry = find(table, scope, name);
    return entry ? (void *) entry->value : NULL;
}

void *
table_put(struct table *table, const void *scope, const void *name, const void *value)
{
    struct table_entry *entry = find(table, scope, name);
    if (!entry) {
        entry = xcalloc(1, sizeof *entry);
        entry->key = (struct key){scope, name};
        HASH_ADD(hh, table->entries, key, sizeof entry->key, entry);
    }
    const void *old = entry->value;
    entry->value = value;
    return (void *) old;
}

void *
table_remove(struct table *table, const void *scope, const void *name)
{
    struct table_entry *entry = find(table, scope, name);
    if (!entry) {
        return NULL;
    }
    const void *value = entry->value;
    HASH_DEL(table->entries, entry);
    free(entry);
    return (void *) value;
}

void *
table_next(struct table_entry **cursor)
{
    struct table_entry *entry = *cursor;
    if (!entry) {
        return NULL;
    }
    *cursor = entry->hh.next;
    return (void *) entry->value;
}
