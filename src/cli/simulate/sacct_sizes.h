/* sacct_sizes.h: turns what Slurm gave a job into pods, one for each node.
 *
 * Slurm accounts for CPUs and memory whether or not a site limits them.  So the pods request only
 * the resources that the queues have quota for. */
#pragma once

#include "sacct_table.h"
#include "trace.h"

struct sacct_sizes;

/* A job's nodes and its total of each resource.  Equal sizes are one object. */
struct sacct_size;

struct sacct_sizes *sacct_sizes_create(struct trace *trace);

/* Adds a note on what was not requested.  The demands outlive 'sizes'. */
void sacct_sizes_destroy(struct sacct_sizes *sizes);

/* Makes 'resource' stand for the TRES 'tres', such as "gres/gpu", or for none if that is "". */
void sacct_sizes_map(struct sacct_sizes *sizes, const char *resource, const char *tres);

/* Whether the table has a field that can give a size. */
bool sacct_sizes_are_given(const struct sacct_sizes *sizes, const struct sacct_table *table);

/* Reads the table's row.  '*size' is NULL if the job takes nothing that has quota.  Returns the
 * field that is malformed, or FIELD_OTHER. */
enum sacct_field sacct_sizes_read(struct sacct_sizes *sizes, const struct sacct_table *table,
                                  struct sacct_size **size);

/* The demand of a job with these 'n' components. */
const struct demand *sacct_sizes_demand(struct sacct_sizes *sizes,
                                        struct sacct_size *const *components, size_t n);
