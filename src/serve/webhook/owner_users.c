#include "owner_users.h"

#include "usher/base/log.h"
#include "usher/base/rc.h"
#include "usher/base/table.h"
#include "usher/jobs/user.h"

#define ANSWER_TTL (10 * USEC_SECOND)
#define READ_TIME_LIMIT (10 * USEC_SECOND)
#define MAX_READS 4096 /* Open and kept. */

struct owner_waiter {
    owner_user_fn *done;
    void *aux;
};

/* Counted, and owns its atoms.  It is open until it is 'answered', and is then kept for a while. */
struct owner_read {
    struct owner_users *owners;
    atom_t path, uid, user;
    bool answered;
    VEC(struct owner_waiter) waiters;
    struct kube_writer writer;
    struct timer timer; /* The timeout of an open read, then the expiry of its answer. */
};

struct owner_users {
    struct kube_client *client;
    struct table reads; /* By path and UID. */
};

static void
notify(struct owner_read *read)
{
    VEC_FOR_EACH (waiter, &read->waiters) {
        waiter->done(waiter->aux, read->answered, read->user);
    }
    VEC_DESTROY(&read->waiters);
}

static void
read_destroy(struct owner_read *read)
{
    struct owner_users *owners = read->owners;
    table_remove(&owners->reads, read->path, read->uid);
    kube_writer_cancel(owners->client, &read->writer);
    timer_cancel(kube_client_loop(owners->client), &read->timer);
    notify(read);
    rc_unref(read);
}

static void
expire(struct timer *timer)
{
    read_destroy(CONTAINER_OF(timer, struct owner_read, timer));
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    request->verb = KUBE_GET;
    buf_add_string(&request->path, CONTAINER_OF(writer, struct owner_read, writer)->path);
    return true;
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct owner_read *read = CONTAINER_OF(writer, struct owner_read, writer);
    if (reply->outcome != KUBE_OK && reply->outcome != KUBE_NOT_FOUND) {
        LOG_WARN("cannot read the user of an owner", "path", read->path, "error", reply->message);
        if (!kube_reply_is_refusal(reply)) {
            read_destroy(read);
            return;
        }
    }
    if (reply->outcome == KUBE_OK &&
        str_equal(json_string(reply->body, "metadata.uid"), read->uid)) {
        read->user = rc_atom(read, user_of_object(reply->body));
    }
    read->answered = true;
    timer_start(kube_client_loop(read->owners->client), &read->timer, ANSWER_TTL);
    notify(read);
}

static struct owner_read *
read_create(struct owner_users *owners, const char *path, atom_t uid)
{
    static const struct kube_writer_ops ops = {compose, finish};
    struct owner_read *read = rc_new(sizeof *read);
    read->owners = owners;
    read->path = rc_atom(read, path);
    read->uid = rc_atom(read, uid);
    read->writer = (struct kube_writer){.ops = &ops, .any_replica = true};
    read->timer.fire = expire;
    table_put(&owners->reads, read->path, read->uid, read);
    timer_start(kube_client_loop(owners->client), &read->timer, READ_TIME_LIMIT);
    kube_writer_queue(owners->client, &read->writer, KUBE_URGENT);
    return read;
}

void
owner_users_ask(struct owner_users *owners, const struct kube_resource *resource,
                const char *namespace, const struct owner_ref *owner, owner_user_fn *done,
                void *aux)
{
    struct buf path = {0};
    kube_path(resource, namespace, owner->name, NULL, &path);
    struct owner_read *read = table_find(&owners->reads, atom_find(path.data), owner->uid);
    if (!read && table_count(&owners->reads) < MAX_READS) {
        read = read_create(owners, path.data, owner->uid);
    }
    buf_destroy(&path);
    if (read && !read->answered) {
        VEC_PUSH(&read->waiters, (struct owner_waiter){done, aux});
    } else {
        done(aux, read != NULL, read ? read->user : NULL);
    }
}

struct owner_users *
owner_users_create(struct kube_client *client)
{
    struct owner_users *owners = xcalloc(1, sizeof *owners);
    owners->client = client;
    return owners;
}

void
owner_users_destroy(struct owner_users *owners)
{
    if (owners) {
        TABLE_FOR_EACH (struct owner_read, read, &owners->reads) {
            read_destroy(read);
        }
        table_destroy(&owners->reads);
        free(owners);
    }
}
