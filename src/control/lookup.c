/* What the webhooks ask, by plain names. */
#include "modules.h"

static const void *
lookup(const struct control *control, enum store_id id, const char *namespace, const char *name)
{
    return control_get(control, id, atom_find(namespace), atom_find(name));
}

static void
list_names(const struct store *store, atom_t namespace, atom_vec *names)
{
    TABLE_FOR_EACH (const struct meta, object, &store->objects) {
        if (object->namespace == namespace) {
            VEC_PUSH(names, object->name);
        }
    }
}

const struct namespace_info *
control_namespace(const struct control *control, const char *name)
{
    return lookup(control, STORE_NAMESPACES, NULL, name);
}

const struct cluster_queue *
control_cluster_queue(const struct control *control, const char *name)
{
    return lookup(control, STORE_CLUSTER_QUEUES, NULL, name);
}

const struct local_queue *
control_local_queue(const struct control *control, const char *namespace, const char *name)
{
    return lookup(control, STORE_LOCAL_QUEUES, namespace, name);
}

const struct priority_class *
control_workload_priority_class(const struct control *control, const char *name)
{
    return lookup(control, STORE_WORKLOAD_CLASSES, NULL, name);
}

void
control_local_queue_names(const struct control *control, const char *namespace, atom_vec *names)
{
    list_names(&control->stores[STORE_LOCAL_QUEUES], atom_find(namespace), names);
}

void
control_workload_priority_class_names(const struct control *control, atom_vec *names)
{
    list_names(&control->stores[STORE_WORKLOAD_CLASSES], NULL, names);
}
