#include "usher/model/intern.h"

#include "usher/base/rc.h"

struct buf
intern_key(const char *type)
{
    struct buf key = {0};
    buf_add_string(&key, type);
    buf_add_char(&key, ':');
    return key;
}

/* Writes seven bits to a byte, and six to the last, with a higher bit set so that none is NUL. */
void
intern_key_number(struct buf *key, uint64_t number)
{
    unsigned char bytes[11];
    size_t n = 0;
    for (; number >= 0x40; number >>= 7) {
        bytes[n++] = (unsigned char) (0x80 | (number & 0x7f));
    }
    bytes[n++] = (unsigned char) (0x40 | number);
    buf_add(key, bytes, n);
}

void
intern_key_pointer(struct buf *key, const void *pointer)
{
    intern_key_number(key, (uintptr_t) pointer);
}

const void *
intern_object(void *object, struct buf *key)
{
    const void *shared = rc_lookup(key->data);
    if (shared) {
        rc_unref(object);
    } else {
        rc_publish(object, key->data);
        shared = object;
    }
    buf_destroy(key);
    return shared;
}
