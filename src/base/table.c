/* The entries lie in one array and link to each other by index.  That takes 44 bytes an entry,
 * where uthash needs 104, and every waiting job is in four tables. */
#include "usher/base/table.h"

#include <stdlib.h>

#define FIRST_CAPACITY 4

struct table_entry {
    const void *scope, *name, *value;
    uint32_t chain;      /* The next in its bucket, or the next spare one. */
    uint32_t prev, next; /* In order of insertion. */
};

/* Index 0 means "none".  Entry 0 is the head of the circular list that 'prev' and 'next' form. */
struct table_body {
    uint32_t count;
    uint32_t capacity; /* Of both arrays; a power of two. */
    uint32_t n_used;   /* Entries from here on have never been touched. */
    uint32_t spare;
    uint32_t *buckets;
    struct table_entry entries[];
};

static uint32_t *
bucket(const struct table_body *body, const void *scope, const void *name)
{
    return &body->buckets[hash_add((uintptr_t) scope, (uintptr_t) name) & (body->capacity - 1)];
}

/* Returns where the key's index is stored.  It holds 0 if the key is absent. */
static uint32_t *
locate(struct table_body *body, const void *scope, const void *name)
{
    uint32_t *link = bucket(body, scope, name);
    while (*link && (body->entries[*link].name != name || body->entries[*link].scope != scope)) {
        link = &body->entries[*link].chain;
    }
    return link;
}

static void
chain(struct table_body *body, uint32_t index)
{
    struct table_entry *entry = &body->entries[index];
    uint32_t *first = bucket(body, entry->scope, entry->name);
    entry->chain = *first;
    *first = index;
}

/* 'old' is full, or NULL. */
static struct table_body *
grow(struct table_body *old)
{
    uint32_t capacity = old ? 2 * old->capacity : FIRST_CAPACITY;
    bool is_new = !old;
    struct table_body *body = xreallocarray(old, 1, sizeof *old + capacity * sizeof *old->entries);
    if (is_new) {
        *body = (struct table_body){.n_used = 1};
        body->entries[0] = (struct table_entry){0};
    }
    free(body->buckets);
    body->buckets = xcalloc(capacity, sizeof *body->buckets);
    body->capacity = capacity;
    for (uint32_t index = 1; index < body->n_used; index++) {
        chain(body, index);
    }
    return body;
}

static void
insert(struct table *table, const void *scope, const void *name, const void *value)
{
    struct table_body *body = table->body;
    if (!body || (!body->spare && body->n_used == body->capacity)) {
        body = table->body = grow(body);
    }
    uint32_t index = body->spare;
    if (index) {
        body->spare = body->entries[index].chain;
    } else {
        index = body->n_used++;
    }
    uint32_t last = body->entries[0].prev;
    body->entries[index] = (struct table_entry){scope, name, value, .prev = last};
    body->entries[last].next = body->entries[0].prev = index;
    chain(body, index);
    body->count++;
}

void
table_destroy(struct table *table)
{
    if (table->body) {
        free(table->body->buckets);
        free(table->body);
        table->body = NULL;
    }
}

size_t
table_count(const struct table *table)
{
    return table->body ? table->body->count : 0;
}

void *
table_find(const struct table *table, const void *scope, const void *name)
{
    struct table_body *body = table->body;
    return body ? (void *) body->entries[*locate(body, scope, name)].value : NULL;
}

void *
table_put(struct table *table, const void *scope, const void *name, const void *value)
{
    uint32_t index = table->body ? *locate(table->body, scope, name) : 0;
    if (!index) {
        insert(table, scope, name, value);
        return NULL;
    }
    const void *old = table->body->entries[index].value;
    table->body->entries[index].value = value;
    return (void *) old;
}

void *
table_remove(struct table *table, const void *scope, const void *name)
{
    struct table_body *body = table->body;
    uint32_t *link = body ? locate(body, scope, name) : NULL;
    if (!link || !*link) {
        return NULL;
    }
    uint32_t index = *link;
    struct table_entry gone = body->entries[index];
    *link = gone.chain;
    body->entries[gone.prev].next = gone.next;
    body->entries[gone.next].prev = gone.prev;
    body->entries[index] = (struct table_entry){.chain = body->spare};
    body->spare = index;
    if (!--body->count) {
        table_destroy(table);
    }
    return (void *) gone.value;
}

struct table_cursor
table_begin(const struct table *table)
{
    return (struct table_cursor){table, table->body ? table->body->entries[0].next : 0};
}

void *
table_next(struct table_cursor *cursor)
{
    if (!cursor->index) {
        return NULL;
    }
    const struct table_entry *entry = &cursor->owner->body->entries[cursor->index];
    cursor->index = entry->next;
    return (void *) entry->value;
}
