/* child_admission.h: finds the child jobs that Usher must patch itself.
 *
 * Two kinds of child get no admission from their owner's controller.  One is the submitter of a
 * RayJob in an AppWrapper: see usher/jobs/ray_submitter.h.  The other is an MPIJob's launcher.  The
 * operator makes that Job as soon as it sees the MPIJob, and before version 0.8 resumes it without
 * updating its template.  So Usher patches the Job first, and then starts the MPIJob. */
#pragma once

#include "control/workload/assumed.h"

/* An operator that has made no launcher so long after the MPIJob's creation is not running.  When
 * it comes back, it makes one from the template of the started MPIJob. */
#define LAUNCHER_TIMEOUT (3 * USEC_SECOND)

/* Call this each time the record is reconciled.  It clears a stale 'launcher_prepared'. */
void child_admission_observe(struct workload_record *record);

/* A child of a running job that submitter_needs_patch(), or NULL.  Sets '*pod_set' for that. */
const struct job *child_admission_find_submitter(const struct workload_record *record,
                                                 atom_t *pod_set);

/* The launcher's pod set, if the launcher must be patched before the job starts; or NULL. */
atom_t child_admission_launcher_set(const struct workload_record *record);

/* The launcher's suspended Job, or NULL if there is none yet. */
const struct job *child_admission_find_launcher(const struct workload_record *record);

/* A running child that Usher must suspend, or NULL.  Its owner is either suspended, and holds no
 * quota or has a controller that is slow to stop the child; or over, with pods that must end. */
const struct job *child_admission_find_to_suspend(const struct workload_record *record);

/* A suspended child that still has what an earlier start added to its owner's templates, or NULL.
 * Controllers pass such additions on to a child as they resume it, but never take any away. */
const struct job *child_admission_find_unrestored(const struct workload_record *record);
