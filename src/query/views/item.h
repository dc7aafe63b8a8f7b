/* item.h: one workload, as every view shows it. */
#pragma once

#include "view.h"

enum item_state {
    ITEM_PENDING,
    ITEM_INACTIVE,
    ITEM_RESERVED,
    ITEM_RUNNING,
    ITEM_EVICTING,
    ITEM_ENDING,
    ITEM_FINISHED,
};

enum item_state item_state(const struct workload_record *record);

/* These count what is decided and not yet stored. */
const struct admission *item_admission(const struct workload_record *record);
usec_t item_started_at(const struct workload_record *record); /* For one that has an admission. */
usec_t item_queued_at(const struct workload_record *record);

/* The pod sets that it is queued with, and a new reference to what they ask for. */
const struct pod_sets *item_pod_sets(const struct workload_record *record);
const struct demand *item_demand(const struct workload_record *record);

/* A workload, and how many are ahead of it in its ClusterQueue and its LocalQueue. */
struct item {
    const struct workload_record *record;
    bool in_line;
    size_t position, local_position;
};

typedef VEC(struct item) item_vec;

/* Appends all that wait in a ClusterQueue, in the order in which they are tried. */
void items_in_line(struct control *control, atom_t cluster_queue, item_vec *items);

/* Adds it to 'parent'.  item_add_reason() then adds why it waits, which costs more. */
cJSON *item_add(const struct view *view, cJSON *parent, const char *key, const struct item *item);
void item_add_reason(const struct view *view, cJSON *json, const struct workload_record *record);

/* Adds "flavors", which maps each resource of these assignments to its flavor. */
void item_add_flavors(cJSON *json, const struct assignment *assignments, size_t n);

/* Makes 'job' the job of an item's 'json', and returns that part. */
cJSON *item_set_job(cJSON *json, const struct job *job);
