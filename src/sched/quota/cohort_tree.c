#include "cohort_tree.h"

#include <string.h>

#include "ledger.h"
#include "node_shares.h"
#include "sched/state/marks.h"
#include "share.h"

struct queue *
queue_get(struct sched *sched, atom_t name)
{
    struct queue *queue = table_find(&sched->queues, NULL, name);
    if (!queue) {
        queue = xcalloc(1, sizeof *queue);
        queue->node.name = atom_ref(name);
        queue->node.is_queue = true;
        list_init(&queue->local_queues);
        table_put(&sched->queues, NULL, name, queue);
        sched->stale = true;
    }
    return queue;
}

struct quota_node *
cohort_get(struct sched *sched, atom_t name)
{
    struct quota_node *cohort = table_find(&sched->cohorts, NULL, name);
    if (!cohort) {
        cohort = xcalloc(1, sizeof *cohort);
        cohort->name = atom_ref(name);
        table_put(&sched->cohorts, NULL, name, cohort);
        sched->stale = true;
    }
    return cohort;
}

/* The index at which the pair is, or belongs.  No decision depends on this order by address. */
static size_t
quota_slot(const struct quota_node *node, atom_t flavor, atom_t resource)
{
    size_t low = 0, high = node->quotas.n;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct flavor_quota *fq = node->quotas.items[middle];
        if (fq->resource != resource ? (uintptr_t) fq->resource < (uintptr_t) resource
                                     : (uintptr_t) fq->flavor < (uintptr_t) flavor) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

struct flavor_quota *
node_find_quota(const struct quota_node *node, atom_t flavor, atom_t resource)
{
    size_t slot = quota_slot(node, flavor, resource);
    struct flavor_quota *fq = slot < node->quotas.n ? node->quotas.items[slot] : NULL;
    return fq && fq->flavor == flavor && fq->resource == resource ? fq : NULL;
}

struct flavor_quota *
node_get_quota(struct sched *sched, struct quota_node *node, atom_t flavor, atom_t resource)
{
    struct flavor_quota *fq = node_find_quota(node, flavor, resource);
    if (!fq) {
        fq = xcalloc(1, sizeof *fq);
        fq->node = node;
        fq->flavor = atom_ref(flavor);
        fq->resource = atom_ref(resource);

        size_t slot = quota_slot(node, flavor, resource);
        VEC_INSERT(&node->quotas, slot, fq);
        sched->stale = true;
    }
    return fq;
}

/* Unlinks a node and clears its limits.  Only the quotas that allocations refer to remain. */
static void
node_reset(struct quota_node *node)
{
    size_t n = 0;
    VEC_FOR_EACH (item, &node->quotas) {
        struct flavor_quota *fq = *item;
        if (fq->n_charges) {
            fq->parent = NULL;
            fq->quota = fq->claim_gap = 0;
            fq->listed = fq->follows_nodes = false;
            node->quotas.items[n++] = fq;
        } else {
            atom_unref(fq->flavor);
            atom_unref(fq->resource);
            free(fq);
        }
    }
    node->quotas.n = n;
    node->children.n = 0;
    node->parent = node->broken = NULL;
    node->tree = NULL;
    node->height = 0;
    node->visit = 0;
    node->cache.lowest_known = node->cache.least_known = node->cache.children_safe.known = false;
    node_invalidate_share(node);
    node_invalidate_bounds(node);
}

static void
node_destroy(struct sched *sched, struct quota_node *node)
{
    table_remove(node->is_queue ? &sched->queues : &sched->cohorts, NULL, node->name);
    node_reset(node);
    list_remove(&node->changed_link);
    VEC_DESTROY(&node->quotas);
    VEC_DESTROY(&node->children);
    VEC_DESTROY(&node->order.ranking);
    atom_unref(node->name);
    rc_unref(node->cohort);
    if (node->is_queue) {
        struct queue *queue = node_queue(node);
        nomination_destroy(&queue->head);
        VEC_DESTROY(&queue->cycle.cursor);
        list_remove(&queue->cycle.limited_head.link);
        VEC_DESTROY(&queue->pending.shapes);
        VEC_DESTROY(&queue->pending.samples);
        VEC_DESTROY(&queue->allocations);
        VEC_DESTROY(&queue->spec_quotas);
        atom_unref(queue->message);
        rc_unref(queue->spec);
    }
    free(node);
}

static void
cohort_trees_free(struct sched *sched)
{
    VEC_FOR_EACH (item, &sched->trees) {
        struct cohort_tree *tree = *item;
        while (list_pop(&tree->claimants)) {
        }
        VEC_DESTROY(&tree->roots);
        VEC_DESTROY(&tree->queues);
        VEC_DESTROY(&tree->cycle.contenders);
        VEC_DESTROY(&tree->gap_quotas);
        VEC_DESTROY(&tree->cycle.set_aside);
        VEC_DESTROY(&tree->cycle.set_aside_nodes);
        table_destroy(&tree->loops.pairs);
        free(tree);
    }
    VEC_DESTROY(&sched->trees);
    sched->topology_tree = NULL;
    list_init(&sched->busy);
}

void
trees_destroy(struct sched *sched)
{
    cohort_trees_free(sched);
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        node_destroy(sched, &queue->node);
    }
    TABLE_FOR_EACH (struct quota_node, cohort, &sched->cohorts) {
        node_destroy(sched, cohort);
    }
}

/* Resets every node, frees those that nothing refers to, and lists the rest and their parents. */
static void
gather_nodes(struct sched *sched, quota_node_vec *nodes)
{
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        if (queue->spec || queue->allocations.n || !list_is_empty(&queue->local_queues)) {
            node_reset(&queue->node);
            queue->spec_quotas.n = 0;
            queue->cycle.untried = queue->cycle.blocked_head = queue->cycle.contending = false;
            VEC_PUSH(nodes, &queue->node);
        } else {
            node_destroy(sched, &queue->node);
        }
    }
    TABLE_FOR_EACH (struct quota_node, cohort, &sched->cohorts) {
        if (cohort->spec) {
            node_reset(cohort);
            VEC_PUSH(nodes, cohort);
        } else {
            node_destroy(sched, cohort);
        }
    }
    for (size_t i = 0; i < nodes->n; i++) {
        struct quota_node *node = nodes->items[i];
        if (node->spec && node->spec->parent) {
            bool known = table_find(&sched->cohorts, NULL, node->spec->parent);
            node->parent = cohort_get(sched, node->spec->parent);
            if (!known) {
                VEC_PUSH(nodes, node->parent);
            }
        }
    }
}

/* Makes a broken root of each cohort that is its own ancestor. */
static void
cut_parent_cycles(struct sched *sched, const quota_node_vec *nodes)
{
    VEC_FOR_EACH (item, nodes) {
        uint64_t walk = ++sched->stamp;
        struct quota_node *node = *item;
        for (; node && !node->visit; node = node->parent) {
            node->visit = walk;
        }
        while (node && node->visit == walk && node->parent) {
            struct quota_node *parent = node->parent;
            node->parent = NULL;
            node->broken = node;
            node = parent;
        }
    }
}

static int
compare_nodes(const void *a_, const void *b_)
{
    const struct quota_node *a = *(struct quota_node *const *) a_,
                            *b = *(struct quota_node *const *) b_;
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->is_queue, b->is_queue);
}

/* Fills in 'children', and reorders 'nodes' so that each comes after its parent. */
static void
order_top_down(quota_node_vec *nodes)
{
    size_t n = 0;
    VEC_FOR_EACH (item, nodes) {
        if ((*item)->parent) {
            VEC_PUSH(&(*item)->parent->children, *item);
        } else {
            nodes->items[n++] = *item;
        }
    }
    for (size_t i = 0; i < n; i++) {
        struct quota_node *node = nodes->items[i];
        VEC_SORT(&node->children, compare_nodes);
        VEC_FOR_EACH (child, &node->children) {
            nodes->items[n++] = *child;
        }
    }
}

static void
read_quotas(struct sched *sched, struct quota_node *node)
{
    VEC_FOR_EACH (group, &node->spec->groups) {
        VEC_FOR_EACH (flavor, &group->flavors) {
            for (size_t i = 0; i < group->resources.n; i++) {
                struct flavor_quota *fq =
                    node_get_quota(sched, node, flavor->flavor, group->resources.items[i]);
                if (!fq->listed) {
                    fq->listed = true;
                    fq->own = flavor->quotas[i];
                }
                if (node->is_queue) {
                    VEC_PUSH(&node_queue(node)->spec_quotas, fq);
                }
            }
        }
    }
}

/* Completes a node's quotas, once its children's are complete, and adds them to its parent's. */
static void
sum_upward(struct sched *sched, struct quota_node *node)
{
    struct quota_node *parent = node->parent;
    VEC_FOR_EACH (item, &node->quotas) {
        struct flavor_quota *fq = *item;
        ledger_set_limits(fq, fq->listed ? &fq->own : NULL);
        if (parent) {
            fq->parent = node_get_quota(sched, parent, fq->flavor, fq->resource);
            fq->parent->quota += fq->quota - fq->guaranteed;
            for (int ledger = LEDGER_HELD; ledger <= LEDGER_PLANNED; ledger++) {
                fq->parent->used[ledger] += MAX(fq->used[ledger] - fq->guaranteed, 0);
            }
        }
    }
    if (parent) {
        parent->height = MAX(parent->height, node->height + 1);
    }
}

static struct cohort_tree *
tree_for_root(struct sched *sched, const struct quota_node *root)
{
    bool has_topology = false;
    VEC_FOR_EACH (fq, &root->quotas) {
        has_topology |= (*fq)->has_topology;
    }
    if (has_topology && sched->topology_tree) {
        return sched->topology_tree;
    }
    struct cohort_tree *tree = xcalloc(1, sizeof *tree);
    tree->retry.id = ++sched->stamp; /* With 0, as on a standby, every shape would seem parked. */
    tree->deadline = USEC_NEVER;
    list_init(&tree->claimants);
    VEC_PUSH(&sched->trees, tree);
    if (has_topology) {
        sched->topology_tree = tree;
    }
    return tree;
}

static bool
is_provisioned(const struct sched *sched, const struct quota_node *node, atom_t flavor)
{
    const struct cluster_queue *spec = node->is_queue ? node_queue(node)->spec : NULL;
    for (size_t i = 0; spec && i < spec->checks.n; i++) {
        const struct check_rule *rule = &spec->checks.items[i];
        const struct admission_check *check = table_find(&sched->checks, NULL, rule->check);
        if (check && check->provisions && check_rule_covers(rule, flavor)) {
            return true;
        }
    }
    return false;
}

/* Sets the fields that a node derives from its parent, which must be complete. */
static void
inherit(struct sched *sched, struct quota_node *node)
{
    const struct quota_node *parent = node->parent;
    VEC_FOR_EACH (item, &node->quotas) {
        struct flavor_quota *fq = *item;
        const struct flavor *flavor = table_find(&sched->flavors, NULL, fq->flavor);
        fq->has_topology = flavor && flavor->topology;
        fq->delays_placement = fq->has_topology && is_provisioned(sched, node, fq->flavor);
        fq->root = parent ? fq->parent->root : fq;
        fq->capacity = parent ? MIN(fq->guaranteed + fq->parent->capacity, fq->maximum) : fq->quota;
        fq->own_capacity = fq->capacity;
    }
    share_prepare(node);

    node->tree = parent ? parent->tree : tree_for_root(sched, node);
    node->depth = parent ? parent->depth + 1 : 0;
    node->weight = node_spec_weight(node);
    node->fence =
        !parent || (node->cohort && node->cohort->preemption_fence) ? node : parent->fence;
    node->min_runtime = parent ? parent->min_runtime : 0;
    if (node->spec && node->spec->min_runtime >= 0) {
        node->min_runtime = node->spec->min_runtime;
    }
    if (node->cohort && node->cohort->meta.error) {
        node->broken = node;
    } else if (parent) {
        node->broken = parent->broken;
    }
    if (!parent) {
        VEC_PUSH(&node->tree->roots, node);
    }
    if (node->is_queue) {
        node_queue(node)->pending.parked_since = node->tree->retry.id;
        VEC_PUSH(&node->tree->queues, node_queue(node));
    }
}

void
trees_rebuild(struct sched *sched)
{
    quota_node_vec nodes = {0};
    cohort_trees_free(sched);
    gather_nodes(sched, &nodes);
    cut_parent_cycles(sched, &nodes);
    order_top_down(&nodes);
    VEC_FOR_EACH (node, &nodes) {
        if ((*node)->spec) {
            read_quotas(sched, *node);
        }
    }
    node_shares_apply(sched, &nodes);
    for (size_t i = nodes.n; i--;) {
        sum_upward(sched, nodes.items[i]);
    }
    VEC_FOR_EACH (node, &nodes) {
        inherit(sched, *node);
    }
    VEC_DESTROY(&nodes);
    sched->stale = false;
    trees_wake(sched);
}

double
queue_capacity(const struct quota_node *queue, atom_t resource)
{
    wide_t capacity = 0;
    VEC_FOR_EACH (fq, &queue->quotas) {
        capacity += (*fq)->resource == resource && (*fq)->listed ? (*fq)->own_capacity : 0;
    }
    return in_units(resource, capacity);
}
