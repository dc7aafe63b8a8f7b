#include "user_inquiry.h"

#include <string.h>

#define ACCOUNT_PREFIX "system:serviceaccount:"

void
user_inquiry_destroy(struct user_inquiry *inquiry)
{
    free(inquiry->owner_user);
}

/* Whether to ask now for 'answer'. */
static bool
begin_question(struct user_inquiry *inquiry, enum inquiry_answer *answer)
{
    if (*answer != INQUIRY_OPEN || inquiry->waiting || inquiry->failed) {
        return false;
    }
    inquiry->asked = answer;
    inquiry->failed = inquiry->closed;
    return !inquiry->failed;
}

/* An answer that was cached has come by now. */
static void
end_question(struct user_inquiry *inquiry)
{
    inquiry->waiting = *inquiry->asked == INQUIRY_OPEN;
}

static void
take_answer(struct user_inquiry *inquiry, bool answered, bool yes)
{
    *inquiry->asked = yes ? INQUIRY_YES : INQUIRY_NO;
    inquiry->failed |= !answered;
    if (inquiry->waiting) {
        inquiry->waiting = false;
        inquiry->resume(inquiry);
    }
}

static void
on_owner_user(void *inquiry_, bool answered, const char *user)
{
    struct user_inquiry *inquiry = inquiry_;
    inquiry->owner_user = str_copy_nonempty(user);
    take_answer(inquiry, answered, user != NULL);
}

const char *
user_inquiry_owner_user(struct user_inquiry *inquiry, const struct review *review,
                        const struct kube_resource *resource, const struct owner_ref *owner)
{
    if (begin_question(inquiry, &inquiry->owner_has_user)) {
        owner_users_ask(inquiry->owners, resource, review->namespace, owner, on_owner_user,
                        inquiry);
        end_question(inquiry);
    }
    return inquiry->owner_user;
}

static void
on_verdict(void *inquiry, enum auth_verdict verdict)
{
    take_answer(inquiry, verdict != AUTH_FAILED, verdict == AUTH_ALLOWED);
}

static bool
caller_may(struct user_inquiry *inquiry, const struct review *review, struct auth_target target,
           enum inquiry_answer *answer)
{
    if (begin_question(inquiry, answer)) {
        target.urgent = true;
        auth_check(inquiry->auth, json_get(review->request, "userInfo"), &target, on_verdict,
                   inquiry);
        end_question(inquiry);
    }
    return *answer == INQUIRY_YES;
}

bool
user_inquiry_is_controller(struct user_inquiry *inquiry, const struct review *review,
                           const struct kube_resource *resource)
{
    struct auth_target target = {.verb = "update",
                                 .group = resource->group,
                                 .resource = resource->plural,
                                 .subresource = "status"};
    return caller_may(inquiry, review, target, &inquiry->is_controller);
}

/* As in the API server, the right to impersonate a ServiceAccount is one on that object. */
bool
user_inquiry_may_impersonate(struct user_inquiry *inquiry, const struct review *review,
                             const char *user)
{
    struct auth_target target = {.verb = "impersonate", .resource = "users", .name = user};
    const char *account = str_has_prefix(user, ACCOUNT_PREFIX) ? user + strlen(ACCOUNT_PREFIX) : "";
    const char *colon = strchr(account, ':');
    char *namespace = NULL;
    if (colon && colon != account && colon[1] && !strchr(colon + 1, ':')) {
        target.namespace = namespace = xstrndup(account, (size_t) (colon - account));
        target.resource = "serviceaccounts";
        target.name = colon + 1;
    }
    bool may = caller_may(inquiry, review, target, &inquiry->may_impersonate);
    free(namespace);
    return may;
}
