#include "item.h"

#include "control/defaults.h"
#include "control/estimates.h"
#include "control/facts.h"
#include "control/pods/pods.h"

const struct admission *
item_admission(const struct unit *unit)
{
    return unit->entry ? sched_workload(unit->entry)->admission : NULL;
}

enum item_state
item_state(const struct unit *unit)
{
    if (item_admission(unit)) {
        const struct sched_workload *facts = sched_workload(unit->entry);
        if (facts->ending) {
            return ITEM_ENDING;
        }
        return facts->evicted ? ITEM_EVICTING : facts->admitted_at ? ITEM_RUNNING : ITEM_RESERVED;
    }
    const struct workload *workload = unit->workload;
    if (unit_is(unit, WORKLOAD_FINISHED) || unit->workload_gone ||
        (workload && workload->meta.deleting) ||
        ((unit->job || !workload) && !unit_job_is_live(unit))) {
        return ITEM_FINISHED;
    }
    bool inactive = workload ? !workload->active : unit->job && unit->job->hold;
    return inactive || pods_are_scaled_to_zero(unit) ? ITEM_INACTIVE : ITEM_PENDING;
}

usec_t
item_started_at(const struct unit *unit)
{
    const struct sched_workload *facts = sched_workload(unit->entry);
    return facts->admitted_at ? facts->admitted_at : facts->reserved_at;
}

usec_t
item_queued_at(const struct unit *unit)
{
    const struct workload *workload = unit->workload;
    if (unit->entry) {
        return sched_workload(unit->entry)->queued_at;
    }
    if (workload) {
        return workload->queued_at ? workload->queued_at : workload->meta.created;
    }
    return unit->job->meta.created;
}

const struct pod_sets *
item_pod_sets(const struct unit *unit)
{
    return unit->workload ? unit->workload->pod_sets : unit->job->pod_sets;
}

const struct demand *
item_demand(const struct unit *unit)
{
    return unit->entry ? rc_ref(sched_workload(unit->entry)->demand)
                       : defaults_demand(unit, &(reclaimable_span){0});
}

void
items_in_line(struct control *control, atom_t cluster_queue, item_vec *items)
{
    struct sched_queue_status status = {0};
    sched_cluster_queue_status(control->sched, cluster_queue, &status);
    void **owners = xcalloc(status.n_pending + 1, sizeof *owners);
    size_t n = sched_pending(control->sched, cluster_queue, owners, status.n_pending);

    struct table counts = {0}; /* By LocalQueue. */
    for (size_t i = 0; i < n; i++) {
        const struct unit *unit = owners[i];
        atom_t local_queue = sched_workload(unit->entry)->local_queue;
        size_t *count = table_find(&counts, unit->namespace, local_queue);
        if (!count) {
            count = xcalloc(1, sizeof *count);
            table_put(&counts, unit->namespace, local_queue, count);
        }
        VEC_PUSH(items, (struct item){unit, true, i, (*count)++});
    }
    TABLE_FOR_EACH (size_t, count, &counts) {
        free(count);
    }
    table_destroy(&counts);
    free(owners);
    sched_queue_status_destroy(&status);
}

/* A client cannot know the kinds of the configuration, so it is told their resources. */
cJSON *
item_set_job(cJSON *json, const struct job *job)
{
    const struct job_kind *kind = job->kind;
    char *version = xasprintf("%s%s%s", kind->group, *kind->group ? "/" : "", kind->version);
    cJSON *reference = json_set(json, "job", json_new_object());
    json_add_string(reference, "apiVersion", version);
    json_add_string(reference, "kind", kind->kind);
    json_add_string(reference, "name", job->meta.name);
    if (!job_is_of_pods(job) && (kind->definition || !job_kind_find(version, kind->kind))) {
        json_add_string(reference, "resource", kind->plural);
    }
    free(version);
    return reference;
}

static void
add_job(cJSON *json, const struct unit *unit)
{
    if (unit->job && unit->job->kind != &pod_group_kind) {
        item_set_job(json, unit->job);
    } else if (unit->job) {
        const struct job *parent = pods_parent(unit);
        cJSON *job = item_set_job(json, parent ? parent : unit->job);
        if (pods_speak_for_themselves(unit) && pods_leader(unit)) {
            json_add_string(job, "pod", pods_leader(unit)->job.meta.name);
        }
    } else if (unit->workload && unit->workload->owner.name) {
        const struct owner_ref *owner = &unit->workload->owner;
        cJSON *job = json_add_object(json, "job");
        json_add_string(job, "apiVersion", owner->api_version);
        json_add_string(job, "kind", owner->kind);
        json_add_string(job, "name", owner->name);
    }
}

/* With partial admission, fewer pods run than were asked for. */
static int32_t
count_pods(const struct pod_demand *pods, const struct admission *admission)
{
    const struct assignment *assignment = admission ? admission_find(admission, pods->name) : NULL;
    return assignment && assignment->count >= 0 ? MIN(assignment->count, pods->count) : pods->count;
}

static void
add_requests(cJSON *json, const struct unit *unit)
{
    const struct demand *demand = item_demand(unit);
    const struct admission *admission = item_admission(unit);
    cJSON *requests = json_add_object(json, "requests");
    int64_t n_pods = 0;
    VEC_FOR_EACH (pods, demand) {
        n_pods += count_pods(pods, admission);
        VEC_FOR_EACH (amount, &pods->quota) {
            if (json_member(requests, amount->resource)) {
                continue;
            }
            int64_t total = 0;
            VEC_FOR_EACH (each, demand) {
                int64_t per_pod = amounts_get(&each->quota, amount->resource);
                total = amount_add(total, amount_multiply(per_pod, count_pods(each, admission)));
            }
            view_add_amount(requests, amount->resource, amount->resource, total);
        }
    }
    json_add_int(json, "pods", n_pods);
    rc_unref(demand);
}

void
item_add_flavors(cJSON *json, const struct assignment *assignments, size_t n)
{
    cJSON *flavors = json_add_object(json, "flavors");
    for (size_t i = 0; i < n; i++) {
        VEC_FOR_EACH (grant, &assignments[i].grants) {
            if (!json_member(flavors, grant->resource)) {
                json_add_string(flavors, grant->resource, grant->flavor);
            }
        }
    }
}

static int32_t
priority_of(const struct unit *unit)
{
    if (unit->entry) {
        return sched_workload(unit->entry)->priority;
    }
    struct priority priority;
    return defaults_priority(unit, &priority) ? priority.value : 0;
}

static void
add_estimate(cJSON *parent, const struct unit *unit)
{
    static const char *const names[] = {
        [ESTIMATE_UNKNOWN] = "Unknown", [ESTIMATE_KNOWN] = "Known", [ESTIMATE_NEVER] = "Never"};
    struct estimate estimate = estimates_get(unit);
    cJSON *json = json_add_object(parent, "estimate");
    json_add_string(json, "state", names[estimate.state]);
    if (estimate.state == ESTIMATE_KNOWN) {
        json_add_time(json, "start", estimate.start);
        json_add_time(json, "earliest", estimate.earliest);
        json_add_time(json, "latest", estimate.latest);
    } else {
        json_add_string(json, "message", estimate.message);
    }
}

cJSON *
item_add(const struct view *view, cJSON *parent, const char *key, const struct item *item)
{
    static const char *const state_names[] = {
        [ITEM_PENDING] = "Pending",   [ITEM_INACTIVE] = "Inactive", [ITEM_RESERVED] = "Reserved",
        [ITEM_RUNNING] = "Running",   [ITEM_EVICTING] = "Evicting", [ITEM_ENDING] = "Ending",
        [ITEM_FINISHED] = "Finished",
    };
    const struct unit *unit = item->unit;
    const struct admission *admission = item_admission(unit);
    cJSON *json = json_add_object(parent, key);
    json_add_string(json, "namespace", unit->namespace);
    json_add_string(json, "name", unit->name ? unit->name : unit->job->meta.name);
    add_job(json, unit);
    json_add_string(json, "localQueue", unit_queue_name(unit));
    json_add_string(json, "clusterQueue",
                    admission ? admission->cluster_queue : unit_cluster_queue_name(unit));
    json_add_int(json, "priority", priority_of(unit));
    json_add_time(json, "queuedAt", item_queued_at(unit));
    add_requests(json, unit);
    json_add_string(json, "state", state_names[item_state(unit)]);
    if (item->in_line) {
        json_add_int(json, "position", (int64_t) item->position);
        json_add_int(json, "localPosition", (int64_t) item->local_position);
    }
    if (admission) {
        json_add_time(json, "startedAt", item_started_at(unit));
        item_add_flavors(json, admission->assignments.items, admission->assignments.n);
    } else if (item_state(unit) != ITEM_FINISHED) {
        add_estimate(json, unit);
    }
    usec_t end = unit->entry ? estimates_end(unit, view->now) : 0;
    if (end) {
        json_add_time(json, "expectedEnd", end);
    }
    return json;
}

/* What the controller and the scheduler would say now.  NULL if they have nothing to say. */
static const char *
find_live_reason(const struct view *view, const struct unit *unit, struct buf *message)
{
    const char *reason = facts_obstacle(unit, message);
    struct priority priority;
    if (reason) {
        return reason;
    }
    if (unit->entry) {
        return sched_explain(view->control->sched, unit->entry, view->now, message);
    }
    if (!unit->workload && !defaults_priority(unit, &priority)) {
        buf_printf(message, "%s %s doesn't exist",
                   priority.source == PRIORITY_POD_CLASS ? "PriorityClass"
                                                         : "WorkloadPriorityClass",
                   priority.class_name);
        return "Inadmissible";
    }
    return NULL;
}

static const struct condition *
find_stored_reason(const struct unit *unit, enum item_state state)
{
    static const char *const types[] = {
        [ITEM_PENDING] = WORKLOAD_QUOTA_RESERVED, [ITEM_INACTIVE] = WORKLOAD_QUOTA_RESERVED,
        [ITEM_RESERVED] = WORKLOAD_STATE,         [ITEM_EVICTING] = WORKLOAD_EVICTED,
        [ITEM_ENDING] = WORKLOAD_STATE,           [ITEM_FINISHED] = WORKLOAD_FINISHED,
    };
    return unit->workload && types[state]
               ? condition_find(&unit->workload->conditions, types[state])
               : NULL;
}

void
item_add_reason(const struct view *view, cJSON *json, const struct unit *unit)
{
    enum item_state state = item_state(unit);
    struct buf message = {0};
    const char *reason = state == ITEM_PENDING ? find_live_reason(view, unit, &message) : NULL;
    const struct condition *stored = reason ? NULL : find_stored_reason(unit, state);
    if (reason || stored) {
        json_add_string(json, "reason", reason ? reason : stored->reason);
        view_add_message(view, json, "message", reason ? buf_string(&message) : stored->message);
    }
    buf_destroy(&message);
}
