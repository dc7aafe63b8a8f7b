#include "quota_request.h"

#include <string.h>

#include "sched/state/marks.h"
#include "sched/topology/node.h"

static bool
is_pods(atom_t resource)
{
    return !strcmp(resource, "pods");
}

int64_t
pod_demand_amount(const struct pod_demand *pods, atom_t resource)
{
    const struct amount *amount = VEC_FIND(&pods->quota, resource, resource);
    return amount ? amount->value : is_pods(resource) ? 1 : -1;
}

/* A pod's selector and affinity count only for the label keys that the flavor defines. */
static bool
selects(const struct pod_spec *spec, const label_span *labels)
{
    VEC_FOR_EACH (label, &spec->node_selector) {
        atom_t value = labels_get(labels, label->key);
        if (value && value != label->value) {
            return false;
        }
    }
    VEC_FOR_EACH (term, &spec->affinity) {
        bool matches = true;
        VEC_FOR_EACH (requirement, &term->labels) {
            matches &=
                !labels_get(labels, requirement->key) || requirement_matches(requirement, labels);
        }
        if (matches) {
            return true;
        }
    }
    return !spec->affinity.n;
}

static bool
covers_any(const struct resource_group *group, const struct pod_demand *pods)
{
    VEC_FOR_EACH (resource, &group->resources) {
        if (!is_pods(*resource) && pod_demand_amount(pods, *resource) >= 0) {
            return true;
        }
    }
    return false;
}

bool
need_accepts(const struct sched *sched, const struct quota_request *request,
             const struct need *need, const struct flavor *flavor, struct wait_reason *reason)
{
    bool implied = request->local_queue->queue->all_topology;
    for (size_t i = 0; i < request->demand->n; i++) {
        const struct pod_demand *pods = &request->demand->items[i];
        if (!(need->sets >> i & 1)) {
            continue;
        }
        struct buf error = {0};
        if ((flavor->topology || covers_any(need->group, pods)) &&
            !topo_accepts(sched->topo, flavor, pods->topology, implied, reason ? &error : NULL)) {
            WAIT_ADD(reason, WAIT_INVALID, .error = error.data);
            buf_destroy(&error);
            return false;
        }
        const struct taint *taint = find_blocking_taint(&flavor->taints, pods->spec, flavor);
        if (taint) {
            WAIT_ADD(reason, WAIT_TAINT,
                     .names = {taint->key, taint->value, taint_effect_name(taint->effect),
                               flavor->meta.name});
            return false;
        }
        if (!selects(pods->spec, &flavor->node_labels)) {
            WAIT_ADD(reason, WAIT_AFFINITY, .names = {flavor->meta.name});
            return false;
        }
    }
    return true;
}

/* Returns false if no pod set of 'sets' names the resource. */
static bool
sum_item(const struct quota_request *request, uint32_t sets, atom_t resource,
         struct need_item *item)
{
    bool named = false;
    for (size_t i = 0; i < request->demand->n; i++) {
        const struct pod_demand *pods = &request->demand->items[i];
        int64_t amount = sets >> i & 1 ? pod_demand_amount(pods, resource) : -1;
        if (amount < 0) {
            continue;
        }
        named = true;
        if ((int) i == request->elastic) {
            item->per_pod = amount;
        } else {
            item->fixed = amount_add(item->fixed, amount_multiply(amount, pods->count));
        }
    }
    return named;
}

/* Kueue visits resources by this hash, FNV-1a, which decides whose shortage is reported. */
static uint64_t
visiting_key(atom_t resource)
{
    uint64_t hash = UINT64_C(0xcbf29ce484222325);
    for (const char *c = resource; *c; c++) {
        hash = (hash ^ (unsigned char) *c) * UINT64_C(0x100000001b3);
    }
    return hash;
}

static int
compare_needs(const void *a, const void *b)
{
    return COMPARE(visiting_key(((const struct need *) a)->resource),
                   visiting_key(((const struct need *) b)->resource));
}

static void
add_group_need(struct sched *sched, struct quota_request *request, struct need need)
{
    const struct resource_group *group = need.group;
    need.n_flavors = group->flavors.n;
    need.n_resources = group->resources.n;
    need.first_item = request->items.n;
    for (size_t i = 0; i < group->resources.n; i++) {
        atom_t resource = group->resources.items[i];
        struct need_item item = {.index = i};
        if (sum_item(request, need.sets, resource, &item)) {
            VEC_PUSH(&request->items, item);
            if (!need.n_items++ || visiting_key(resource) < visiting_key(need.resource)) {
                need.resource = resource;
            }
        }
    }
    if (!need.n_items) {
        return;
    }
    for (size_t i = 0; i < need.n_flavors; i++) {
        const struct flavor *flavor =
            table_find(&sched->flavors, NULL, group->flavors.items[i].flavor);
        need.eligible |= (uint64_t) need_accepts(sched, request, &need, flavor, NULL) << i;
    }
    VEC_PUSH(&request->needs, need);
}

/* Adds the needs of the pod sets 'sets', which get their flavors together. */
static void
add_needs(struct sched *sched, struct quota_request *request, uint32_t sets)
{
    const struct queue *queue = request->local_queue->queue;
    size_t first = request->needs.n, offer = 0;
    VEC_FOR_EACH (group, &queue->spec->member.groups) {
        struct flavor_quota *const *spec_quotas =
            queue->spec_quotas.n ? &queue->spec_quotas.items[offer] : NULL;
        add_group_need(sched, request,
                       (struct need){.sets = sets, .group = group, .spec_quotas = spec_quotas});
        offer += group->flavors.n * group->resources.n;
    }
    for (size_t i = 0; i < request->demand->n && !sched->policy->ignore_undeclared; i++) {
        const struct pod_demand *pods = &request->demand->items[i];
        VEC_FOR_EACH (amount, &pods->quota) {
            if (sets >> i & 1 && pods->count && amount->value &&
                !cluster_queue_covers(queue->spec, amount->resource)) {
                VEC_PUSH(&request->needs,
                         (struct need){.sets = sets, .resource = amount->resource});
            }
        }
    }
    if (request->needs.n > first + 1) {
        qsort(&request->needs.items[first], request->needs.n - first, sizeof(struct need),
              compare_needs);
    }
}

static void
add_pod_sets(struct sched *sched, struct quota_request *request)
{
    const struct demand *demand = request->demand;
    for (size_t i = demand->n; i--;) {
        const struct pod_demand *pods = &demand->items[i];
        if (sched->policy->partial_admission && pods->min_count && pods->min_count < pods->count) {
            request->elastic = (int) i;
        }
        if (request->local_queue->queue->all_topology || topo_is_explicit(pods->topology)) {
            request->placed |= UINT32_C(1) << i;
        }
    }
    uint32_t done = 0;
    for (size_t i = 0; i < demand->n; i++) {
        atom_t group = demand->items[i].topology->group;
        uint32_t sets = UINT32_C(1) << i;
        for (size_t j = i + 1; group && j < demand->n; j++) {
            sets |= (uint32_t) (demand->items[j].topology->group == group) << j;
        }
        if (!(done >> i & 1)) {
            add_needs(sched, request, sets);
            done |= sets;
        }
    }
}

static bool
selects_namespace(const struct sched *sched, const struct selector *selector, atom_t name)
{
    const struct namespace_info *namespace = table_find(&sched->namespaces, NULL, name);
    return namespace ? selector_matches(selector, &namespace->labels)
                     : selector->present && !selector->requirements.n;
}

static enum inadmissible_reason
find_inadmissible_reason(const struct sched *sched, const struct quota_request *request)
{
    const struct local_queue_state *local_queue = request->local_queue;
    if (!local_queue->spec) {
        return INADMISSIBLE_NO_LOCAL_QUEUE;
    }
    if (!local_queue->active) {
        return INADMISSIBLE_LOCAL_QUEUE_INACTIVE;
    }
    if (!local_queue->queue->spec) {
        return INADMISSIBLE_NO_CLUSTER_QUEUE;
    }
    if (local_queue->queue->inactive_reason) {
        return INADMISSIBLE_CLUSTER_QUEUE_INACTIVE;
    }
    if (!selects_namespace(sched, &local_queue->queue->spec->namespaces, local_queue->namespace)) {
        return INADMISSIBLE_NAMESPACE;
    }
    return request->demand->error || request->demand->n > MAX_POD_SETS ? INADMISSIBLE_DEMAND
                                                                       : ADMISSIBLE;
}

static uint64_t
hash_lasting_reasons(const struct quota_request *request)
{
    const struct queue *queue = request->local_queue->queue;
    uint64_t hash = hash_add(request->inadmissible, queue ? hash_string(queue->node.name, 0) : 0);
    if (request->inadmissible || !queue) {
        return hash_add(hash, queue && queue->node.broken);
    }
    hash = hash_add(hash_add(hash, queue->spec->strict_fifo), queue->spec->backfill);
    VEC_FOR_EACH (need, &request->needs) {
        hash = hash_add(hash, need->n_flavors);
        for (uint64_t left = need->eligible; left; left &= left - 1) {
            for (size_t i = 0; i < need->n_items; i++) {
                const struct need_item *item = &request->items.items[need->first_item + i];
                const struct flavor_quota *fq =
                    need_quota(need, (size_t) __builtin_ctzll(left), item);
                bool never = widen(need_amount(item, request_full_count(request))) > fq->capacity;
                hash = hash_string(fq->flavor, hash_add(hash, never));
            }
        }
    }
    return hash;
}

static void
request_update(struct sched *sched, struct quota_request *request)
{
    request->needs.n = request->items.n = 0;
    request->elastic = -1;
    request->placed = 0;
    RC_SET(request->admission, NULL);
    request->inadmissible = find_inadmissible_reason(sched, request);
    if (!request->inadmissible) {
        add_pod_sets(sched, request);
    }

    uint64_t reasons_hash = hash_lasting_reasons(request);
    if (reasons_hash != request->reasons_hash) {
        request->reasons_hash = reasons_hash;
        LIST_FOR_EACH (link, &request->shapes) {
            VEC_FOR_EACH (entry, &CONTAINER_OF(link, struct shape, request_link)->entries) {
                mark_wait_unreported(sched, *entry);
            }
        }
    }
}

void
requests_update(struct sched *sched, struct local_queue_state *local_queue)
{
    if (local_queue->queue) {
        node_invalidate_bounds(&local_queue->queue->node);
    }
    if (!sched->stale) {
        LIST_FOR_EACH (link, &local_queue->requests) {
            request_update(sched, CONTAINER_OF(link, struct quota_request, local_queue_link));
        }
    }
}

struct quota_request *
request_get(struct sched *sched, struct local_queue_state *local_queue, const struct demand *demand)
{
    struct quota_request *request = table_find(&sched->requests, local_queue, demand);
    if (!request) {
        request = xcalloc(1, sizeof *request);
        request->local_queue = local_queue;
        request->demand = rc_ref(demand);
        list_init(&request->shapes);
        list_append(&local_queue->requests, &request->local_queue_link);
        table_put(&sched->requests, local_queue, demand, request);
        if (!sched->stale) {
            request_update(sched, request);
        }
    }
    return request;
}

void
request_release(struct sched *sched, struct quota_request *request)
{
    if (list_is_empty(&request->shapes)) {
        table_remove(&sched->requests, request->local_queue, request->demand);
        list_remove(&request->local_queue_link);
        rc_unref(request->demand);
        rc_unref(request->admission);
        VEC_DESTROY(&request->needs);
        VEC_DESTROY(&request->items);
        VEC_DESTROY(&request->admission_flavors);
        free(request);
    }
}

int32_t
request_size_step(const struct quota_request *request)
{
    const struct topology_request *topology = request->demand->items[request->elastic].topology;
    return topology->n_layers ? MAX(topology->layers[0].size, 1) : 1;
}

int32_t
request_smallest_count(const struct quota_request *request)
{
    if (request->elastic < 0) {
        return 0;
    }
    const struct pod_demand *pods = &request->demand->items[request->elastic];
    int64_t step = request_size_step(request), rounded = (pods->min_count + step - 1) / step * step;
    return (int32_t) MIN(rounded, pods->count);
}

int32_t
request_round_count(const struct quota_request *request, int32_t count)
{
    if (count >= request_full_count(request)) {
        return request_full_count(request);
    }
    return MAX(count - count % request_size_step(request), request_smallest_count(request));
}

struct need_item
request_total(const struct quota_request *request, atom_t resource)
{
    struct need_item total = {0};
    VEC_FOR_EACH (need, &request->needs) {
        for (size_t i = need->first_item; i < need->first_item + need->n_items; i++) {
            const struct need_item *item = &request->items.items[i];
            if (need->group->resources.items[item->index] == resource) {
                total.fixed = amount_add(total.fixed, item->fixed);
                total.per_pod = amount_add(total.per_pod, item->per_pod);
            }
        }
    }
    return total;
}

bool
need_is_within_capacity(const struct quota_request *request, const struct need *need, size_t flavor)
{
    for (size_t i = need->first_item; i < need->first_item + need->n_items; i++) {
        const struct need_item *item = &request->items.items[i];
        if (widen(need_amount(item, request_smallest_count(request))) >
            need_quota(need, flavor, item)->capacity) {
            return false;
        }
    }
    return true;
}
