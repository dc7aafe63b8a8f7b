#include "job_target.h"

#include "row_object.h"
#include "usher/base/clock.h"
#include "usher/jobs/queued_pod.h"

#define POLL_INTERVAL (200 * USEC_MS)

bool
job_target_read_workload(struct job_target *target)
{
    cJSON *json = remote_call(target->remote, KUBE_GET, target->workload_path.data, NULL);
    rc_unref(target->workload);
    target->workload = json ? workload_decode(json) : NULL;
    json_free(json);
    return target->workload || target->remote->status == 404;
}

static void
add_path(const struct row_object *object, struct buf *path)
{
    kube_path(&object->resource, object->namespace, object->name, NULL, path);
}

void
job_target_init(struct job_target *target, struct remote *remote, const cJSON *row)
{
    *target = (struct job_target){.remote = remote};
    struct row_object object;
    row_object_init_workload(&object, row);
    add_path(&object, &target->workload_path);

    const char *pod = json_string(row, "job.pod"); /* A group is edited through one of its pods. */
    if (pod) {
        row_object_init_pod(&object, row, pod);
    } else {
        row_object_init(&object, row);
    }
    target->is_plain_pod = !pod && str_equal(object.resource.kind, pod_kind.kind);
    if (!str_equal(object.resource.group, KUEUE_GROUP)) {
        add_path(&object, &target->job_path);
    }
    target->name = row_object_name(&object);
}

void
job_target_destroy(struct job_target *target)
{
    rc_unref(target->workload);
    buf_destroy(&target->workload_path);
    buf_destroy(&target->job_path);
    free(target->name);
}

bool
job_target_patch(struct job_target *target, const struct buf *path, const char *map,
                 const char *key, cJSON *value)
{
    cJSON *body = json_new_object();
    json_add(json_ensure(body, map), key, value);
    cJSON *reply = remote_call(target->remote, KUBE_MERGE_PATCH, path->data, body);
    json_free(reply);
    json_free(body);
    return !target->remote->error;
}

int
job_target_read_timeout(const struct remote *remote, const char *text, usec_t *timeout)
{
    return usec_parse_duration(text, timeout) && *timeout >= 0 && *timeout <= USEC_NEVER / 2
               ? EXIT_SUCCESS
               : command_misused(remote->command, "--timeout is a duration like 90s, not", text,
                                 NULL);
}

bool
job_target_pause(struct job_target *target, const char *otherwise)
{
    if (clock_monotonic() >= target->deadline) {
        remote_set_error(target->remote, "timed out: %s %s", target->name, otherwise);
        return false;
    }
    remote_sleep(target->remote, POLL_INTERVAL);
    return true;
}

bool
job_target_await(struct job_target *target, bool (*is_done)(const struct job_target *),
                 const char *otherwise)
{
    while (job_target_read_workload(target)) {
        if (!target->workload || is_done(target)) {
            return true;
        }
        if (!job_target_pause(target, otherwise)) {
            break;
        }
    }
    return false;
}
