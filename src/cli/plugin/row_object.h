/* row_object.h: the object of the Kubernetes API that a row of a view stands for. */
#pragma once

#include "usher/kube/client.h"

/* Points into itself and into the row, so it must not be copied. */
struct row_object {
    struct kube_resource resource;
    const char *namespace; /* NULL for a cluster-wide object. */
    const char *name;
    char group[256];
};

/* A workload's row stands for its job.  It stands for the Workload if that has no job of a kind
 * that Usher runs, or is of a group of pods.  A row with a "kind" is a cohort or a queue. */
void row_object_init(struct row_object *object, const cJSON *row);

void row_object_init_workload(struct row_object *object, const cJSON *row);
void row_object_init_pod(struct row_object *object, const cJSON *row, const char *name);

/* As kubectl prints it, like "job.batch/train".  The caller frees it. */
char *row_object_name(const struct row_object *object);
