#include "tree.h"

#include <string.h>

#include "share.h"

typedef VEC(struct member *) member_vec;

struct queue *
queue_get(struct sched *sched, atom_t name)
{
    struct queue *queue = table_find(&sched->queues, NULL, name);
    if (!queue) {
        queue = xcalloc(1, sizeof *queue);
        queue->member.name = atom_ref(name);
        queue->member.is_queue = true;
        list_init(&queue->locals);
        table_put(&sched->queues, NULL, name, queue);
        sched->stale = true;
    }
    return queue;
}

struct member *
cohort_get(struct sched *sched, atom_t name)
{
    struct member *cohort = table_find(&sched->cohorts, NULL, name);
    if (!cohort) {
        cohort = xcalloc(1, sizeof *cohort);
        cohort->name = atom_ref(name);
        table_put(&sched->cohorts, NULL, name, cohort);
        sched->stale = true;
    }
    return cohort;
}

/* Where the pair is or belongs.  The order is that of addresses, on which no result depends. */
static size_t
cell_slot(const struct member *member, atom_t flavor, atom_t resource)
{
    size_t low = 0, high = member->cells.n;
    while (low < high) {
        size_t middle = (low + high) / 2;
        const struct cell *cell = member->cells.items[middle];
        if (cell->resource != resource ? (uintptr_t) cell->resource < (uintptr_t) resource
                                       : (uintptr_t) cell->flavor < (uintptr_t) flavor) {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    return low;
}

struct cell *
member_find_cell(const struct member *member, atom_t flavor, atom_t resource)
{
    size_t slot = cell_slot(member, flavor, resource);
    struct cell *cell = slot < member->cells.n ? member->cells.items[slot] : NULL;
    return cell && cell->flavor == flavor && cell->resource == resource ? cell : NULL;
}

struct cell *
member_get_cell(struct sched *sched, struct member *member, atom_t flavor, atom_t resource)
{
    struct cell *cell = member_find_cell(member, flavor, resource);
    if (!cell) {
        cell = xcalloc(1, sizeof *cell);
        cell->member = member;
        cell->flavor = atom_ref(flavor);
        cell->resource = atom_ref(resource);

        size_t slot = cell_slot(member, flavor, resource);
        VEC_PUSH(&member->cells, cell);
        struct cell **place = &member->cells.items[slot];
        memmove(place + 1, place, (member->cells.n - 1 - slot) * sizeof *place);
        *place = cell;
        sched->stale = true;
    }
    return cell;
}

void
member_forget_sums(struct member *member)
{
    for (; member; member = member->parent) {
        member->sums_known = member->causes_known = member->lined_up = false;
    }
}

/* Cuts a member loose and clears its limits.  Only cells that holdings refer to remain. */
static void
member_reset(struct member *member)
{
    size_t n = 0;
    VEC_FOR_EACH (item, &member->cells) {
        struct cell *cell = *item;
        if (cell->n_charges) {
            cell->parent = NULL;
            cell->quota = cell->kept = 0;
            cell->listed = false;
            member->cells.items[n++] = cell;
        } else {
            atom_unref(cell->flavor);
            atom_unref(cell->resource);
            free(cell);
        }
    }
    member->cells.n = n;
    member->children.n = 0;
    member->parent = member->broken = NULL;
    member->realm = NULL;
    member->height = 0;
    member->visit = 0;
    member->lowest_known = member->least_known = member->guards.known = false;
    member_forget_share(member);
    member_forget_sums(member);
}

static void
member_destroy(struct sched *sched, struct member *member)
{
    table_remove(member->is_queue ? &sched->queues : &sched->cohorts, NULL, member->name);
    member_reset(member);
    list_remove(&member->changed_link);
    VEC_DESTROY(&member->cells);
    VEC_DESTROY(&member->children);
    VEC_DESTROY(&member->rivals);
    atom_unref(member->name);
    rc_unref(member->cohort);
    if (member->is_queue) {
        struct queue *queue = member_queue(member);
        proposal_destroy(&queue->head);
        VEC_DESTROY(&queue->cursor);
        VEC_DESTROY(&queue->shapes);
        VEC_DESTROY(&queue->holdings);
        VEC_DESTROY(&queue->offers);
        atom_unref(queue->message);
        rc_unref(queue->spec);
    }
    free(member);
}

static void
realms_destroy(struct sched *sched)
{
    VEC_FOR_EACH (item, &sched->realms) {
        struct realm *realm = *item;
        while (list_pop(&realm->claimants)) {
        }
        VEC_DESTROY(&realm->roots);
        VEC_DESTROY(&realm->queues);
        VEC_DESTROY(&realm->contenders);
        VEC_DESTROY(&realm->kept_cells);
        VEC_DESTROY(&realm->holds);
        VEC_DESTROY(&realm->node_holds);
        loops_destroy(&realm->loops);
        free(realm);
    }
    VEC_DESTROY(&sched->realms);
    sched->node_realm = NULL;
    list_init(&sched->busy);
}

void
trees_destroy(struct sched *sched)
{
    realms_destroy(sched);
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        member_destroy(sched, &queue->member);
    }
    TABLE_FOR_EACH (struct member, cohort, &sched->cohorts) {
        member_destroy(sched, cohort);
    }
}

/* Resets every member, drops those that serve nothing, and lists the rest with their parents. */
static void
gather_members(struct sched *sched, member_vec *members)
{
    TABLE_FOR_EACH (struct queue, queue, &sched->queues) {
        if (queue->spec || queue->holdings.n || !list_is_empty(&queue->locals)) {
            member_reset(&queue->member);
            queue->offers.n = 0;
            queue->open = queue->standing = queue->contending = false;
            VEC_PUSH(members, &queue->member);
        } else {
            member_destroy(sched, &queue->member);
        }
    }
    TABLE_FOR_EACH (struct member, cohort, &sched->cohorts) {
        if (cohort->spec) {
            member_reset(cohort);
            VEC_PUSH(members, cohort);
        } else {
            member_destroy(sched, cohort);
        }
    }
    for (size_t i = 0; i < members->n; i++) {
        struct member *member = members->items[i];
        if (member->spec && member->spec->parent) {
            bool known = table_find(&sched->cohorts, NULL, member->spec->parent);
            member->parent = cohort_get(sched, member->spec->parent);
            if (!known) {
                VEC_PUSH(members, member->parent);
            }
        }
    }
}

/* Makes a root of each cohort on a cycle. */
static void
cut_cycles(struct sched *sched, const member_vec *members)
{
    VEC_FOR_EACH (item, members) {
        uint64_t walk = ++sched->stamp;
        struct member *member = *item;
        for (; member && !member->visit; member = member->parent) {
            member->visit = walk;
        }
        while (member && member->visit == walk && member->parent) {
            struct member *parent = member->parent;
            member->parent = NULL;
            member->broken = member;
            member = parent;
        }
    }
}

static int
compare_members(const void *a_, const void *b_)
{
    const struct member *a = *(struct member *const *) a_, *b = *(struct member *const *) b_;
    int order = strcmp(a->name, b->name);
    return order ? order : COMPARE(a->is_queue, b->is_queue);
}

/* Fills in 'children', and reorders 'members' so that each comes after its parent. */
static void
order_top_down(member_vec *members)
{
    size_t n = 0;
    VEC_FOR_EACH (item, members) {
        if ((*item)->parent) {
            VEC_PUSH(&(*item)->parent->children, *item);
        } else {
            members->items[n++] = *item;
        }
    }
    for (size_t i = 0; i < n; i++) {
        struct member *member = members->items[i];
        VEC_SORT(&member->children, compare_members);
        VEC_FOR_EACH (child, &member->children) {
            members->items[n++] = *child;
        }
    }
}

static void
set_listed_limits(struct sched *sched, struct member *member)
{
    VEC_FOR_EACH (group, &member->spec->groups) {
        VEC_FOR_EACH (flavor, &group->flavors) {
            for (size_t i = 0; i < group->resources.n; i++) {
                struct cell *cell =
                    member_get_cell(sched, member, flavor->flavor, group->resources.items[i]);
                if (!cell->listed) {
                    cell->listed = true;
                    cell_set_limits(cell, &flavor->quotas[i]);
                }
                if (member->is_queue) {
                    VEC_PUSH(&member_queue(member)->offers, cell);
                }
            }
        }
    }
}

/* Completes a member's cells, once its children's are, and adds them to its parent's. */
static void
sum_upward(struct sched *sched, struct member *member)
{
    if (member->spec) {
        set_listed_limits(sched, member);
    }
    struct member *parent = member->parent;
    VEC_FOR_EACH (item, &member->cells) {
        struct cell *cell = *item;
        if (!cell->listed) {
            cell_set_limits(cell, NULL);
        }
        if (parent) {
            cell->parent = member_get_cell(sched, parent, cell->flavor, cell->resource);
            cell->parent->quota += cell->quota - cell->guaranteed;
            for (int ledger = LEDGER_HELD; ledger <= LEDGER_PLANNED; ledger++) {
                cell->parent->used[ledger] += MAX(cell->used[ledger] - cell->guaranteed, 0);
            }
        }
    }
    if (parent) {
        parent->height = MAX(parent->height, member->height + 1);
    }
}

static struct realm *
realm_for_root(struct sched *sched, const struct member *root)
{
    bool on_nodes = false;
    VEC_FOR_EACH (cell, &root->cells) {
        on_nodes |= (*cell)->on_nodes;
    }
    if (on_nodes && sched->node_realm) {
        return sched->node_realm;
    }
    struct realm *realm = xcalloc(1, sizeof *realm);
    realm->sweep = ++sched->stamp; /* So that no shape seems tried already, as on a standby. */
    realm->deadline = USEC_NEVER;
    list_init(&realm->claimants);
    VEC_PUSH(&sched->realms, realm);
    if (on_nodes) {
        sched->node_realm = realm;
    }
    return realm;
}

/* Sets what a member takes from its parent, which is complete. */
static void
inherit(struct sched *sched, struct member *member)
{
    const struct member *parent = member->parent;
    VEC_FOR_EACH (item, &member->cells) {
        struct cell *cell = *item;
        const struct flavor *flavor = table_find(&sched->flavors, NULL, cell->flavor);
        cell->on_nodes = flavor && flavor->topology;
        cell->top = parent ? cell->parent->top : cell;
        cell->capacity =
            parent ? MIN(cell->guaranteed + cell->parent->capacity, cell->maximum) : cell->quota;
    }
    share_prepare(member);

    member->realm = parent ? parent->realm : realm_for_root(sched, member);
    member->depth = parent ? parent->depth + 1 : 0;
    member->weight = member->spec ? member->spec->weight : 1;
    member->fence =
        !parent || (member->cohort && member->cohort->preemption_fence) ? member : parent->fence;
    member->min_runtime = parent ? parent->min_runtime : 0;
    if (member->spec && member->spec->min_runtime >= 0) {
        member->min_runtime = member->spec->min_runtime;
    }
    if (member->cohort && member->cohort->meta.error) {
        member->broken = member;
    } else if (parent) {
        member->broken = parent->broken;
    }
    if (!parent) {
        VEC_PUSH(&member->realm->roots, member);
    }
    if (member->is_queue) {
        member_queue(member)->parked_since = member->realm->sweep;
        VEC_PUSH(&member->realm->queues, member_queue(member));
    }
}

void
trees_rebuild(struct sched *sched)
{
    member_vec members = {0};
    realms_destroy(sched);
    gather_members(sched, &members);
    cut_cycles(sched, &members);
    order_top_down(&members);
    for (size_t i = members.n; i--;) {
        sum_upward(sched, members.items[i]);
    }
    VEC_FOR_EACH (member, &members) {
        inherit(sched, *member);
    }
    VEC_DESTROY(&members);
    sched->stale = false;
    realms_wake(sched);
}

static void
realm_make_busy(struct sched *sched, struct realm *realm)
{
    if (!list_is_linked(&realm->busy_link)) {
        list_append(&sched->busy, &realm->busy_link);
    }
}

void
realm_wake(struct sched *sched, struct realm *realm)
{
    if (realm) {
        sched->version++;
        realm->looked = false;
        *(sched->deciding ? &realm->unsettled : &realm->woken) = true;
        realm_make_busy(sched, realm);
    }
}

void
realms_wake(struct sched *sched)
{
    VEC_FOR_EACH (realm, &sched->realms) {
        realm_wake(sched, *realm);
    }
}

void
realm_wake_at(struct sched *sched, struct realm *realm, usec_t time)
{
    realm->deadline = MIN(realm->deadline, time);
    sched->deadline = MIN(sched->deadline, time);
}

void
queue_open(struct sched *sched, struct queue *queue)
{
    struct realm *realm = queue->member.realm;
    if (realm) {
        queue->open = true;
        if (!queue->contending) {
            queue->contending = true;
            VEC_PUSH(&realm->contenders, queue);
        }
        realm_make_busy(sched, realm);
    }
}
