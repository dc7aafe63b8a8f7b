/* simulated_cluster.h: the queues, nodes and policies of a simulation, read from YAML. */
#pragma once

#include "usher/base/table.h"
#include "usher/sched/policy.h"

/* The tables hold model objects, by (namespace or NULL, name). */
struct simulated_cluster {
    const struct config *config;
    struct sched *sched; /* Has every object, and no workload. */
    struct table flavors, nodes;
    struct table cohorts, cluster_queues, local_queues, priority_classes, runtime_classes;
    policy_vec policies; /* Those in force, by kind and name. */
    struct buf notes;    /* Lines that tell what in the file does not work as written. */
    void *objects;       /* Owns the model objects. */
};

/* On failure returns NULL and a message with file and line, which the caller frees. */
struct simulated_cluster *simulated_cluster_load(const char *path, const struct config *config,
                                                 char **error);
void simulated_cluster_destroy(struct simulated_cluster *cluster);

/* What all quotas of the pair add up to under usher/quota-from-nodes, or -1 if they count as
 * written. */
int64_t simulated_cluster_quota_from_nodes(const struct simulated_cluster *cluster,
                                           atom_t flavor_name, atom_t resource);

/* The resource of that name, in any case, that a ClusterQueue lists or a transformation takes; or
 * NULL. */
atom_t simulated_cluster_resource(const struct simulated_cluster *cluster, const char *name);
