/* testbed.h: nodes and pod sets in a few words each, for the tests of placement. */
#pragma once

#include "sched/topology/topology.h"
#include "usher/base/json_fwd.h"
#include "usher/model/names.h"

#define HOST LABEL_HOSTNAME

/* Every flavor has the topology "net".  At first there is the flavor "gpu", of all nodes. */
struct testbed {
    struct topo *topo;
    const struct flavor *flavor; /* The one that was set last. */
    VEC(struct topo_charge *) charges;
    size_t n_jobs;
    struct table needs; /* The results of testbed_needs(), by (NULL, text). */
    void *kept;         /* Owns what lives as long as the testbed. */
};

/* 'levels' is separated by spaces, as "block rack " HOST. */
struct testbed *testbed_create(const char *levels);
void testbed_destroy(struct testbed *testbed); /* Checks that a recount finds nothing. */

atom_t testbed_atom(struct testbed *testbed, const char *string);

/* Parses JSON with ' for ". */
cJSON *testbed_json(const char *format, ...) PRINTF_LIKE(1, 2);
atom_span testbed_split(struct testbed *testbed, const char *text, const char *separators);

/* 'spec' is members of the flavor's spec, as JSON with ' for ". */
void testbed_flavor(struct testbed *testbed, const char *name, const char *spec);

struct testbed_node {
    const char *path; /* "<block>/<rack>/<name>". */
    int gpus, cpus;
    int pods; /* 0 for 110. */
    bool cordoned, not_ready;
    const char *taint;    /* The key of a NoSchedule taint. */
    const char *pool;     /* The value of the label "pool". */
    const char *hostname; /* If it is not the name. */
};

#define TESTBED_NODE(testbed, ...) testbed_set_node(testbed, &(struct testbed_node){__VA_ARGS__})
void testbed_set_node(struct testbed *testbed, const struct testbed_node *node);
void testbed_remove_node(struct testbed *testbed, const char *name);

/* Sets several, from paths and their GPUs: "b1/r1/n1=4 b1/r1/n2=2". */
void testbed_nodes(struct testbed *testbed, const char *nodes);

/* A pod that Usher did not place comes ('delta' 1) or goes (-1). */
void testbed_other_pod(struct testbed *testbed, const char *node, int gpus, int delta);

struct testbed_set {
    int count;
    int gpus, cpus; /* For each pod. */
    const char *required, *preferred;
    struct slice_layer layers[MAX_SLICE_LAYERS];
    const char *group;
    const char *pool;      /* What its nodeSelector wants of that label. */
    const char *avoids;    /* What its affinity does not want of that label. */
    const char *tolerates; /* A taint's key. */
    const char *flavor;    /* NULL for "gpu". */
    const char *devices;   /* See testbed_needs(). */
};

/* A workload, whose pod sets are named "s0", "s1" and so on. */
struct testbed_job {
    atom_t name;
    const struct demand *demand;
    struct topo_request request;

    /* Set by testbed_admit(). */
    const struct admission *admission;
    struct topo_charge *charge;
};

#define TESTBED_JOB(testbed, ...)                                                                  \
    testbed_job(testbed, (struct testbed_set[]){__VA_ARGS__},                                      \
                ARRAY_SIZE(((struct testbed_set[]){__VA_ARGS__})))
struct testbed_job *testbed_job(struct testbed *testbed, const struct testbed_set *sets, size_t n);

/* Each returns the pod sets' placements in rank order, as "n1:4 n2:2 | n3:1", or else "<pod set>:
 * <reason>".  testbed_admit() also charges them. */
const char *testbed_place(struct testbed *testbed, const struct testbed_job *job);
const char *testbed_admit(struct testbed *testbed, struct testbed_job *job);
void testbed_finish(struct testbed *testbed, struct testbed_job *job);

/* Charges 'admission' for the job, in place of its present charge. */
void testbed_charge(struct testbed *testbed, struct testbed_job *job,
                    const struct admission *admission);

/* Replaces the nodes in 'failed', which is separated by spaces, and charges the result.  Returns it
 * like testbed_place(), or "no room". */
const char *testbed_replace(struct testbed *testbed, struct testbed_job *job, const char *failed);
