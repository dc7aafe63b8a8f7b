/* random_tree.h: a random tree of queues with random policies, and random events in it. */
#pragma once

#include "harness.h"

#define STEPS_PER_TREE 100

struct random_tree {
    unsigned seed, random;
    int step, n_cohorts, n_queues;
    struct harness *harness;
    bool crowded; /* More queues and jobs, one flavor, and few limits. */
    bool exotic;  /* Also nodes, backfill, and jobs with two pod sets. */
};

extern struct random_tree random_tree;

/* Calls 'play' with as many seeds as make up STEPS steps, from SEED on.  The environment may set
 * either. */
void random_tree_play_seeds(void (*play)(unsigned seed), int64_t default_steps);

/* The caller destroys 'random_tree.harness'. */
void random_tree_create(unsigned seed, bool exotic);

void random_tree_advance_time(void);

/* Changes one thing.  Returns true if that was a queue or a cohort. */
bool random_tree_change(void);

int random_below(int limit);
