/* known_keys.h: warns of labels and annotations that are misspelt or misplaced.  No I/O.
 *
 * Both calls take any JSON as 'object': a job, a Pod, a serving owner, a Workload or a queue
 * object. 'kind' is its kind in the catalog of jobs, or NULL if it has none there.  'old' is the
 * stored object for an update, or NULL; only what is new in 'object' gets a warning.  An object
 * that has a controller gets none, since the mistake is in that controller's template. */
#pragma once

#include "usher/jobs/job.h"
#include "usher/model/validate_field.h"

/* Fills 'warnings', which is empty.  Stops after a few dozen. */
void known_keys_check(const struct job_kind *kind, const cJSON *object, const cJSON *old,
                      struct field_errors *warnings);

/* Returns the same as an array of strings like "PATH: CAUSE", which the caller frees. */
cJSON *known_keys_warnings(const struct job_kind *kind, const cJSON *object, const cJSON *old);
