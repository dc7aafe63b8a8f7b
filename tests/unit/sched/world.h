/* world.h: a random tree of queues with random policies, and random events in it. */
#pragma once

#include "stage.h"

#define STEPS_PER_TREE 100

struct world {
    unsigned seed, random;
    int step, n_cohorts, n_queues;
    struct stage *stage;
    bool crowded; /* More queues and jobs, one flavor, and few limits. */
    bool exotic;  /* Also nodes, backfill, and jobs with two pod sets. */
};

extern struct world world;

/* Calls 'play' with as many seeds as make up STEPS steps, from SEED on.  The environment may set
 * either. */
void world_play_seeds(void (*play)(unsigned seed), int64_t default_steps);

/* The caller destroys 'world.stage'. */
void world_create(unsigned seed, bool exotic);

void world_let_time_pass(void);

/* Changes one thing.  Returns true if that was a queue or a cohort. */
bool world_change(void);

int world_below(int limit);
