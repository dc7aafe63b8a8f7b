/* rc.h: reference-counted objects that own their parts.  Main thread only.
 *
 * An object is built once, from rc_new() and parts attached to it, and is read-only from then on,
 * so the layers share it without copying.  The last rc_unref() releases every part; no type needs
 * a destructor.  'owner' is always a pointer that rc_new() returned. */
#pragma once

#include "usher/base/atom.h"

/* Returns 'size' zeroed bytes with one reference. */
void *rc_new(size_t size) __attribute__((returns_nonnull));

/* These accept NULL. */
const void *rc_ref(const void *object);
void rc_unref(const void *object);

/* Both make the pointer 'slot', which owns a reference or is NULL, own one to 'object' instead.
 * RC_SET takes a new reference, and RC_MOVE takes over the caller's. */
#define RC_SET(slot, object) RC_MOVE(slot, rc_ref(object))
#define RC_MOVE(slot, object)                                                                      \
    do {                                                                                           \
        const void *rc_old_ = (slot);                                                              \
        (slot) = (object);                                                                         \
        rc_unref(rc_old_);                                                                         \
    } while (0)

/* Parts, which live as long as 'owner'.  An array of no elements is NULL, and so is the atom of
 * NULL.  rc_adopt() takes over the caller's reference to 'child', and returns it. */
void *rc_array(void *owner, size_t n, size_t size);
void *rc_copy(void *owner, const void *items, size_t n, size_t size);
atom_t rc_atom(void *owner, const char *string);
atom_t rc_adopt_string(void *owner, char *string); /* Like rc_atom(), and frees 'string'. */
atom_t rc_printf(void *owner, const char *format, ...) PRINTF_LIKE(2, 3);
const void *rc_adopt(void *owner, const void *child);

/* Saves memory on an object of 'size' bytes that gets no more parts, and returns it.  If the
 * object's fields point at all its parts, its list of parts is replaced by a shared offset map. */
const void *rc_seal(void *object, size_t size);

/* Sharing by value.  rc_publish() makes 'object' the one that rc_lookup() returns, with a new
 * reference, for 'key', until it dies.  The key must spell out the type and the whole value. */
void rc_publish(void *object, const char *key);
const void *rc_lookup(const char *key);
