/* user_webhook.h: gives a user to what is queued or makes queued objects, and keeps it there.
 *
 * An object gets its user when it is created or first queued.  That is the first of:
 *
 *   1. The user of its owner, if the caller is that owner's controller.  Anyone can write an owner
 *      reference, and a controller copies templates that anyone can write, so neither counts alone.
 *   2. The user that the annotation names, if the caller may submit for them.
 *   3. The caller.
 *
 * A wrong annotation is corrected with a warning, since saved copies of jobs have one.
 *
 * Only a job's user, or a caller who may submit for them, may set its usher/top. */
#pragma once

#include "job_webhook.h"
#include "user_inquiry.h"

/* For an object of any kind.  Call it after the handler that may give the object a queue. */
void user_webhook_mutate(const struct job_webhook *hook, struct user_inquiry *inquiry,
                         struct review *review);
