/* Carries out the steps that election.c chooses, and keeps the client's fence in step with it. */
#include "usher/kube/lease.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client_private.h"
#include "election.h"
#include "lease_identity.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define RELEASE_TIME_LIMIT (4 * USEC_SECOND)
#define DRAIN_POLL_INTERVAL (2 * USEC_MS)
#define FAILURES_PER_WARNING 30

struct lease {
    struct kube_client *client;
    const struct lease_ops *ops;
    void *aux;
    char *namespace, *name;
    usec_t duration;

    struct lease_identity identity;
    struct election election;
    struct kube_writer writer;
    struct timer timer;
    char *holder; /* As last seen, or NULL. */
    unsigned failures;

    bool told_gained, told_lost;
    usec_t release_by; /* 0 until lease_release(). */
    bool released;
};

static const struct kube_resource leases = {"coordination.k8s.io", "v1", "leases", "Lease"};

static cJSON *
encode_spec(const struct lease *lease, enum election_step step)
{
    struct usec_text now = usec_format_micro(clock_wall());
    bool releasing = step == ELECTION_RELEASE;
    cJSON *spec = json_new_object();
    json_add_string(spec, "holderIdentity", releasing ? "" : lease->identity.name);
    /* Rounded up, so that no candidate waits less than 'duration'. */
    json_add_int(spec, "leaseDurationSeconds",
                 releasing ? 1 : (lease->duration + USEC_SECOND - 1) / USEC_SECOND);
    json_add_string(spec, "renewTime", now.text);
    if (step == ELECTION_CREATE || step == ELECTION_TAKE) {
        int64_t transitions = lease->election.record.transitions + INT64_C(1);
        json_add_string(spec, "acquireTime", now.text);
        json_add_int(spec, "leaseTransitions",
                     step == ELECTION_TAKE ? MIN(transitions, INT32_MAX) : 0);
    }
    return spec;
}

/* A patch leaves alone whatever else is stored on the Lease. */
static cJSON *
encode(const struct lease *lease, enum election_step step)
{
    cJSON *json = json_new_object();
    cJSON *metadata = json_add_object(json, "metadata");
    if (step == ELECTION_CREATE) {
        json_add_string(json, "apiVersion", "coordination.k8s.io/v1");
        json_add_string(json, "kind", leases.kind);
        json_add_string(metadata, "name", lease->name);
    } else {
        json_adopt_string(metadata, "resourceVersion",
                          xasprintf("%" PRIu64, lease->election.record.version));
    }
    json_add(json, "spec", encode_spec(lease, step));
    return json;
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct lease *lease = CONTAINER_OF(writer, struct lease, writer);
    enum election_step step = lease->election.step;
    bool creating = step == ELECTION_CREATE;
    request->verb = step == ELECTION_READ ? KUBE_GET : creating ? KUBE_POST : KUBE_MERGE_PATCH;
    kube_path(&leases, lease->namespace, creating ? NULL : lease->name, NULL, &request->path);
    request->body = step == ELECTION_READ ? NULL : encode(lease, step);
    /* A request that hangs must leave time for another before the renew deadline. */
    request->timeout = lease->election.renew_deadline / 2;
    return true;
}

static struct election_record
decode(const struct lease *lease, const cJSON *json)
{
    const char *holder = str_or(json_string(json, "spec.holderIdentity"), "");
    usec_t duration = json_int32(json, "spec.leaseDurationSeconds", 0) * USEC_SECOND;
    return (struct election_record){
        .holder = !*holder                                           ? HOLDER_NONE
                  : str_equal(holder, lease->identity.name)          ? HOLDER_SELF
                  : lease_identity_is_dead(&lease->identity, holder) ? HOLDER_DEAD
                                                                     : HOLDER_OTHER,
        .version = kube_version(json),
        .duration = duration > 0 ? duration : lease->duration,
        .transitions = json_int32(json, "spec.leaseTransitions", 0),
    };
}

static void
note_holder(struct lease *lease, const struct election_record *record, const char *holder)
{
    if (record->holder == HOLDER_DEAD) {
        LOG_INFO("the Lease's holder has exited; taking over", "holder", holder);
    } else if (record->holder == HOLDER_OTHER && !str_equal(holder, lease->holder)) {
        LOG_INFO("another process holds the Lease", "holder", holder);
    }
    free(lease->holder);
    lease->holder = holder ? xstrdup(holder) : NULL;
}

static void
take_reply(struct lease *lease, const struct kube_reply *reply, usec_t now)
{
    struct election *election = &lease->election;
    if (reply->outcome == KUBE_OK) {
        struct election_record record = decode(lease, reply->body);
        note_holder(lease, &record, json_string(reply->body, "spec.holderIdentity"));
        lease->failures = election->step == ELECTION_READ ? lease->failures : 0;
        election_succeeded(election, &record, now);
    } else if (reply->outcome == KUBE_NOT_FOUND) {
        election_not_found(election, now);
    } else if (reply->outcome == KUBE_CONFLICT) {
        election_conflicted(election, now);
    } else {
        if (lease->failures++ % FAILURES_PER_WARNING == 0) {
            LOG_WARN("cannot read or write the Lease", "namespace", lease->namespace, "name",
                     lease->name, "error", reply->message);
        }
        election_failed(election, now);
    }
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct lease *lease = CONTAINER_OF(writer, struct lease, writer);
    take_reply(lease, reply, clock_monotonic());
    bool leading = lease->election.state == ELECTION_LEADING && !lease->release_by;
    kube_client_fence(lease->client, leading ? lease->election.lead_until : 0);
    timer_start(kube_client_loop(lease->client), &lease->timer, 0);
}

/* Begins the next step if one is due, and sleeps until there is more to do, or until 'limit'. */
static void
advance(struct lease *lease, usec_t now, usec_t limit)
{
    if (election_begin(&lease->election, now) != ELECTION_WAIT) {
        kube_writer_queue(lease->client, &lease->writer, KUBE_LEASE);
    }
    usec_t wake = MIN(election_wake_time(&lease->election), limit);
    timer_start(kube_client_loop(lease->client), &lease->timer,
                wake == USEC_NEVER ? USEC_NEVER : wake - now);
}

/* If writes are still in flight at the time limit, the Lease is left to lapse. */
static void
continue_release(struct lease *lease, usec_t now)
{
    if (!kube_client_fenced_in_flight(lease->client)) {
        election_resign(&lease->election, now);
    }
    advance(lease, now, now + DRAIN_POLL_INTERVAL);
    enum election_state state = lease->election.state;
    if (state == ELECTION_RESIGNED || state == ELECTION_LOST || now >= lease->release_by) {
        lease->released = true;
        kube_writer_cancel(lease->client, &lease->writer);
        timer_cancel(kube_client_loop(lease->client), &lease->timer);
    }
}

static void
tell_owner(struct lease *lease)
{
    const struct election *election = &lease->election;
    if (election->state == ELECTION_LEADING && !lease->told_gained) {
        lease->told_gained = true;
        if (election->lead_until == USEC_NEVER) {
            LOG_WARN(
                "leading without a Lease, because its namespace does not exist; run only one replica",
                "namespace", lease->namespace);
        } else {
            LOG_INFO("gained the Lease", "namespace", lease->namespace, "name", lease->name,
                     "identity", lease->identity.name);
        }
        lease->ops->gained(lease->aux);
    } else if (election->state == ELECTION_LOST && !lease->told_lost) {
        lease->told_lost = true;
        bool taken = election->record.holder == HOLDER_OTHER;
        LOG_ERROR("lost the Lease", "cause",
                  taken ? "another process holds it" : "it could not be renewed in time");
        lease->ops->lost(lease->aux);
    }
}

static void
timer_fired(struct timer *timer)
{
    struct lease *lease = CONTAINER_OF(timer, struct lease, timer);
    if (lease->release_by) {
        continue_release(lease, clock_monotonic());
    } else {
        advance(lease, clock_monotonic(), USEC_NEVER);
        tell_owner(lease);
    }
}

struct lease *
lease_create(struct kube_client *client, const struct lease_options *options,
             const struct lease_ops *ops, void *aux)
{
    static const struct kube_writer_ops writer_ops = {compose, finish};
    struct lease *lease = xmalloc(sizeof *lease);
    *lease = (struct lease){
        .client = client,
        .ops = ops,
        .aux = aux,
        .namespace = xstrdup(options->namespace),
        .name = xstrdup(options->name),
        .duration = options->duration,
        .election = {.renew_deadline = options->renew_deadline,
                     .retry_period = options->retry_period},
        .writer = {.ops = &writer_ops, .any_replica = true},
        .timer.fire = timer_fired,
    };
    lease_identity_init(&lease->identity);
    kube_client_fence(client, 0);
    timer_start(kube_client_loop(client), &lease->timer, 0);
    return lease;
}

void
lease_destroy(struct lease *lease)
{
    if (lease) {
        kube_client_fence(lease->client, 0);
        kube_writer_cancel(lease->client, &lease->writer);
        timer_cancel(kube_client_loop(lease->client), &lease->timer);
        lease_identity_destroy(&lease->identity);
        free(lease->holder);
        free(lease->namespace);
        free(lease->name);
        free(lease);
    }
}

void
lease_release(struct lease *lease)
{
    if (!lease->release_by) {
        lease->release_by = clock_monotonic() + RELEASE_TIME_LIMIT;
        kube_client_fence(lease->client, 0);
        timer_start(kube_client_loop(lease->client), &lease->timer, 0);
    }
}

bool
lease_is_released(const struct lease *lease)
{
    return lease->released;
}
