/* pairing.h: pairs Workloads with their jobs, in records.
 *
 * A Workload belongs to the job that its owner reference names, whatever its own name.  Jobs come
 * from queue_job.h, and from pod groups.
 *
 * Only this module makes and destroys records.  A record lasts until it has no Workload, no live
 * job that Usher manages, and no request in flight. */
#pragma once

#include "control/podgroup/pod_groups.h"

struct pairing {
    struct records *records;
    struct pod_groups *groups;

    /* The jobs whose owner is unseen, or whose Workload's name is taken.  By (NULL, UID). */
    struct table unpaired_jobs;
};

/* Subscribes to jobs, pod groups, Workloads and namespaces. */
void pairing_init(struct pairing *pairing, struct pod_groups *groups);

/* Destroys every record. */
void pairing_destroy(struct pairing *pairing);

/* The record with this name, which is made if there is none or 'name' is NULL. */
struct workload_record *pairing_ensure(struct pairing *pairing, atom_t namespace, atom_t name);

/* Drops what the record no longer needs.  Returns false if that was the whole record. */
bool pairing_tidy(struct pairing *pairing, struct workload_record *record);

/* Parts the record from its job. */
void pairing_drop_job(struct workload_record *record);
