#include "queue_status.h"

#include "control/api/status_diff.h"
#include "usher/base/clock.h"

#define MAX_LISTED_FLAVORS 64 /* The CRDs' limit. */
#define CONDITION_QUOTA_FROM_NODES "QuotaFromNodes"

static cJSON *
encode_usage(const struct sched_queue_status *status, bool admitted, bool with_borrowed)
{
    cJSON *flavors = status->usage.n ? json_new_array() : NULL;
    cJSON *resources = NULL;
    size_t n_flavors = 0;
    VEC_FOR_EACH (usage, &status->usage) {
        if (!resources || usage[-1].flavor != usage->flavor) {
            if (n_flavors++ == MAX_LISTED_FLAVORS) {
                break;
            }
            cJSON *flavor = json_add_object(flavors, NULL);
            json_add_string(flavor, "name", usage->flavor);
            resources = json_add_array(flavor, "resources");
        }
        int64_t total = admitted ? usage->admitted : usage->reserved;
        cJSON *json = json_add_object(resources, NULL);
        json_add_string(json, "name", usage->resource);
        json_add_string(json, "total", amount_format(usage->resource, total).text);
        if (with_borrowed) {
            json_add_string(json, "borrowed",
                            amount_format(usage->resource, MAX(total - usage->nominal, 0)).text);
        }
    }
    return flavors;
}

/* The status has no field for quota, so the amounts that differ from the spec's are a condition. */
static void
set_quota_in_force(struct conditions *conditions, const struct sched_queue_status *status)
{
    struct buf amounts = {0};
    VEC_FOR_EACH (usage, &status->usage) {
        if (usage->follows_nodes) {
            buf_separate(&amounts, ", ");
            buf_printf(&amounts, "%s %s in flavor %s",
                       amount_format(usage->resource, usage->nominal).text, usage->resource,
                       usage->flavor);
        }
    }
    if (amounts.length) {
        conditions_set(conditions, CONDITION_QUOTA_FROM_NODES, true, "ShareOfNodes",
                       "The nominal quota in force is %s", amounts.data);
    } else {
        conditions_remove(conditions, CONDITION_QUOTA_FROM_NODES);
    }
    buf_destroy(&amounts);
}

static void
want_queue(struct status_diff *diff, const struct meta *object,
           const struct sched_queue_status *status)
{
    bool is_cluster_queue = !object->namespace;
    conditions_set(&diff->conditions, "Active", !status->inactive_reason,
                   str_or(status->inactive_reason, "Ready"), "%s", buf_string(&status->message));
    if (is_cluster_queue) {
        set_quota_in_force(&diff->conditions, status);
    }
    status_diff_want_conditions(diff);
    status_diff_want_count(diff, "pendingWorkloads", status->n_pending);
    status_diff_want_count(diff, "reservingWorkloads", status->n_reserving);
    status_diff_want_count(diff, "admittedWorkloads", status->n_admitted);
    status_diff_want(diff, "flavorsReservation", encode_usage(status, false, is_cluster_queue));
    status_diff_want(diff, "flavorsUsage", encode_usage(status, true, is_cluster_queue));
}

/* A merge patch keeps a map's keys unless it names them, so resources that faded out stay at 0. */
static cJSON *
encode_consumed(const struct status_diff *diff, const struct sched_queue_status *status)
{
    cJSON *json = json_new_object();
    cJSON *consumed = json_add_object(json, "consumedResources");
    VEC_FOR_EACH (entry, &status->consumed) {
        json_add_string(consumed, entry->resource, quantity_format(entry->value).text);
    }
    JSON_FOR_EACH (
        old, json_get(diff->stored, "fairSharing.admissionFairSharingStatus.consumedResources")) {
        if (old->string && !json_member(consumed, old->string)) {
            json_add_string(consumed, old->string, "0");
        }
    }
    json_add_time(json, "lastUpdate", status->consumed_at);
    return json;
}

static void
want_share(struct status_diff *diff, const struct sched_queue_status *status)
{
    cJSON *json = NULL;
    if (status->has_share || status->consumed_at) {
        json = json_new_object();
        json_add_int(json, "weightedShare", status->weighted_share);
    }
    if (status->consumed_at) {
        json_add(json, "admissionFairSharingStatus", encode_consumed(diff, status));
    }
    status_diff_want(diff, "fairSharing", json);
}

cJSON *
queue_status_plan(struct sched *sched, enum queue_kind kind, const struct meta *object,
                  const char *stored)
{
    struct sched_queue_status status = {0};
    if (kind == KIND_CLUSTER_QUEUE) {
        sched_cluster_queue_status(sched, object->name, &status);
    } else if (kind == KIND_LOCAL_QUEUE) {
        sched_local_queue_status(sched, object->namespace, object->name, &status);
    } else if (kind == KIND_COHORT) {
        sched_cohort_status(sched, object->name, &status);
    } else {
        return NULL;
    }
    struct status_diff diff;
    status_diff_init(&diff, object, stored, clock_wall());
    if (kind != KIND_COHORT) {
        want_queue(&diff, object, &status);
    }
    want_share(&diff, &status);
    sched_queue_status_destroy(&status);
    return status_diff_finish(&diff);
}
