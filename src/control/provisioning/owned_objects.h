/* owned_objects.h: the watched requests and PodTemplates, filed under the Workloads that own them.
 *
 * This is the state that the modules of this folder share.  provisioning.c keeps it current. */
#pragma once

#include "control/workload/records.h"
#include "usher/model/provisioning.h"

typedef VEC(const struct provisioning_object *) provisioning_object_vec;

/* What is kept for one name of a Workload, while a Workload of that name holds quota and has a
 * provisioning check, or owns an object. */
struct owned_objects {
    struct provisioning *provisioning;
    atom_t namespace, name;

    /* The stores keep these alive.  An earlier Workload of the same name may be their owner. */
    provisioning_object_vec requests, templates;

    /* The next three belong to the reservation 'made_for': see made_for.h. */
    atom_t made_for;
    const struct request_source *source; /* Counted.  NULL unless an attempt needs it. */
    atom_t error, error_check; /* Why the last write failed, and for which check; or NULL. */
    struct retry retry;

    /* One write at a time: see object_writer.h. */
    struct timer timer;
    struct kube_writer writer;
    const struct object_write *sent; /* Counted.  The write in flight, or NULL. */
    atom_t deleted_uid; /* The last object that was deleted, which the watch may still show. */
};

struct provisioning {
    struct records *records;
    struct store *configs, *requests, *templates;
    struct table owners; /* Each struct owned_objects, by namespace and name. */
};

static inline struct owned_objects *
owned_objects_find(const struct provisioning *provisioning, const struct meta *workload)
{
    return table_find(&provisioning->owners, workload->namespace, workload->name);
}
