/* workload_row.h: one workload, as every view shows it. */
#pragma once

#include "view.h"

enum record_state {
    RECORD_PENDING,
    RECORD_INACTIVE,
    RECORD_RESERVED,
    RECORD_RUNNING,
    RECORD_EVICTING,
    RECORD_ENDING,
    RECORD_FINISHED,
};

enum record_state record_state(const struct workload_record *record);

/* These count what is decided and not yet stored. */
const struct admission *record_admission(const struct workload_record *record);
usec_t record_started_at(const struct workload_record *record); /* For one that has an admission. */
usec_t record_queued_at(const struct workload_record *record);

/* The pod sets that it is queued with, and a new reference to what they ask for. */
const struct pod_sets *record_pod_sets(const struct workload_record *record);
const struct demand *record_queued_demand(const struct workload_record *record);

/* A workload, and how many are ahead of it in its ClusterQueue and its LocalQueue. */
struct workload_row {
    const struct workload_record *record;
    bool has_position;
    size_t position, local_position;
};

typedef VEC(struct workload_row) row_vec;

/* Appends all that wait in a ClusterQueue, in the order in which they are tried. */
void rows_add_pending(struct control *control, atom_t cluster_queue, row_vec *items);

/* Adds it to 'parent'.  row_add_reason() then adds why it waits, which costs more. */
cJSON *row_add(const struct view *view, cJSON *parent, const char *key,
               const struct workload_row *item);
void row_add_reason(const struct view *view, cJSON *json, const struct workload_record *record);

/* Adds "flavors", which maps each resource of these assignments to its flavor. */
void row_add_flavors(cJSON *json, const struct assignment *assignments, size_t n);

/* Makes 'job' the job of an item's 'json', and returns that part. */
cJSON *row_set_job(cJSON *json, const struct job *job);
