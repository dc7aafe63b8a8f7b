#include "plan.h"

#include <string.h>

#include "notify.h"
#include "tree.h"

static bool
is_pods(atom_t resource)
{
    return !strcmp(resource, "pods");
}

int64_t
pod_demand_amount(const struct pod_demand *pods, atom_t resource)
{
    VEC_FOR_EACH (amount, &pods->quota) {
        if (amount->resource == resource) {
            return amount->value;
        }
    }
    return is_pods(resource) ? 1 : -1;
}

static bool
tolerates(const struct pod_spec *spec, const struct flavor *flavor, struct buf *reason)
{
    VEC_FOR_EACH (taint, &flavor->taints) {
        if (taint_blocks_scheduling(taint) && !tolerations_find(&spec->tolerations, taint) &&
            !tolerations_find(&flavor->tolerations, taint)) {
            if (reason) {
                buf_printf(reason, "untolerated taint {%s %s %s <nil>} in flavor %s",
                           str_or(taint->key, ""), str_or(taint->value, ""),
                           taint_effect_name(taint->effect), flavor->meta.name);
            }
            return false;
        }
    }
    return true;
}

/* Only what the pod says about keys that the flavor defines counts. */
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
need_accepts(const struct sched *sched, const struct plan *plan, const struct need *need,
             const struct flavor *flavor, struct buf *reason)
{
    bool implied = plan->local->queue->all_on_nodes;
    for (size_t i = 0; i < plan->demand->n; i++) {
        const struct pod_demand *pods = &plan->demand->items[i];
        if (!(need->sets >> i & 1)) {
            continue;
        }
        if ((flavor->topology || covers_any(need->group, pods)) &&
            !topo_accepts(sched->topo, flavor, pods->topology, implied, reason)) {
            return false;
        }
        if (!tolerates(pods->spec, flavor, reason)) {
            return false;
        }
        if (!selects(pods->spec, &flavor->node_labels)) {
            if (reason) {
                buf_printf(reason, "flavor %s doesn't match node affinity", flavor->meta.name);
            }
            return false;
        }
    }
    return true;
}

/* Returns false if no pod set of 'sets' names the resource. */
static bool
sum_item(const struct plan *plan, uint32_t sets, atom_t resource, struct need_item *item)
{
    bool named = false;
    for (size_t i = 0; i < plan->demand->n; i++) {
        const struct pod_demand *pods = &plan->demand->items[i];
        int64_t amount = sets >> i & 1 ? pod_demand_amount(pods, resource) : -1;
        if (amount < 0) {
            continue;
        }
        named = true;
        if ((int) i == plan->elastic) {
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
add_group_need(struct sched *sched, struct plan *plan, struct need need)
{
    const struct resource_group *group = need.group;
    need.n_flavors = group->flavors.n;
    need.n_resources = group->resources.n;
    need.first_item = plan->items.n;
    for (size_t i = 0; i < group->resources.n; i++) {
        atom_t resource = group->resources.items[i];
        struct need_item item = {.index = i};
        if (sum_item(plan, need.sets, resource, &item)) {
            VEC_PUSH(&plan->items, item);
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
        need.eligible |= (uint64_t) need_accepts(sched, plan, &need, flavor, NULL) << i;
    }
    VEC_PUSH(&plan->needs, need);
}

/* Adds the needs of the pod sets 'sets', which get their flavors together. */
static void
add_needs(struct sched *sched, struct plan *plan, uint32_t sets)
{
    const struct queue *queue = plan->local->queue;
    size_t first = plan->needs.n, offer = 0;
    VEC_FOR_EACH (group, &queue->spec->member.groups) {
        struct cell *const *offers = queue->offers.n ? &queue->offers.items[offer] : NULL;
        add_group_need(sched, plan, (struct need){.sets = sets, .group = group, .offers = offers});
        offer += group->flavors.n * group->resources.n;
    }
    for (size_t i = 0; i < plan->demand->n && !sched->policy->ignore_undeclared; i++) {
        const struct pod_demand *pods = &plan->demand->items[i];
        VEC_FOR_EACH (amount, &pods->quota) {
            if (sets >> i & 1 && pods->count && amount->value &&
                !cluster_queue_covers(queue->spec, amount->resource)) {
                VEC_PUSH(&plan->needs, (struct need){.sets = sets, .resource = amount->resource});
            }
        }
    }
    if (plan->needs.n > first + 1) {
        qsort(&plan->needs.items[first], plan->needs.n - first, sizeof(struct need), compare_needs);
    }
}

static void
add_pod_sets(struct sched *sched, struct plan *plan)
{
    const struct demand *demand = plan->demand;
    for (size_t i = demand->n; i--;) {
        const struct pod_demand *pods = &demand->items[i];
        if (sched->policy->partial_admission && pods->min_count && pods->min_count < pods->count) {
            plan->elastic = (int) i;
        }
        if (plan->local->queue->all_on_nodes || topo_is_explicit(pods->topology)) {
            plan->placed |= UINT32_C(1) << i;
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
            add_needs(sched, plan, sets);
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

static enum bar
find_bar(const struct sched *sched, const struct plan *plan)
{
    const struct local *local = plan->local;
    if (!local->spec) {
        return BAR_NO_LOCAL_QUEUE;
    }
    if (!local->feeds) {
        return BAR_LOCAL_QUEUE_INACTIVE;
    }
    if (!local->queue->spec) {
        return BAR_NO_CLUSTER_QUEUE;
    }
    if (local->queue->inactive_reason) {
        return BAR_CLUSTER_QUEUE_INACTIVE;
    }
    if (!selects_namespace(sched, &local->queue->spec->namespaces, local->namespace)) {
        return BAR_NAMESPACE;
    }
    return plan->demand->error || plan->demand->n > MAX_POD_SETS ? BAR_DEMAND : BAR_NONE;
}

static uint64_t
hash_verdict(const struct plan *plan)
{
    const struct queue *queue = plan->local->queue;
    uint64_t hash = hash_add(plan->bar, queue ? hash_string(queue->member.name, 0) : 0);
    if (plan->bar || !queue) {
        return hash_add(hash, queue && queue->member.broken);
    }
    hash = hash_add(hash_add(hash, queue->spec->strict_fifo), queue->spec->backfill);
    VEC_FOR_EACH (need, &plan->needs) {
        hash = hash_add(hash, need->n_flavors);
        for (uint64_t left = need->eligible; left; left &= left - 1) {
            for (size_t i = 0; i < need->n_items; i++) {
                const struct need_item *item = &plan->items.items[need->first_item + i];
                const struct cell *cell = need_cell(need, (size_t) __builtin_ctzll(left), item);
                bool never = widen(need_amount(item, plan_full_count(plan))) > cell->capacity;
                hash = hash_string(cell->flavor, hash_add(hash, never));
            }
        }
    }
    return hash;
}

static void
plan_update(struct sched *sched, struct plan *plan)
{
    plan->needs.n = plan->items.n = 0;
    plan->elastic = -1;
    plan->placed = 0;
    RC_SET(plan->admission, NULL);
    plan->bar = find_bar(sched, plan);
    if (!plan->bar) {
        add_pod_sets(sched, plan);
    }

    uint64_t verdict = hash_verdict(plan);
    if (verdict != plan->verdict) {
        plan->verdict = verdict;
        LIST_FOR_EACH (link, &plan->shapes) {
            VEC_FOR_EACH (entry, &CONTAINER_OF(link, struct shape, plan_link)->entries) {
                notify_afresh(sched, *entry);
            }
        }
    }
}

void
plans_update(struct sched *sched, struct local *local)
{
    if (local->queue) {
        member_forget_sums(&local->queue->member);
    }
    if (!sched->stale) {
        LIST_FOR_EACH (link, &local->plans) {
            plan_update(sched, CONTAINER_OF(link, struct plan, local_link));
        }
    }
}

struct plan *
plan_get(struct sched *sched, struct local *local, const struct demand *demand)
{
    struct plan *plan = table_find(&sched->plans, local, demand);
    if (!plan) {
        plan = xcalloc(1, sizeof *plan);
        plan->local = local;
        plan->demand = rc_ref(demand);
        list_init(&plan->shapes);
        list_append(&local->plans, &plan->local_link);
        table_put(&sched->plans, local, demand, plan);
        if (!sched->stale) {
            plan_update(sched, plan);
        }
    }
    return plan;
}

void
plan_release(struct sched *sched, struct plan *plan)
{
    if (list_is_empty(&plan->shapes)) {
        table_remove(&sched->plans, plan->local, plan->demand);
        list_remove(&plan->local_link);
        rc_unref(plan->demand);
        rc_unref(plan->admission);
        VEC_DESTROY(&plan->needs);
        VEC_DESTROY(&plan->items);
        VEC_DESTROY(&plan->admission_flavors);
        free(plan);
    }
}
