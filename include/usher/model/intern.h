/* intern.h: keeps one copy of each value, so that equal objects have the same pointer.
 *
 * The caller builds a key that spells out the value: its type's name, then numbers and pointers.  A
 * key may contain a pointer to an atom or an interned object only if the keyed object keeps that
 * alive. */
#pragma once

#include "usher/base/buf.h"

struct buf intern_key(const char *type);
void intern_key_number(struct buf *key, uint64_t number);
void intern_key_pointer(struct buf *key, const void *pointer);

/* Takes a newly built 'object', and returns a reference to the one object that has this value.
 * Destroys 'key'. */
const void *intern_object(void *object, struct buf *key);
