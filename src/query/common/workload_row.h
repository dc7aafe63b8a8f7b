/* workload_row.h: one workload's state, and the JSON object that every view shows for it. */
#pragma once

#include "control/report/record_summary.h"
#include "view.h"

enum record_state {
    RECORD_PENDING,
    RECORD_INACTIVE,
    RECORD_RESERVED,
    RECORD_STARTING, /* Admitted, but its pods do not all run. */
    RECORD_RUNNING,
    RECORD_EVICTING,
    RECORD_ENDING,
    RECORD_FINISHED, /* Or deleted. */
};

/* Cheap enough to call for every record. */
enum record_state record_state(const struct workload_record *record);
const char *record_state_name(enum record_state state);

/* Whether a record is RECORD_FINISHED because its job or Workload was deleted before its end. */
bool record_was_deleted(const struct workload_record *record);

/* These include decisions that are not stored yet.  record_started_at() needs an admission. */
usec_t record_started_at(const struct workload_record *record);
usec_t record_queued_at(const struct workload_record *record);

/* A new reference to the demand that the workload is queued with. */
const struct demand *record_queued_demand(const struct workload_record *record);

struct workload_row {
    const struct workload_record *record;
    atom_t cluster_queue; /* Where the workload is pending or charged, or NULL. */
    usec_t sort_time;     /* The time by which the row's list is sorted. */

    /* How many workloads are ahead of this one in the ClusterQueue, and in the LocalQueue. */
    bool has_position;
    size_t position, local_position;

    size_t n_folded; /* How many further jobs of its sweep the row stands for. */
};

typedef VEC(struct workload_row) row_vec;

/* Appends the pending workloads of a ClusterQueue, in the order in which they are tried. */
void rows_add_pending(struct control *control, atom_t cluster_queue, row_vec *rows);

/* Adds the row to 'parent'.  row_add_reason() adds why the workload waits or its pods do not run,
 * which costs more. */
cJSON *row_add(const struct view *view, cJSON *parent, const char *key,
               const struct workload_row *row);
void row_add_reason(const struct view *view, cJSON *json, const struct workload_record *record);

/* These add a reference as in record_summary.h, or only its "clusterQueue" if it is out of scope.
 */
cJSON *row_add_scoped(const struct view *view, cJSON *parent, const char *key,
                      const cJSON *reference);
cJSON *row_add_reference(const struct view *view, cJSON *parent, const char *key,
                         const struct workload_record *record);

void row_add_estimate(const struct view *view, cJSON *parent, const char *key,
                      const struct estimate *estimate);

/* Adds "flavors", which maps each resource of these assignments to its flavor. */
void row_add_flavors(cJSON *json, const struct assignment *assignments, size_t n);
