/* job_ends.h: how simulated jobs have ended, and which jobs wait for that through usher/after. */
#pragma once

#include "usher/base/table.h"
#include "usher/forecast/simulator.h"

/* Zero it and set 'sched'. */
struct job_ends {
    struct sched *sched;
    struct table names; /* By namespace and job name. */
};

void job_ends_destroy(struct job_ends *ends);

/* Call these when the job has just got its entry, and when it is about to lose that. */
void job_ends_add(struct job_ends *ends, struct simulator_job *job);
void job_ends_remove(struct job_ends *ends, struct simulator_job *job);

/* Tells the scheduler which dependencies the job's end meets, and which it makes impossible.
 * Returns how many dependencies it had to look at. */
size_t job_ends_finish(struct job_ends *ends, const struct simulator_job *job);
