/* How objects are addressed. */
#include <ctype.h>
#include <string.h>

#include "client_private.h"

void
kube_escape(struct buf *path, const char *text)
{
    for (; *text; text++) {
        unsigned char c = (unsigned char) *text;
        if (isalnum(c) || c == '-' || c == '.' || c == '_' || c == '~') {
            buf_add_char(path, *text);
        } else {
            buf_printf(path, "%%%02X", c);
        }
    }
}

static void
add_segment(struct buf *path, const char *segment)
{
    if (segment) {
        buf_add_char(path, '/');
        kube_escape(path, segment);
    }
}

void
kube_path(const struct kube_resource *resource, const char *namespace, const char *name,
          const char *subresource, struct buf *path)
{
    buf_add_string(path, *resource->group ? "/apis" : "/api");
    add_segment(path, *resource->group ? resource->group : NULL);
    add_segment(path, resource->version);
    if (namespace && *namespace) {
        buf_add_string(path, "/namespaces");
        add_segment(path, namespace);
    }
    add_segment(path, resource->plural);
    add_segment(path, name);
    add_segment(path, subresource);
}

void
kube_query(struct buf *path, const char *key, const char *value)
{
    if (value) {
        buf_add_char(path, strchr(buf_string(path), '?') ? '&' : '?');
        kube_escape(path, key);
        buf_add_char(path, '=');
        kube_escape(path, value);
    }
}

uint64_t
kube_version(const cJSON *object)
{
    int64_t version;
    return str_to_int64(json_string(object, "metadata.resourceVersion"), &version) && version > 0
               ? (uint64_t) version
               : 0;
}
