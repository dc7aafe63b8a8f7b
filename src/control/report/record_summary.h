/* record_summary.h: what a workload and its job are called, and the sum of what it asks for.
 *
 * The views show these, and past_eviction.h stores them. */
#pragma once

#include "control/workload/record_queries.h"

/* These two include decisions that are not stored yet.  The second is the ClusterQueue in which the
 * workload is charged, or else the one in which it waits. */
const struct admission *record_admission(const struct workload_record *record);
atom_t record_charged_queue(const struct workload_record *record);

/* Returns {namespace, name, job, localQueue, clusterQueue}, which the caller frees. */
cJSON *record_reference(const struct workload_record *record);

/* Sets the member "job" of such a reference, and returns that member. */
cJSON *reference_set_job(cJSON *reference, const struct job *job);

struct request_totals {
    VEC(struct amount) amounts; /* The caller destroys this.  Its names belong to the demand. */
    int64_t n_pods;
};

/* Sums the pods of 'demand', or those of them that 'admission' lets run unless that is NULL. */
struct request_totals request_totals(const struct demand *demand,
                                     const struct admission *admission);
