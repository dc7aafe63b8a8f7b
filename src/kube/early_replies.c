#include "early_replies.h"

#include <stdlib.h>

#include "usher/base/atom.h"
#include "usher/kube/client.h"

struct early_reply {
    atom_t namespace, name;
    uint64_t version;
    char *held; /* The object as text, a sixth the size of its tree; or NULL. */
};

static void
forget(struct early_replies *early_replies, struct early_reply *reply)
{
    table_remove(&early_replies->by_name, reply->namespace, reply->name);
    atom_unref(reply->namespace);
    atom_unref(reply->name);
    free(reply->held);
    free(reply);
}

void
early_replies_expire(struct early_replies *early_replies, uint64_t version)
{
    TABLE_FOR_EACH (struct early_reply, reply, &early_replies->by_name) {
        if (reply->version <= version) {
            forget(early_replies, reply);
        }
    }
}

void
early_replies_clear(struct early_replies *early_replies)
{
    early_replies_expire(early_replies, UINT64_MAX);
    table_destroy(&early_replies->by_name);
}

static struct early_reply *
find(const struct early_replies *early_replies, const char *namespace, const char *name)
{
    atom_t scope = atom_find(namespace), key = atom_find(name);
    return key && (scope || !namespace) ? table_find(&early_replies->by_name, scope, key) : NULL;
}

bool
early_replies_add(struct early_replies *early_replies, const cJSON *object, bool hold)
{
    const char *namespace = json_string(object, "metadata.namespace");
    const char *name = json_string(object, "metadata.name");
    uint64_t version = kube_version(object);
    struct early_reply *reply = find(early_replies, namespace, name);
    if (!name || (reply && reply->version >= version)) {
        return false;
    }
    if (!reply) {
        reply = xmalloc(sizeof *reply);
        *reply = (struct early_reply){.namespace = atom_new(namespace), .name = atom_new(name)};
        table_put(&early_replies->by_name, reply->namespace, reply->name, reply);
    }
    reply->version = version;
    free(reply->held);
    reply->held = hold ? json_to_string(object) : NULL;
    return true;
}

void
early_replies_release(struct early_replies *early_replies, cJSON *objects)
{
    TABLE_FOR_EACH (struct early_reply, reply, &early_replies->by_name) {
        json_add(objects, NULL, json_parse_string(reply->held));
        free(reply->held);
        reply->held = NULL;
    }
}

bool
early_replies_supersede(struct early_replies *early_replies, const struct scanned_meta *meta,
                        bool deleted)
{
    if (!table_count(&early_replies->by_name)) {
        return false;
    }
    cJSON *namespace = scan_parse(meta->namespace), *name = scan_parse(meta->name);
    struct early_reply *reply =
        find(early_replies, json_string(namespace, ""), json_string(name, ""));
    json_free(namespace);
    json_free(name);
    if (!reply) {
        return false;
    }
    /* A write that deletes an object, or takes it out of the selector, is answered with the object
     * at the version of its DELETED event. */
    bool superseded =
        meta->version < reply->version || (meta->version == reply->version && !deleted);
    if (meta->version >= reply->version) {
        forget(early_replies, reply);
    }
    return superseded;
}
