/* random_tree.h: a random tree of queues with random policies, and random events in it. */
#pragma once

#include "harness.h"

#define STEPS_PER_TREE 100

struct random_tree {
    unsigned seed, random;
    int step, n_cohorts, n_queues;
    struct harness *harness;
    bool crowded;     /* More queues and jobs, one flavor, and few limits. */
    bool exotic;      /* Also nodes, backfill, and jobs with two pod sets. */
    bool provisioned; /* See random_tree_add_provisioning(). */

    /* If set, adds more fields to the description of each new job. */
    void (*describe_job)(struct buf *text);
};

extern struct random_tree random_tree;

/* Calls 'play' with as many seeds as make up STEPS steps, from SEED on.  The environment may set
 * either. */
void random_tree_play_seeds(void (*play)(unsigned seed), int64_t default_steps);

/* The caller destroys 'random_tree.harness'. */
void random_tree_create(unsigned seed, bool exotic);

/* Gives every flavor a topology, and the queues a check that provisions nodes: in an exotic tree
 * only some, for some flavors.  From then on nodes come and go, checks turn Ready, and jobs have
 * failed flavors.  Call it before the first job. */
void random_tree_add_provisioning(void);

void random_tree_advance_time(void);

/* Changes one thing.  Returns true if that was a queue or a cohort. */
bool random_tree_change(void);

/* Applies the YAML documents in 'text', and empties it. */
void random_tree_apply(struct buf *text);

int random_below(int limit);

#define PICK(...)                                                                                  \
    ((const char *[]){__VA_ARGS__})[random_below(ARRAY_SIZE(((const char *[]){__VA_ARGS__})))]

/* Fails the test, and says how to play the same again. */
#define LAW(holds)                                                                                 \
    do {                                                                                           \
        if (!(holds)) {                                                                            \
            fail_msg("SEED=%u, step %d: %s", random_tree.seed, random_tree.step, #holds);          \
        }                                                                                          \
    } while (0)
