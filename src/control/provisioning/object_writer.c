#include "object_writer.h"

#include "availability.h"
#include "control/api/patch.h"
#include "object_plan.h"
#include "request_source.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

/* A write can race with a watch event, or repeat one whose reply was lost.  So a conflict, or an
 * object that is gone, is reported only after this many failures in a row. */
#define RACE_FAILURES 3

/* How often to look whether the watch has reported a deletion. */
#define DELETION_POLL (50 * USEC_MS)

static const struct workload *
stored_workload(const struct owned_objects *owned)
{
    return store_get(owned->provisioning->records->cache->workloads, owned->namespace, owned->name);
}

static void
run_after(struct owned_objects *owned, usec_t delay)
{
    timer_start(owned->provisioning->records->runtime->loop, &owned->timer, delay);
}

static void
emit(const struct owned_objects *owned, enum event_level level, const char *reason,
     const char *note)
{
    const struct records *records = owned->provisioning->records;
    const struct workload *workload = stored_workload(owned);
    if (workload) {
        struct event_subject subject = {&records->cache->workloads->type->resource,
                                        owned->namespace, owned->name, workload->meta.uid};
        event_emit(records->runtime->events, &subject, level, reason, "%s", note);
    }
}

/* The check's state depends on the source and on the error. */
static void
enqueue_record(const struct owned_objects *owned)
{
    struct workload_record *record =
        records_find(owned->provisioning->records, owned->namespace, owned->name);
    if (record) {
        record_enqueue(record);
    }
}

static void
report_failure(struct owned_objects *owned, const struct object_write *write, const char *cause)
{
    static const char *const doing[] = {[KUBE_GET] = "reading",
                                        [KUBE_POST] = "creating",
                                        [KUBE_DELETE] = "deleting",
                                        [KUBE_MERGE_PATCH] = "updating"};
    char *error = xasprintf("Error %s %s \"%s\": %s", doing[write->verb],
                            write->store->type->resource.kind, write->name, cause);
    if (!str_equal(error, owned->error)) {
        LOG_WARN("provisioning failed", "namespace", owned->namespace, "workload", owned->name,
                 "error", error);
    }
    if (write->verb == KUBE_POST) {
        emit(owned, EVENT_WARNING, "FailedCreate", error);
    }
    /* A provider needs no change of owner, so its message is not hidden for that. */
    if (write->verb != KUBE_MERGE_PATCH) {
        atom_set(&owned->error, error);
        atom_set(&owned->error_check, write->check);
        enqueue_record(owned);
    }
    free(error);
}

static void
clear_failure(struct owned_objects *owned)
{
    retry_reset(&owned->retry);
    if (owned->error) {
        atom_set(&owned->error, NULL);
        enqueue_record(owned);
    }
}

/* Returns the write that can be sent now, or NULL. */
static const struct object_write *
next_write(struct owned_objects *owned)
{
    if (!cache_may_write(owned->provisioning->records->cache) ||
        !provisioning_is_available(owned->provisioning)) {
        return NULL;
    }
    const struct object_write *write = object_plan(owned, stored_workload(owned));
    usec_t wait = retry_wait(&owned->retry, clock_monotonic());
    if (!write) {
        clear_failure(owned);
    } else if (wait) {
        run_after(owned, wait);
    } else if (write->verb == KUBE_DELETE && write->object->uid == owned->deleted_uid) {
        run_after(owned, DELETION_POLL);
    } else if (write->obstacle) {
        report_failure(owned, write, write->obstacle);
        run_after(owned, kube_retry_later(&owned->retry, NULL));
    } else {
        return write;
    }
    rc_unref(write);
    return NULL;
}

static bool
compose(struct kube_writer *writer, struct kube_request *request)
{
    struct owned_objects *owned = CONTAINER_OF(writer, struct owned_objects, writer);
    const struct object_write *write = owned->sent = next_write(owned);
    if (!write) {
        return false;
    }
    const struct kube_resource *resource = &write->store->type->resource;
    if (write->verb == KUBE_DELETE) {
        request_delete(resource, write->object, request);
    } else if (write->verb == KUBE_MERGE_PATCH) {
        patch_send(json_parse_string(write->body), resource, write->object, NULL, request);
    } else {
        request->verb = write->verb;
        request->body = json_parse_string(write->body);
        kube_path(resource, owned->namespace, write->object ? write->name : NULL, NULL,
                  &request->path);
    }
    return true;
}

/* Returns false if the cache has another Workload than the reply. */
static bool
take_source(struct owned_objects *owned, const cJSON *object)
{
    const struct workload *workload = stored_workload(owned);
    const struct request_source *source = request_source_decode(object);
    bool current = workload && workload->pod_sets == source->pod_sets &&
                   str_equal(workload->meta.uid, json_string(object, "metadata.uid"));
    if (current) {
        RC_SET(owned->source, source);
        enqueue_record(owned);
    }
    rc_unref(source);
    return current;
}

/* Returns whether the write achieved what it was for. */
static bool
take_reply(struct owned_objects *owned, const struct object_write *write,
           const struct kube_reply *reply)
{
    if (write->verb == KUBE_DELETE) {
        /* A conflict proves nothing, so the deletion is planned again from the cache. */
        bool gone = reply->outcome == KUBE_OK ||
                    (reply->outcome == KUBE_NOT_FOUND && json_string(reply->body, "details.name"));
        atom_set(&owned->deleted_uid, gone ? write->object->uid : NULL);
        return gone;
    }
    if (reply->outcome != KUBE_OK) {
        return false;
    }
    informer_offer(write->store->informer, reply->body);
    if (write->verb == KUBE_POST && write->store == owned->provisioning->requests) {
        char *note = xasprintf("Created ProvisioningRequest: \"%s\"", write->name);
        emit(owned, EVENT_NOTABLE, "ProvisioningRequestCreated", note);
        free(note);
    }
    return write->verb != KUBE_GET || take_source(owned, reply->body);
}

static void
finish(struct kube_writer *writer, const struct kube_reply *reply)
{
    struct owned_objects *owned = CONTAINER_OF(writer, struct owned_objects, writer);
    const struct object_write *write = owned->sent;
    if (take_reply(owned, write, reply)) {
        clear_failure(owned);
    } else {
        kube_retry_later(&owned->retry, reply);
        bool may_be_race = reply->outcome == KUBE_CONFLICT || reply->outcome == KUBE_NOT_FOUND;
        if (reply->outcome != KUBE_OK && (!may_be_race || owned->retry.failures >= RACE_FAILURES)) {
            report_failure(owned, write, reply->message);
        }
    }
    RC_SET(owned->sent, NULL);
    run_after(owned, 0);
}

void
object_writer_run(struct owned_objects *owned)
{
    static const struct kube_writer_ops ops = {compose, finish};
    const struct object_write *write = owned->sent ? NULL : next_write(owned);
    if (write) {
        owned->writer.ops = &ops;
        kube_writer_queue(owned->provisioning->records->runtime->client, &owned->writer,
                          write->verb == KUBE_MERGE_PATCH ? KUBE_CREATE : KUBE_URGENT);
        rc_unref(write);
    }
}

void
object_writer_destroy(struct owned_objects *owned)
{
    kube_writer_cancel(owned->provisioning->records->runtime->client, &owned->writer);
    rc_unref(owned->sent);
    atom_unref(owned->deleted_uid);
}
