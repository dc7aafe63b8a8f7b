/* user_inquiry.h: what one review needs to know from the API server to name an object's user.
 *
 * A review cannot wait.  If a question has no answer yet, the inquiry is 'waiting', and the
 * review's result is of no use.  'resume' is called once the answer has come; the request is then
 * reviewed again with the same inquiry, which has kept its answers.  One question is open at a
 * time. */
#pragma once

#include "owner_users.h"
#include "review.h"
#include "serve/http/auth.h"

enum inquiry_answer {
    INQUIRY_OPEN,
    INQUIRY_YES,
    INQUIRY_NO,
};

/* Zero it and set the first three members.  It must not be destroyed while it is 'waiting'. */
struct user_inquiry {
    struct auth *auth;
    struct owner_users *owners;
    void (*resume)(struct user_inquiry *inquiry);

    bool waiting;
    bool closed; /* Usher is stopping, so a new question fails. */
    bool failed; /* An answer did not come, or not in time.  Nothing more is asked. */

    enum inquiry_answer owner_has_user, is_controller, may_impersonate;
    enum inquiry_answer *asked; /* The one of those that was last asked for. */
    char *owner_user;
};

void user_inquiry_destroy(struct user_inquiry *inquiry);

/* Each of these returns NULL or false for want of an answer too. */

/* The user of 'owner', which is an object of 'resource'. */
const char *user_inquiry_owner_user(struct user_inquiry *inquiry, const struct review *review,
                                    const struct kube_resource *resource,
                                    const struct owner_ref *owner);

/* Whether the caller is the controller of 'resource': it may update their status in all
 * namespaces. */
bool user_inquiry_is_controller(struct user_inquiry *inquiry, const struct review *review,
                                const struct kube_resource *resource);

/* Whether RBAC lets the caller impersonate 'user'. */
bool user_inquiry_may_impersonate(struct user_inquiry *inquiry, const struct review *review,
                                  const char *user);
