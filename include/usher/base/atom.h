/* atom.h: interned, counted strings.  Main thread only.
 *
 * An atom is an ordinary C string to read, and equal atoms are the same pointer.  Every function
 * passes NULL through. */
#pragma once

#include "usher/base/util.h"

typedef const char *atom_t;

/* The caller owns one reference to the result. */
atom_t atom_new(const char *string);
atom_t atom_ref(atom_t atom);
void atom_unref(atom_t atom);

/* Takes no reference.  Returns NULL if no such atom exists, and so no table has it as a key. */
atom_t atom_find(const char *string);

/* Makes '*slot', which owns a reference or is NULL, hold 'string' instead. */
void atom_set(atom_t *slot, const char *string);

/* Whether 'atom' is one of the 'n' atoms at 'atoms'.  The macro takes a VEC or a SPAN of atoms. */
bool atoms_contain(const atom_t *atoms, size_t n, atom_t atom);
#define ATOMS_CONTAIN(vec, atom) atoms_contain((vec)->items, (vec)->n, atom)

/* For qsort(): orders by text the elements that are, or begin with, an atom that is not NULL. */
int atom_compare(const void *a, const void *b);

/* How many distinct atoms are alive. */
size_t atom_count(void);
