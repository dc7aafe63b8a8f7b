/* job_warnings.h: warns whoever submits or edits an object that it will not do what they expect.
 *
 * An update gets only the warnings that the stored object would not get.  An object that has a
 * controller gets none, since they would only fill that controller's log. */
#pragma once

#include "job_webhook.h"

/* For an object of any kind: warns of labels and annotations that are misspelt or misplaced. */
void job_warnings_add_for_keys(const struct job_webhook *hook, struct review *review);

/* For a job, Pod, serving owner or Workload that is queued: warns if it names a queue or a priority
 * class that is missing, can never fit its queue, or meets a policy.  Says nothing if the object is
 * refused, or before the cache is complete. */
void job_warnings_add_for_queue(const struct job_webhook *hook, struct review *review);
