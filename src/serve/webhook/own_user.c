#include "own_user.h"

#include <stdlib.h>

#include "usher/base/log.h"

static const struct kube_resource self_reviews = {"authentication.k8s.io", "v1",
                                                  "selfsubjectreviews", "SelfSubjectReview"};

struct own_user {
    struct kube_client *client;
    char *name;
    struct kube_writer writer;
    struct timer timer;
    struct retry retry;
};

static bool
compose(struct kube_writer *writer UNUSED, struct kube_request *request)
{
    request->verb = KUBE_POST;
    request->body = json_new_object();
    kube_path(&self_reviews, NULL, NULL, NULL, &request->path);
    return true;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct own_user *own_user = CONTAINER_OF(writer, struct own_user, writer);
    const char *user =
        reply->outcome == KUBE_OK ? json_string(reply->body, "status.userInfo.username") : NULL;
    if (user) {
        own_user->name = xstrdup(user);
        return;
    }
    if (!own_user->retry.failures) {
        LOG_WARN("cannot learn Usher's own user name", "error", reply->message);
    }
    timer_start(kube_client_loop(own_user->client), &own_user->timer,
                kube_retry_later(&own_user->retry, reply));
}

static void
ask(struct timer *timer)
{
    struct own_user *own_user = CONTAINER_OF(timer, struct own_user, timer);
    kube_writer_queue(own_user->client, &own_user->writer, KUBE_URGENT);
}

struct own_user *
own_user_create(struct kube_client *client)
{
    static const struct kube_writer_ops ops = {compose, finish};
    struct own_user *own_user = xmalloc(sizeof *own_user);
    *own_user = (struct own_user){
        .client = client,
        .writer = {.ops = &ops, .any_replica = true},
        .timer.fire = ask,
    };
    ask(&own_user->timer);
    return own_user;
}

void
own_user_destroy(struct own_user *own_user)
{
    if (own_user) {
        kube_writer_cancel(own_user->client, &own_user->writer);
        timer_cancel(kube_client_loop(own_user->client), &own_user->timer);
        free(own_user->name);
        free(own_user);
    }
}

const char *
own_user_name(const struct own_user *own_user)
{
    return own_user ? own_user->name : NULL;
}
