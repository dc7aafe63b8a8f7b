/* device_objects.h: the DeviceClasses, claim templates and slices that a charge depends on. */
#pragma once

#include "usher/base/table.h"
#include "usher/model/device_catalog.h"
#include "usher/model/device_claims.h"

/* This and the name of any class make an extended resource that the class backs. */
#define IMPLICIT_RESOURCE_PREFIX "deviceclass.resource.kubernetes.io/"

/* A zeroed struct has no classes and no templates. */
struct device_objects {
    struct table classes;           /* Counted, by (NULL, name). */
    struct table templates;         /* Counted, by namespace and name. */
    struct table backers;           /* The class that counts, by (NULL, extended resource). */
    struct device_catalog *catalog; /* Not owned.  NULL stands for no slices. */

    /* Why a kind cannot be listed, or NULL.  Not owned.  What depends on that kind must wait. */
    atom_t classes_error, templates_error, slices_error;
};

void device_objects_destroy(struct device_objects *objects);

/* Each adds or replaces the object of that name, or with NULL removes it. */
void device_objects_set_class(struct device_objects *objects, atom_t name,
                              const struct device_class *class);
void device_objects_set_template(struct device_objects *objects, atom_t namespace, atom_t name,
                                 const struct claim_template *template);

/* The name of the class whose devices a request for 'resource' gets, or NULL.  For an implicit
 * resource that class need not exist.  The result lives as long as both arguments. */
const char *device_objects_find_backer(const struct device_objects *objects, atom_t resource);
