/* user.h: whose an object is.  No I/O.
 *
 * While Usher is down, anyone can put ANNOTATION_USER on an object that has no queue label, since
 * such writes must not be refused.  So the annotation counts only beside a queue label or
 * LABEL_USER_CHECKED.  The API server stores no new user beside either without the webhook's
 * consent. */
#pragma once

#include "usher/base/json.h"
#include "usher/model/names.h"

/* The webhook sets this on an object that has a user and no queue label, such as a CronJob. */
#define LABEL_USER_CHECKED "usher/user-checked"

/* Whether the webhook guards the annotation of this object, or its absence. */
bool user_is_guarded(const cJSON *object);

/* The object's user, or NULL if it has none that counts. */
const char *user_of_object(const cJSON *object);

/* Gives the object a user, as the webhook would. */
void user_set(cJSON *object, const char *user);
