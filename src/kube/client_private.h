/* client_private.h: what the client offers to informers and the Lease only. */
#pragma once

#include "usher/kube/client.h"

/* Writers that are not 'any_replica' get turns only before 'deadline', on the monotonic clock. */
void kube_client_fence(struct kube_client *client, usec_t deadline);
size_t kube_client_fenced_in_flight(const struct kube_client *client);

/* A GET whose reply is passed on as it arrives.  It takes no writer's slot.
 * Zero it, and set the members above the gap. */
struct kube_reader {
    void (*received)(struct kube_reader *reader, const char *bytes, size_t size);
    /* The reader is idle again by now.  With KUBE_OK there is no body. */
    void (*finish)(struct kube_reader *reader, const struct kube_reply *reply);
    struct buf path;
    const char *accept; /* NULL for JSON. */
    usec_t timeout;
    bool is_watch; /* Exempt from the rate limit. */

    struct kube_client *client;
    struct list link;
    struct http_call *call;
    usec_t sent_at;
};

void kube_reader_start(struct kube_client *client, struct kube_reader *reader);
/* Does nothing if 'reader' is idle. */
void kube_reader_cancel(struct kube_reader *reader);
