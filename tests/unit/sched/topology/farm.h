/* farm.h: nodes and pod sets in a few words each, for the tests of placement. */
#pragma once

#include "sched/topology/topology.h"
#include "usher/model/names.h"

#define HOST LABEL_HOSTNAME

/* Every flavor has the topology "net".  At first there is the flavor "gpu", of all nodes. */
struct farm {
    struct topo *topo;
    const struct flavor *flavor; /* The one that was set last. */
    VEC(struct topo_charge *) bookings;
    void *kept; /* Owns what lives as long as the farm. */
};

/* 'levels' is separated by spaces, as "block rack " HOST. */
struct farm *farm_create(const char *levels);
void farm_destroy(struct farm *farm); /* Checks that a recount finds nothing. */

atom_t farm_atom(struct farm *farm, const char *string);

/* 'spec' is members of the flavor's spec, as JSON with ' for ". */
void farm_flavor(struct farm *farm, const char *name, const char *spec);

struct farm_node {
    const char *path; /* "<block>/<rack>/<name>". */
    int gpus, cpus;
    int pods; /* 0 for 110. */
    bool cordoned, not_ready;
    const char *taint;    /* The key of a NoSchedule taint. */
    const char *pool;     /* The value of the label "pool". */
    const char *hostname; /* If it is not the name. */
};

#define FARM_NODE(farm, ...) farm_set_node(farm, &(struct farm_node){__VA_ARGS__})
void farm_set_node(struct farm *farm, const struct farm_node *node);
void farm_remove_node(struct farm *farm, const char *name);

/* Sets several, from paths and their GPUs: "b1/r1/n1=4 b1/r1/n2=2". */
void farm_nodes(struct farm *farm, const char *nodes);

/* A pod that Usher did not place comes ('delta' 1) or goes (-1). */
void farm_other_pod(struct farm *farm, const char *node, int gpus, int delta);

struct farm_set {
    int count;
    int gpus, cpus; /* For each pod. */
    const char *required, *preferred;
    struct slice_layer layers[MAX_SLICE_LAYERS];
    const char *group;
    const char *pool;      /* What its nodeSelector wants of that label. */
    const char *avoids;    /* What its affinity does not want of that label. */
    const char *tolerates; /* A taint's key. */
    const char *flavor;    /* NULL for "gpu". */
};

/* A workload, whose pod sets are named "s0", "s1" and so on. */
struct farm_job {
    const struct demand *demand;
    struct topo_request request;

    /* From farm_admit(). */
    const struct admission *admission;
    struct topo_charge *charge;
};

#define FARM_JOB(farm, ...)                                                                        \
    farm_job(farm, (struct farm_set[]){__VA_ARGS__}, ARRAY_SIZE(((struct farm_set[]){__VA_ARGS__})))
struct farm_job *farm_job(struct farm *farm, const struct farm_set *sets, size_t n);

/* Each returns the pod sets' placements in rank order, as "n1:4 n2:2 | n3:1", or else
 * "<pod set>: <reason>".  farm_admit() also books them. */
const char *farm_place(struct farm *farm, const struct farm_job *job);
const char *farm_admit(struct farm *farm, struct farm_job *job);
void farm_finish(struct farm *farm, struct farm_job *job);

/* Books 'admission' for the job, in place of what it has. */
void farm_book(struct farm *farm, struct farm_job *job, const struct admission *admission);

/* Replaces the nodes in 'failed', which is separated by spaces, and books the result.  Returns it
 * like farm_place(), or "no room". */
const char *farm_replace(struct farm *farm, struct farm_job *job, const char *failed);
