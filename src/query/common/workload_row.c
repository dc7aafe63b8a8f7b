#include "workload_row.h"

#include "control/pods/pod_progress.h"
#include "control/provisioning/describe.h"
#include "control/reconcile/pending_reason.h"
#include "control/workload/time_limit.h"
#include "provisioning_fields.h"
#include "usher/model/policy.h"
#include "usher/sched/order.h"
#include "usher/sched/view.h"

enum record_state
record_state(const struct workload_record *record)
{
    if (record_admission(record)) {
        const struct sched_workload *scheduled = sched_workload(record->entry);
        if (scheduled->ending) {
            return RECORD_ENDING;
        }
        if (scheduled->evicted || !scheduled->admitted_at) {
            return scheduled->evicted ? RECORD_EVICTING : RECORD_RESERVED;
        }
        return pod_progress_is_running(record) ? RECORD_RUNNING : RECORD_STARTING;
    }
    const struct workload *workload = record->workload;
    if (record_condition(record, WORKLOAD_FINISHED) || record->workload_gone ||
        (workload && workload->meta.deleting) ||
        ((record->owner->job || !workload) && !record_job_is_live(record))) {
        return RECORD_FINISHED;
    }
    bool inactive = workload ? !workload->active : record->owner->job && record->owner->job->hold;
    return inactive || record_group(record)->scaled_to_zero ? RECORD_INACTIVE : RECORD_PENDING;
}

bool
record_was_deleted(const struct workload_record *record)
{
    const struct job *job = record->owner->job;
    const struct condition *finished = record_condition(record, WORKLOAD_FINISHED);
    return record_state(record) == RECORD_FINISHED && (!job || job->outcome == JOB_UNFINISHED) &&
           (!finished || str_equal(finished->reason, "OwnerNotFound"));
}

usec_t
record_started_at(const struct workload_record *record)
{
    const struct sched_workload *scheduled = sched_workload(record->entry);
    return scheduled->admitted_at ? scheduled->admitted_at : scheduled->reserved_at;
}

usec_t
record_queued_at(const struct workload_record *record)
{
    const struct workload *workload = record->workload;
    if (record->entry) {
        return sched_workload(record->entry)->queued_at;
    }
    if (workload) {
        return workload->queued_at ? workload->queued_at : workload->meta.created;
    }
    return record->owner->job->meta.created;
}

const struct demand *
record_queued_demand(const struct workload_record *record)
{
    return record->entry ? rc_ref(sched_workload(record->entry)->demand)
                         : record_demand(record, &(reclaimable_span){0});
}

void
rows_add_pending(struct control *control, atom_t cluster_queue, row_vec *rows)
{
    struct sched_queue_status status = {0};
    sched_cluster_queue_status(control->sched, cluster_queue, &status);
    void **owners = xcalloc(status.n_pending + 1, sizeof *owners);
    size_t n = sched_pending(control->sched, cluster_queue, owners, status.n_pending);

    size_t *counts = xcalloc(n + 1, sizeof *counts);
    struct table by_local_queue = {0}; /* Points into 'counts'. */
    for (size_t i = 0; i < n; i++) {
        const struct workload_record *record = owners[i];
        atom_t local_queue = sched_workload(record->entry)->local_queue;
        size_t *count = table_find(&by_local_queue, record->namespace, local_queue);
        if (!count) {
            count = &counts[i];
            table_put(&by_local_queue, record->namespace, local_queue, count);
        }
        VEC_PUSH(rows, (struct workload_row){record, cluster_queue, 0, true, i, (*count)++, 0});
    }
    table_destroy(&by_local_queue);
    free(counts);
    free(owners);
    sched_queue_status_destroy(&status);
}

cJSON *
row_add_scoped(const struct view *view, cJSON *parent, const char *key, const cJSON *reference)
{
    if (view_may_show(view, atom_find(json_string(reference, "namespace")))) {
        return json_add(parent, key, json_copy(reference));
    }
    cJSON *json = json_add_object(parent, key);
    json_copy_member(json, "clusterQueue", reference);
    return json;
}

cJSON *
row_add_reference(const struct view *view, cJSON *parent, const char *key,
                  const struct workload_record *record)
{
    cJSON *reference = record_reference(record);
    cJSON *json = row_add_scoped(view, parent, key, reference);
    json_free(reference);
    return json;
}

static void
add_requests(cJSON *json, const struct workload_record *record)
{
    const struct demand *demand = record_queued_demand(record);
    struct request_totals totals = request_totals(demand, record_admission(record));
    view_add_amounts(json, "requests", &(amount_span){totals.amounts.items, totals.amounts.n});
    json_add_int(json, "pods", totals.n_pods);
    VEC_DESTROY(&totals.amounts);
    rc_unref(demand);
}

void
row_add_flavors(cJSON *json, const struct assignment *assignments, size_t n)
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

static void
add_priority(const struct view *view, cJSON *json, const struct workload_record *record)
{
    if (!record->entry) {
        struct priority own;
        json_add_int(json, "priority", record_priority(record, &own) ? own.value : 0);
        return;
    }
    struct sched_priority priority = sched_priority(view->control->sched, record->entry, view->now);
    json_add_int(json, "priority", priority.aged);
    if (priority.capped_by || priority.aged_by) {
        cJSON *change = json_add_object(json, "priorityChange");
        json_add_int(change, "requested", sched_workload(record->entry)->priority);
        json_add_int(change, "capped", priority.capped);
        json_add_string(change, "cappedBy", priority.capped_by);
        json_add_string(change, "agedBy", priority.aged_by);
    }
}

void
row_add_estimate(const struct view *view, cJSON *parent, const char *key,
                 const struct estimate *estimate)
{
    static const char *const names[] = {
        [ESTIMATE_UNKNOWN] = "Unknown", [ESTIMATE_KNOWN] = "Known", [ESTIMATE_NEVER] = "Never"};
    cJSON *json = json_add_object(parent, key);
    json_add_string(json, "state", names[estimate->state]);
    if (estimate->state == ESTIMATE_KNOWN) {
        json_add_time(json, "start", estimate->start);
        json_add_time(json, "earliest", estimate->earliest);
        json_add_time(json, "latest", estimate->latest);
        if (estimate->rough) {
            json_add_bool(json, "rough", true);
        }
    } else if (estimate->earliest) {
        json_add_time(json, "notBefore", estimate->earliest);
    }
    if (estimate->quota_at) {
        json_add_time(json, "quotaAt", estimate->quota_at);
    }
    view_add_message(view, json, "message", estimate->message);
}

static void
add_time_limit(cJSON *json, const struct workload_record *record)
{
    usec_t limit = record_state(record) == RECORD_FINISHED ? 0 : time_limit_left(record);
    usec_t admitted_at = record_admission(record) ? sched_workload(record->entry)->admitted_at : 0;
    if (limit) {
        json_add_int(json, "timeLimitSeconds", limit / USEC_SECOND);
    }
    if (limit && admitted_at) {
        json_add_time(json, "deadline", admitted_at + limit);
    }
}

static void
add_sweep(cJSON *json, const struct job_rules *rules)
{
    json_add_string(json, "sweep", rules ? rules->sweep : NULL);
    if (rules && rules->sweep_limit) {
        json_add_int(json, "sweepLimit", rules->sweep_limit);
    }
}

const char *
record_state_name(enum record_state state)
{
    static const char *const names[] = {
        [RECORD_PENDING] = "Pending",   [RECORD_INACTIVE] = "Inactive",
        [RECORD_RESERVED] = "Reserved", [RECORD_RUNNING] = "Running",
        [RECORD_EVICTING] = "Evicting", [RECORD_ENDING] = "Ending",
        [RECORD_FINISHED] = "Finished", [RECORD_STARTING] = "Starting",
    };
    return names[state];
}

static bool
awaits_nodes(const struct workload_record *record)
{
    return record_state(record) == RECORD_RESERVED &&
           provisioning_is_awaited(record, record_admission(record), false);
}

cJSON *
row_add(const struct view *view, cJSON *parent, const char *key, const struct workload_row *row)
{
    const struct workload_record *record = row->record;
    const struct admission *admission = record_admission(record);
    cJSON *json = json_add(parent, key, record_reference(record));
    json_add_string(json, "user", record_user(record));
    add_priority(view, json, record);
    json_add_time(json, "queuedAt", record_queued_at(record));
    add_requests(json, record);
    add_sweep(json, record_rules(record));
    json_add_string(json, "state",
                    record_was_deleted(record) ? "Deleted"
                                               : record_state_name(record_state(record)));
    if (row->has_position) {
        json_add_int(json, "position", (int64_t) row->position);
        json_add_int(json, "localPosition", (int64_t) row->local_position);
    }
    if (row->n_folded) {
        json_add_int(json, "folded", (int64_t) row->n_folded + 1);
    }
    if (admission) {
        json_add_time(json, "startedAt", record_started_at(record));
        row_add_flavors(json, admission->assignments.items, admission->assignments.n);
        if (awaits_nodes(record)) {
            provisioning_add_estimate(json, record);
        }
    } else if (record_state(record) != RECORD_FINISHED) {
        struct estimate estimate = estimates_get(view->control->estimates, record);
        row_add_estimate(view, json, "estimate", &estimate);
    }
    usec_t end = record->entry ? estimates_end(view->control->estimates, record, view->now) : 0;
    if (end) {
        json_add_time(json, "expectedEnd", end);
    }
    add_time_limit(json, record);
    return json;
}

/* The kind of the policy that is a clause's first name, or N_POLICY_KINDS. */
static enum policy_kind
kind_named_by(enum wait_cause cause)
{
    if (cause == WAIT_USER_RUNNING || cause == WAIT_USER_RESOURCE || cause == WAIT_USER_TOO_LARGE) {
        return POLICY_QUEUE_POLICY;
    }
    if (cause == WAIT_RESERVATION_AHEAD || cause == WAIT_RESERVATION_BEGUN ||
        cause == WAIT_RESERVATION_AWAITED) {
        return POLICY_RESERVATION;
    }
    return cause == WAIT_BUDGET ? POLICY_BUDGET : N_POLICY_KINDS;
}

/* Adds "policies", if 'reason' names any. */
static void
add_policies(cJSON *json, const struct wait_reason *reason)
{
    struct table named = {0};
    VEC_FOR_EACH (clause, reason) {
        enum policy_kind kind = kind_named_by(clause->cause);
        if (kind != N_POLICY_KINDS &&
            !table_put(&named, table_number(kind), clause->names[0], clause)) {
            cJSON *policies = json_edit(json, "policies");
            cJSON *policy =
                json_add_object(policies ? policies : json_add_array(json, "policies"), NULL);
            json_add_string(policy, "kind", policy_kind_names[kind]);
            json_add_string(policy, "name", clause->names[0]);
        }
    }
    table_destroy(&named);
}

static const char *
explain_entry(const struct view *view, const struct sched_entry *entry, cJSON *json,
              struct buf *message)
{
    struct wait_reason reason = {0};
    sched_wait_reason(view->control->sched, entry, view->now, &reason);
    const char *condition_reason = wait_reason_print(&reason, message);
    add_policies(json, &reason);
    wait_reason_destroy(&reason);
    return condition_reason;
}

/* Why the workload waits, worked out now rather than read from its conditions.  NULL if the
 * controller and the scheduler know of no reason. */
static const char *
find_live_reason(const struct view *view, const struct workload_record *record, cJSON *json,
                 struct buf *message)
{
    const char *reason = pending_reason_obstacle(record, message);
    if (reason) {
        return reason;
    }
    if (record->entry) {
        return explain_entry(view, record->entry, json, message);
    }
    struct priority priority;
    if (!record->workload && !record_priority(record, &priority)) {
        buf_printf(message, "%s %s doesn't exist",
                   priority.source == PRIORITY_POD_CLASS ? "PriorityClass"
                                                         : "WorkloadPriorityClass",
                   priority.class_name);
        return "Inadmissible";
    }
    return NULL;
}

static const struct condition *
find_stored_reason(const struct workload_record *record, enum record_state state)
{
    static const char *const types[] = {
        [RECORD_PENDING] = WORKLOAD_QUOTA_RESERVED, [RECORD_INACTIVE] = WORKLOAD_QUOTA_RESERVED,
        [RECORD_RESERVED] = WORKLOAD_STATE,         [RECORD_ENDING] = WORKLOAD_STATE,
        [RECORD_FINISHED] = WORKLOAD_FINISHED,
    };
    if (state == RECORD_EVICTING) {
        return record_condition(record, WORKLOAD_EVICTED); /* A False one is of an earlier run. */
    }
    return record->workload ? condition_find(&record->workload->conditions, types[state]) : NULL;
}

/* This message is of the workload's own pods.  It is not searched for other teams' names, which an
 * image like "library/busybox" would be taken for. */
static void
add_pod_progress(cJSON *json, const struct workload_record *record)
{
    struct buf message = {0};
    json_add_string(json, "reason", pod_progress_describe(record, &message));
    json_add_string(json, "message", message.data);
    buf_destroy(&message);
}

void
row_add_reason(const struct view *view, cJSON *json, const struct workload_record *record)
{
    enum record_state state = record_state(record);
    if (state == RECORD_STARTING || state == RECORD_RUNNING) {
        add_pod_progress(json, record);
        return;
    }
    if (awaits_nodes(record)) {
        provisioning_add_reason(view, json, record);
        return;
    }
    struct buf message = {0};
    const char *reason =
        state == RECORD_PENDING ? find_live_reason(view, record, json, &message) : NULL;
    const struct condition *stored = reason ? NULL : find_stored_reason(record, state);
    if (reason || stored) {
        json_add_string(json, "reason", reason ? reason : stored->reason);
        view_add_message(view, json, "message", reason ? buf_string(&message) : stored->message);
    }
    buf_destroy(&message);
}
