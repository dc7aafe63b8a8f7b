/* lease.h: leader election on a Lease, by the rules that client-go's candidates follow too.
 *
 * A Lease cannot stop a former leader's writes, so the client fences them: after lease_create(),
 * writers get a turn only while this process leads and its renew deadline has not passed.  Until
 * then they wait in their queues.  Informers, and writers marked 'any_replica', are exempt.
 *
 * If the Lease's namespace does not exist, this process leads without it and goes on trying to take
 * it.  A holder that ran on this host, or in this pod, and has died is not waited for. */
#pragma once

#include "usher/kube/client.h"

struct lease;

/* The strings are copied.  'duration' > 'renew_deadline' > 'retry_period' > 0. */
struct lease_options {
    const char *namespace, *name;
    usec_t duration;       /* How long others wait after the last renewal that they saw. */
    usec_t renew_deadline; /* How long this process leads after a renewal was sent. */
    usec_t retry_period;   /* The time between renewals, and between attempts. */
};

/* Each is called at most once, from the loop, and neither after lease_release(). */
struct lease_ops {
    void (*gained)(void *aux);
    /* The Lease is lost for good, and another process may lead soon.  The owner must exit. */
    void (*lost)(void *aux);
};

struct lease *lease_create(struct kube_client *client, const struct lease_options *options,
                           const struct lease_ops *ops, void *aux);
/* Leaves the Lease as it is.  Call it before destroying the client. */
void lease_destroy(struct lease *lease);

/* For a clean exit.  Stops leading or campaigning at once, waits for the leader's writes in flight,
 * and then frees the Lease for a standby.  Turn the loop until lease_is_released(), which holds
 * within a few seconds whatever the API server does. */
void lease_release(struct lease *lease);
bool lease_is_released(const struct lease *lease);
