/* client.h: requests to the API server, many at once, on the event loop.
 *
 * Writes are scarce, so they wait in classes and are composed late.  The owner of an object embeds
 * a writer and says in which class it wants a turn.  The writer is asked for its request only when
 * a connection is free, so any number of changes in between cost one write.
 *
 * No callback is ever made from inside a call to one of these functions. */
#pragma once

#include "usher/base/json.h"
#include "usher/base/list.h"
#include "usher/base/loop.h"
#include "usher/base/retry.h"

struct kube_client;

struct kube_options {
    const char *kubeconfig; /* NULL: $KUBECONFIG, else ~/.kube/config, else the pod's account. */
    const char *context;    /* NULL for the kubeconfig's current one. */

    /* Fields of a kubeconfig's context, cluster and user, all in one object, which replace those in
     * the files as kubectl's flags do.  May be NULL. */
    const cJSON *overrides;

    /* As is usual for a controller, the pod's account comes before ~/.kube/config, and never
     * stands in for a kubeconfig that was named. */
    bool is_controller;

    double qps; /* Negative for no limit. */
    int burst;
};

/* On failure returns NULL and a message that the caller frees. */
struct kube_client *kube_client_create(struct loop *loop, const struct kube_options *options,
                                       char **error);
/* The client's informers, lease and event sink must be destroyed, and its writers cancelled. */
void kube_client_destroy(struct kube_client *client);
struct loop *kube_client_loop(const struct kube_client *client);

/* The namespace of the pod or of the kubeconfig's context, or NULL if that names none. */
const char *kube_client_namespace(const struct kube_client *client);

struct kube_resource {
    const char *group; /* "" for the core group. */
    const char *version, *plural, *kind;
};

/* Appends the URL path, escaped.  Any of the last three may be NULL. */
void kube_path(const struct kube_resource *resource, const char *namespace, const char *name,
               const char *subresource, struct buf *path);

/* Appends 'text' with all but a URL's unreserved characters escaped. */
void kube_escape(struct buf *path, const char *text);

/* Appends a query parameter, escaped, unless 'value' is NULL. */
void kube_query(struct buf *path, const char *key, const char *value);

/* An object's or a list's metadata.resourceVersion, or 0. */
uint64_t kube_version(const cJSON *object);

/* Earlier classes go first, but none starves.  The Lease has a connection to itself and is exempt
 * from the rate limit. */
enum kube_class {
    KUBE_LEASE,
    KUBE_URGENT, /* Starts and stops, and the writes that lead to them. */
    KUBE_CREATE,
    KUBE_STATUS,
    KUBE_EVENT,
    KUBE_N_CLASSES,
};

enum kube_verb {
    KUBE_GET,
    KUBE_POST,
    KUBE_PUT,
    KUBE_DELETE,
    KUBE_MERGE_PATCH,
    KUBE_JSON_PATCH,
    KUBE_APPLY_PATCH, /* Server-side apply.  The path names the field manager. */
};

/* The client takes both the path and the body. */
struct kube_request {
    enum kube_verb verb;
    struct buf path;
    cJSON *body;    /* Or NULL. */
    usec_t timeout; /* 0 for 30 s. */
};

enum kube_outcome {
    KUBE_OK,
    KUBE_NOT_FOUND,
    KUBE_CONFLICT, /* 409: the version is stale, or the name is taken. */
    KUBE_INVALID,  /* 422: the object is invalid, or a JSON Patch does not apply. */
    KUBE_REFUSED,  /* Any other 4xx but 401 and 429, or too large.  A retry will not help soon. */
    KUBE_RETRY,    /* It had no effect and may work later: 401, 429, no connection. */
    KUBE_UNKNOWN,  /* It may have had effect, or still may: 5xx, a timeout, a cut reply. */
};

#define KUBE_N_OUTCOMES (KUBE_UNKNOWN + 1)

struct kube_reply {
    enum kube_outcome outcome;
    int status;           /* The HTTP status, or 0 if no reply came. */
    const cJSON *body;    /* Not NULL with KUBE_OK.  Valid during the callback. */
    const char *message;  /* For people.  Not NULL unless KUBE_OK. */
    usec_t retry_after;   /* The server's Retry-After, or 0. */
    bool unauthenticated; /* The credentials were refused, or could not be fetched. */
};

/* Whether the server gave 'reason', such as "NamespaceTerminating", as a cause of its refusal. */
bool kube_reply_has_cause(const struct kube_reply *reply, const char *reason);

/* The client slows all requests down while the server answers 429 or is unreachable, but repeats
 * none: the owner of a failed request decides whether to.  The usual policy is 50 ms to 30 s. */
extern const struct retry_policy kube_retry_policy;

/* Counts a failure under kube_retry_policy, on the monotonic clock, and returns the delay until the
 * next attempt.  The delay honours the Retry-After of 'reply', which may be NULL. */
usec_t kube_retry_later(struct retry *retry, const struct kube_reply *reply);

/* Whether the same request would only be refused again. */
static inline bool
kube_reply_is_refusal(const struct kube_reply *reply)
{
    return reply->outcome == KUBE_INVALID || reply->outcome == KUBE_REFUSED;
}

struct kube_writer;

struct kube_writer_ops {
    /* Fills in the zeroed 'request', or returns false if there is nothing to send after all. */
    bool (*compose)(struct kube_writer *writer, struct kube_request *request);
    /* The writer is idle again by now, and may be freed. */
    void (*finish)(struct kube_writer *writer, const struct kube_reply *reply);
};

/* Zero it and set 'ops', and perhaps 'any_replica'.  It has at most one request in flight. */
struct kube_writer {
    const struct kube_writer_ops *ops;
    struct list link;
    void *transfer;
    enum kube_class class;
    bool any_replica; /* Its writes need no leadership: see lease.h. */
};

/* Queues 'writer', which is not in flight.  If it already waits in 'class' it keeps its place. */
void kube_writer_queue(struct kube_client *client, struct kube_writer *writer,
                       enum kube_class class);

/* Dequeues 'writer', or detaches it from its request in flight.  It gets no more callbacks. */
void kube_writer_cancel(struct kube_client *client, struct kube_writer *writer);
bool kube_writer_in_flight(const struct kube_writer *writer);

/* How many writers wait in 'class', and how many requests of any class are in flight. */
size_t kube_client_waiting(const struct kube_client *client, enum kube_class class);
size_t kube_client_in_flight(const struct kube_client *client);

/* How many of writers' requests in 'class' have ended with 'outcome'. */
uint64_t kube_client_ended(const struct kube_client *client, enum kube_class class,
                           enum kube_outcome outcome);
