#include "pending_list.h"

#include "edit.h"
#include "unit.h"
#include "usher/base/clock.h"
#include "usher/base/log.h"

#define FIELD "pendingWorkloadsStatus"
#define ITEMS "clusterQueuePendingWorkload"

struct front {
    void **units;
    size_t n;
};

static struct front
front_create(struct control *control, atom_t cluster_queue)
{
    size_t max = (size_t) control->config->pending_list.max_count;
    struct front front = {xreallocarray(NULL, max + 1, sizeof *front.units), 0};
    front.n = sched_pending(control->sched, cluster_queue, front.units, max);
    return front;
}

static uint64_t
front_hash(const struct front *front)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < front->n; i++) {
        const struct unit *unit = front->units[i];
        hash = hash_string(unit->name, hash_string(unit->namespace, hash));
    }
    return hash | 1;
}

bool
pending_list_poll(struct pending_list *list, struct control *control, atom_t cluster_queue)
{
    struct front front = front_create(control, cluster_queue);
    list->due = front_hash(&front) != list->hash;
    free(front.units);
    return list->due;
}

/* NULL if nothing waits. */
static cJSON *
encode_items(const struct front *front)
{
    cJSON *items = front->n ? json_new_array() : NULL;
    for (size_t i = 0; i < front->n; i++) {
        const struct unit *unit = front->units[i];
        cJSON *json = json_add_object(items, NULL);
        json_add_string(json, "name", unit->name);
        json_add_string(json, "namespace", unit->namespace);
    }
    return items;
}

void
pending_list_plan(struct pending_list *list, struct control *control, atom_t cluster_queue,
                  const char *stored, cJSON **patch)
{
    if (!list->due) {
        return;
    }
    struct front front = front_create(control, cluster_queue);
    cJSON *status = json_parse_string(stored), *items = encode_items(&front);
    const cJSON *old = json_member(status, FIELD);
    list->due = false;
    list->hash = front_hash(&front);
    if (old && !items) {
        edit_set(patch, "status", FIELD, NULL);
    } else if (!json_equal(json_member(old, ITEMS), items) && (*patch || !control->list_pruned)) {
        edit_set(patch, "status." FIELD, ITEMS, json_copy(items));
        edit_set(patch, "status." FIELD, "lastChangeTime", json_add_time(NULL, NULL, clock_wall()));
        list->sent = true;
    }
    json_free(items);
    json_free(status);
    free(front.units);
}

void
pending_list_finish(struct pending_list *list, struct control *control,
                    const struct kube_reply *reply)
{
    if (reply->outcome != KUBE_OK) {
        list->hash = 0;
    } else if (list->sent) {
        bool pruned = !json_get(reply->body, "status." FIELD);
        if (pruned && !control->list_pruned) {
            LOG_INFO("the CRD of ClusterQueues has no status." FIELD ", so no list is shown there");
        }
        control->list_pruned = pruned;
    }
    list->sent = false;
}
