#include "pending_list.h"

#include "control/api/patch.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define FIELD "pendingWorkloadsStatus"
#define ITEMS "clusterQueuePendingWorkload"
#define START "estimatedStart"

struct front {
    void **records;
    size_t n;
};

static struct front
front_create(struct pending_lists *lists, atom_t cluster_queue)
{
    size_t max = (size_t) lists->records->runtime->config->pending_list.max_count;
    struct front front = {xreallocarray(NULL, max + 1, sizeof *front.records), 0};
    front.n = sched_pending(lists->records->sched, cluster_queue, front.records, max);
    return front;
}

/* The workload's estimated start, or 0 if that is not known, or would mislead without a range. */
static usec_t
expected_start(const struct pending_lists *lists, const struct workload_record *record)
{
    struct estimate estimate = estimates_get(lists->estimates, record);
    return estimate.state == ESTIMATE_KNOWN && !estimate.rough ? estimate.start : 0;
}

static struct front_digest
front_digest(const struct front *front, const struct pending_lists *lists)
{
    struct front_digest digest = {.revision = estimates_revision(lists->estimates),
                                  .version = forecast_version(lists->records->sched)};
    for (size_t i = 0; i < front->n; i++) {
        const struct workload_record *record = front->records[i];
        digest.names = hash_string(record->name, hash_string(record->namespace, digest.names));
        digest.starts =
            hash_add(digest.starts, (uint64_t) (expected_start(lists, record) / USEC_MINUTE));
    }
    digest.names |= 1;
    return digest;
}

/* Aging changes the order, and starts slip while a job overruns.  So that a quiet cluster gets no
 * writes, a new order counts only after a change, and new starts after a forecast that followed
 * one. */
static bool
needs_write(struct front_digest now, struct front_digest before)
{
    return (now.names != before.names && now.version != before.version) ||
           (now.starts != before.starts && now.revision != before.revision);
}

void
pending_list_invalidate(struct pending_list *list)
{
    list->compared = (struct front_digest){0};
}

bool
pending_list_poll(struct pending_list *list, struct pending_lists *lists, atom_t cluster_queue)
{
    struct front front = front_create(lists, cluster_queue);
    struct front_digest digest = front_digest(&front, lists);
    list->due = needs_write(digest, list->compared);
    if (!list->due) {
        list->compared.revision = digest.revision;
        list->compared.version = digest.version;
    }
    free(front.records);
    return list->due;
}

/* Rounds more coarsely the further off 'start' is.  The time 'shown' stays while it is within a
 * step, or an estimate near a boundary would flip at every forecast. */
static usec_t
round_start(usec_t start, usec_t shown, usec_t now)
{
    usec_t wait = start - now;
    usec_t step = wait < 15 * USEC_MINUTE ? USEC_MINUTE
                  : wait < USEC_HOUR      ? 5 * USEC_MINUTE
                  : wait < 6 * USEC_HOUR  ? 15 * USEC_MINUTE
                                          : USEC_HOUR;
    return llabs(start - shown) <= step ? shown : (start + step / 2) / step * step;
}

/* NULL if nothing waits. */
static cJSON *
encode_items(const struct pending_lists *lists, const struct front *front, const cJSON *stored)
{
    struct table shown = {0};
    JSON_FOR_EACH (item, stored) {
        table_put(&shown, atom_find(json_string(item, "namespace")),
                  atom_find(json_string(item, "name")), item);
    }
    usec_t now = clock_wall();
    cJSON *items = front->n ? json_new_array() : NULL;
    for (size_t i = 0; i < front->n; i++) {
        const struct workload_record *record = front->records[i];
        cJSON *json = json_add_object(items, NULL);
        json_add_string(json, "name", record->name);
        json_add_string(json, "namespace", record->namespace);
        usec_t start = expected_start(lists, record);
        if (start) {
            usec_t old = json_time(table_find(&shown, record->namespace, record->name), START);
            json_add_time(json, START, round_start(start, old, now));
        }
    }
    table_destroy(&shown);
    return items;
}

void
pending_list_plan(struct pending_list *list, struct pending_lists *lists, atom_t cluster_queue,
                  const char *stored, cJSON **patch)
{
    if (!list->due) {
        return;
    }
    struct front front = front_create(lists, cluster_queue);
    cJSON *status = json_parse_string(stored);
    const cJSON *old = json_member(status, FIELD);
    cJSON *items = encode_items(lists, &front, json_member(old, ITEMS));
    list->due = false;
    list->compared = front_digest(&front, lists);
    if (old && !items) {
        patch_set(patch, "status", FIELD, NULL);
    } else if (!json_equal(json_member(old, ITEMS), items) && (*patch || !lists->pruned)) {
        patch_set(patch, "status." FIELD, ITEMS, json_copy(items));
        patch_set(patch, "status." FIELD, "lastChangeTime",
                  json_add_time(NULL, NULL, clock_wall()));
        list->sent = true;
    }
    json_free(items);
    json_free(status);
    free(front.records);
}

void
pending_list_finish(struct pending_list *list, struct pending_lists *lists,
                    const struct kube_reply *reply)
{
    if (reply->outcome != KUBE_OK) {
        pending_list_invalidate(list);
    } else if (list->sent) {
        bool pruned = !json_get(reply->body, "status." FIELD);
        if (pruned && !lists->pruned) {
            LOG_INFO("the CRD of ClusterQueues has no status." FIELD ", so no list is shown there");
        }
        lists->pruned = pruned;
    }
    list->sent = false;
}
