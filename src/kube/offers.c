#include "offers.h"

#include <stdlib.h>

#include "usher/base/atom.h"
#include "usher/kube/client.h"

struct offer {
    atom_t namespace, name;
    uint64_t version;
    char *held; /* As text, which takes a sixth of the room.  Or NULL. */
};

static void
forget(struct offers *offers, struct offer *offer)
{
    table_remove(&offers->by_name, offer->namespace, offer->name);
    atom_unref(offer->namespace);
    atom_unref(offer->name);
    free(offer->held);
    free(offer);
}

void
offers_expire(struct offers *offers, uint64_t version)
{
    TABLE_FOR_EACH (struct offer, offer, &offers->by_name) {
        if (offer->version <= version) {
            forget(offers, offer);
        }
    }
}

void
offers_clear(struct offers *offers)
{
    offers_expire(offers, UINT64_MAX);
    table_destroy(&offers->by_name);
}

static struct offer *
find(const struct offers *offers, const char *namespace, const char *name)
{
    atom_t scope = atom_find(namespace), key = atom_find(name);
    return key && (scope || !namespace) ? table_find(&offers->by_name, scope, key) : NULL;
}

bool
offers_add(struct offers *offers, const cJSON *object, bool hold)
{
    const char *namespace = json_string(object, "metadata.namespace");
    const char *name = json_string(object, "metadata.name");
    uint64_t version = kube_version(object);
    struct offer *offer = find(offers, namespace, name);
    if (!name || (offer && offer->version >= version)) {
        return false;
    }
    if (!offer) {
        offer = xmalloc(sizeof *offer);
        *offer = (struct offer){.namespace = atom_new(namespace), .name = atom_new(name)};
        table_put(&offers->by_name, offer->namespace, offer->name, offer);
    }
    offer->version = version;
    free(offer->held);
    offer->held = hold ? json_to_string(object) : NULL;
    return true;
}

void
offers_release(struct offers *offers, cJSON *objects)
{
    TABLE_FOR_EACH (struct offer, offer, &offers->by_name) {
        json_add(objects, NULL, json_parse_string(offer->held));
        free(offer->held);
        offer->held = NULL;
    }
}

bool
offers_cover(struct offers *offers, const struct scanned_meta *meta, bool deleted)
{
    if (!table_count(&offers->by_name)) {
        return false;
    }
    cJSON *namespace = scan_parse(meta->namespace), *name = scan_parse(meta->name);
    struct offer *offer = find(offers, json_string(namespace, ""), json_string(name, ""));
    json_free(namespace);
    json_free(name);
    if (!offer) {
        return false;
    }
    /* A write that deletes an object, or takes it out of the selector, is answered with the object
     * at the version of its DELETED event. */
    bool covered = meta->version < offer->version || (meta->version == offer->version && !deleted);
    if (meta->version >= offer->version) {
        forget(offers, offer);
    }
    return covered;
}
