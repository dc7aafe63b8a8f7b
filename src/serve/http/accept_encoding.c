#include "accept_encoding.h"

#include <stdlib.h>
#include <string.h>
#include <strings.h>

bool
gzip_is_accepted(const char *header)
{
    for (const char *item = str_or(header, ""); *item; item += strcspn(item, ",")) {
        item += strspn(item, ", \t");
        size_t length = strcspn(item, ",; \t");
        if (length == strlen("gzip") && !strncasecmp(item, "gzip", length)) {
            const char *weight = item + strcspn(item, ",=");
            return *weight != '=' || strtod(weight + 1, NULL) > 0;
        }
    }
    return false;
}
