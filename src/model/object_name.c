#include "usher/model/object_name.h"

#include <openssl/sha.h>
#include <string.h>

#include "usher/base/util.h"

char *
object_name_with_hash(const char *prefix, size_t limit, const char *identity)
{
    unsigned char digest[SHA_DIGEST_LENGTH];
    SHA1((const unsigned char *) identity, strlen(identity), digest);
    size_t length = strlen(prefix);
    if (length > limit) {
        /* No name may have a dash after a dot. */
        length = limit - (prefix[limit - 1] == '.');
    }
    return xasprintf("%.*s-%02x%02x%x", (int) length, prefix, digest[0], digest[1], digest[2] >> 4);
}
