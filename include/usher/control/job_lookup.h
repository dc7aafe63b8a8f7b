/* job_lookup.h: the jobs that the controller has seen, for the webhooks.
 *
 * Names are plain strings.  A result is NULL if there is no such job or its kind is off, and is
 * valid until the loop next turns. */
#pragma once

#include "usher/control/control.h"
#include "usher/jobs/job.h"

const struct job *control_find_job(const struct control *control, const char *group,
                                   const char *plural, const char *namespace, const char *name);

const struct job *control_find_owner(const struct control *control, const char *namespace,
                                     const struct owner_ref *owner);

/* The started AppWrapper that has made a Deployment or a StatefulSet. */
const struct job *control_find_wrapper(const struct control *control, const char *plural,
                                       const char *namespace, const char *name);
