/* priority.h: the priority that a Workload should have, from its job and the priority classes. */
#pragma once

#include "record_queries.h"

struct priority_classes {
    struct store *of_pods, *of_workloads;
    const struct priority_class *global_default; /* The default class in 'of_pods', or NULL. */
};

/* Sets 'records->priority_classes', which the caller frees, and registers both watches. */
void priority_classes_create(struct records *records);

/* Stores the priority that the record's Workload should have.  Returns false if the job names a
 * class that does not exist; 'priority' then says which. */
bool record_priority(const struct workload_record *record, struct priority *priority);

/* Whether the value of the Workload's WorkloadPriorityClass has changed since it was applied. */
bool record_class_is_edited(const struct workload_record *record);
