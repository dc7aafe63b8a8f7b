/* object_plan.h: the next write that brings a Workload's requests and PodTemplates in line.
 *
 * The plan depends only on the cache, so any leader can go on from any point.  Deletions come
 * first, so that a check never has two requests.  Then come the templates, the request, and the
 * patches that make the request their owner.  Garbage collection deletes those along with it. */
#pragma once

#include "owned_objects.h"

/* Counted. */
struct object_write {
    enum kube_verb verb;       /* KUBE_GET reads the Workload's request_source. */
    const struct store *store; /* Of the object's kind. */
    atom_t name;
    const struct meta *object; /* The object, unless it is to be created. */
    atom_t body;               /* JSON, for a creation or a patch. */
    atom_t check;              /* The check that needs the write, or NULL if all may. */
    atom_t obstacle;           /* Why the write cannot be sent, or NULL. */
};

/* Returns NULL if there is nothing to do.  'workload' is NULL if none has the name. */
const struct object_write *object_plan(const struct owned_objects *owned,
                                       const struct workload *workload);
