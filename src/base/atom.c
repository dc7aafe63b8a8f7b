/* This file has its own hash table because a uthash handle takes 56 bytes, more than most of the
 * strings, and every waiting job has several atoms. */
#include "usher/base/atom.h"

#include <stdlib.h>
#include <string.h>
#include <sys/random.h>

struct atom {
    struct atom *next;
    uint32_t hash;
    uint32_t refs;
    char text[];
};

static struct atom **buckets;
static size_t n_buckets; /* A power of two. */
static size_t n_atoms;
static uint64_t seed; /* Random, so that users cannot choose names that collide. */

static struct atom *
header(atom_t atom)
{
    return CONTAINER_OF(atom, struct atom, text);
}

static struct atom **
bucket(uint32_t hash)
{
    return &buckets[hash & (n_buckets - 1)];
}

static void
chain(struct atom *atom)
{
    atom->next = *bucket(atom->hash);
    *bucket(atom->hash) = atom;
}

static void
grow(void)
{
    struct atom **old = buckets;
    size_t n_old = n_buckets;
    if (!old && getrandom(&seed, sizeof seed, 0) < 0) {
        seed = (uintptr_t) &old;
    }
    n_buckets = MAX(2 * n_old, 1024);
    buckets = xcalloc(n_buckets, sizeof *buckets);
    for (size_t i = 0; old && i < n_old; i++) {
        for (struct atom *atom = old[i], *next; atom; atom = next) {
            next = atom->next;
            chain(atom);
        }
    }
    free(old);
}

static struct atom *
lookup(const char *string, uint32_t hash)
{
    struct atom *atom = *bucket(hash);
    while (atom && (atom->hash != hash || strcmp(atom->text, string) != 0)) {
        atom = atom->next;
    }
    return atom;
}

atom_t
atom_find(const char *string)
{
    struct atom *atom =
        string && buckets ? lookup(string, (uint32_t) hash_string(string, seed)) : NULL;
    return atom ? atom->text : NULL;
}

atom_t
atom_new(const char *string)
{
    if (!string) {
        return NULL;
    }
    if (n_atoms >= n_buckets) {
        grow();
    }
    size_t length = strlen(string);
    uint32_t hash = (uint32_t) hash_bytes(string, length, seed);
    struct atom *atom = lookup(string, hash);
    if (!atom) {
        atom = xmalloc(sizeof *atom + length + 1);
        *atom = (struct atom){.hash = hash};
        memcpy(atom->text, string, length + 1);
        chain(atom);
        n_atoms++;
    }
    atom->refs++;
    return atom->text;
}

atom_t
atom_ref(atom_t atom)
{
    if (atom) {
        header(atom)->refs++;
    }
    return atom;
}

void
atom_unref(atom_t atom)
{
    if (!atom || --header(atom)->refs) {
        return;
    }
    struct atom **link = bucket(header(atom)->hash);
    while (*link != header(atom)) {
        link = &(*link)->next;
    }
    *link = header(atom)->next;
    n_atoms--;
    free(header(atom));
}

void
atom_set(atom_t *slot, const char *string)
{
    atom_t old = *slot;
    *slot = atom_new(string);
    atom_unref(old);
}

size_t
atom_count(void)
{
    return n_atoms;
}

bool
atoms_contain(const atom_t *atoms, size_t n, atom_t atom)
{
    for (size_t i = 0; i < n; i++) {
        if (atoms[i] == atom) {
            return true;
        }
    }
    return false;
}

int
atom_compare(const void *a, const void *b)
{
    return strcmp(*(const atom_t *) a, *(const atom_t *) b);
}
