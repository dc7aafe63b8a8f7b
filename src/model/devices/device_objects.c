#include "usher/model/device_objects.h"

void
device_objects_destroy(struct device_objects *objects)
{
    table_destroy(&objects->backers);
    TABLE_DESTROY_WITH(&objects->classes, rc_unref);
    TABLE_DESTROY_WITH(&objects->templates, rc_unref);
}

/* As in kube-scheduler, the newest class counts, and then the first by name. */
static bool
takes_precedence(const struct device_class *a, const struct device_class *b)
{
    return a->meta.created != b->meta.created ? a->meta.created > b->meta.created
                                              : strcmp(a->meta.name, b->meta.name) < 0;
}

static void
offer_backer(struct device_objects *objects, const struct device_class *class)
{
    const struct device_class *other =
        table_find(&objects->backers, NULL, class->extended_resource);
    if (class->extended_resource && (!other || takes_precedence(class, other))) {
        table_put(&objects->backers, NULL, class->extended_resource, class);
    }
}

void
device_objects_set_class(struct device_objects *objects, atom_t name,
                         const struct device_class *class)
{
    const struct device_class *old = class ? table_put(&objects->classes, NULL, name, rc_ref(class))
                                           : table_remove(&objects->classes, NULL, name);
    if (old && old->extended_resource) {
        table_remove(&objects->backers, NULL, old->extended_resource);
        TABLE_FOR_EACH (const struct device_class, each, &objects->classes) {
            offer_backer(objects, each);
        }
    } else if (class) {
        offer_backer(objects, class);
    }
    rc_unref(old);
}

void
device_objects_set_template(struct device_objects *objects, atom_t namespace, atom_t name,
                            const struct claim_template *template)
{
    rc_unref(template ? table_put(&objects->templates, namespace, name, rc_ref(template))
                      : table_remove(&objects->templates, namespace, name));
}

const char *
device_objects_find_backer(const struct device_objects *objects, atom_t resource)
{
    if (str_has_prefix(resource, IMPLICIT_RESOURCE_PREFIX)) {
        return resource + strlen(IMPLICIT_RESOURCE_PREFIX);
    }
    const struct device_class *class = table_find(&objects->backers, NULL, resource);
    return class ? class->meta.name : NULL;
}
