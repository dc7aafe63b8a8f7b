/* state_counts.h: how many workloads are in each state, in all and by queue and cohort.
 *
 * It counts what the views "pending" and "running" list, as items or as others, so that a total
 * agrees with its list.  That leaves out other teams' workloads that are in no line. */
#pragma once

#include "query/common/workload_row.h"

struct state_counts {
    size_t n[RECORD_FINISHED]; /* By state. */
};

/* The tables hold a struct state_counts, or nothing where all counts are 0. */
struct state_census {
    struct state_counts all;   /* Of the workloads that pass the request's filters. */
    struct table local_queues; /* By namespace and name. */
    struct table cluster_queues, cohorts;
};

void state_census_init(struct state_census *census, const struct view *view);
void state_census_destroy(struct state_census *census);

/* Adds "states", which maps each state that occurs to its count.  'counts' may be NULL. */
void state_counts_add(cJSON *json, const struct state_counts *counts);

/* Puts in 'above' the names of the cohorts over a ClusterQueue, which may form a cycle. */
void find_cohorts_above(const struct control *control, atom_t cluster_queue, struct table *above);
