/* unstored.h: the records that this replica has made, and has yet to see in the job log. */
#pragma once

#include "job_log.h"
#include "usher/base/atom.h"
#include "usher/base/table.h"

struct unstored_record {
    atom_t namespace, workload, workload_uid;
    uint32_t revision;
    usec_t ended;
    char line[];
};

/* A zeroed struct is empty. */
struct unstored {
    struct table records; /* By (NULL, workload_uid), oldest first. */
};

void unstored_destroy(struct unstored *unstored);

/* Adds a record, in place of an earlier one of its Workload.  Refuses one that could not be read
 * back, since that would never be seen in the log. */
bool unstored_add(struct unstored *unstored, const struct past_job *job) MUST_USE;
void unstored_remove(struct unstored *unstored, struct unstored_record *record);

/* Both return NULL if there is none. */
struct unstored_record *unstored_find(const struct unstored *unstored, const char *workload_uid);
struct unstored_record *unstored_oldest(const struct unstored *unstored);

/* Visits the record.  An earlier record of its Workload may have reached 'log' since it was made,
 * so this brings 'counted_until' up to date. */
void unstored_read(const struct unstored_record *record, const struct job_log *log,
                   past_job_visit *visit, void *aux);
