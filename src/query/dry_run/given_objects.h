/* given_objects.h: puts the objects of a request into the stores of a dry run. */
#pragma once

#include "dry_run.h"

#define MAX_GIVEN_OBJECTS 5000

/* A name and not a record, because a later decision may destroy the record. */
struct given_workload {
    atom_t namespace, name;
};

/* What became of the objects that ask for pods: jobs, Pods, serving owners and Workloads. */
struct given_jobs {
    struct table workloads;      /* Each struct given_workload, in the order of the objects. */
    VEC(const cJSON *) unqueued; /* The objects that led to no workload. */
};

/* Returns the array "items" of the request's body, or NULL after a failure.  Each item is then of a
 * kind that given_kinds_add() lists, and the caller of the view may ask about it.  Adds "warnings"
 * to the view. */
cJSON *given_objects_read(struct view *view);

/* Adds the object's {kind, namespace, name} to 'array', and returns that item. */
cJSON *given_object_add(cJSON *array, const cJSON *object);

/* Applies each object in turn, as kubectl does, and decides after each.  Fills in the zeroed
 * 'jobs'. Returns false after a failure. */
bool given_objects_apply(struct dry_run *run, cJSON *objects, struct given_jobs *jobs) MUST_USE;

/* Adds {group, kind, resource, namespaced, job} for each kind that bears on decisions. */
void given_kinds_add(const struct view *view, cJSON *array);
