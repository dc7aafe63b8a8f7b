#include "backtrack.h"

#include "domain_counts.h"
#include "greedy.h"
#include "node_counts.h"
#include "shared_devices.h"

/* The limit for each stage.  A step is about the work of counting one node. */
#define MAX_STEPS 1000000
#define STEPS_PER_TRY 32

/* Stage two skips a domain in which more nodes than this have room. */
#define MAX_ENUMERATED_NODES 128

/* A domain that holds a gang if no other gang is placed. */
struct gang_scope {
    uint32_t domain;
    int64_t units;
};

struct gang_task {
    struct gang *gang;
    VEC(struct gang_scope) scopes; /* The tightest first. */
    double pressure;               /* The gang's pods, as a share of the room in its scopes. */
};

struct backtrack {
    struct gang_task tasks[MAX_POD_SETS];
    size_t n_tasks;
    bool enumerating;
    int64_t steps_left;
};

static bool place_from(struct backtrack *search, size_t i);

static int
compare_scopes(const void *a_, const void *b_)
{
    const struct gang_scope *a = a_;
    const struct gang_scope *b = b_;
    return a->units != b->units ? COMPARE(a->units, b->units) : COMPARE(a->domain, b->domain);
}

static int
compare_tasks(const void *a_, const void *b_)
{
    const struct gang_task *a = a_;
    const struct gang_task *b = b_;
    int order = COMPARE(b->gang->mode == TOPOLOGY_REQUIRED, a->gang->mode == TOPOLOGY_REQUIRED);
    order = order ? order : COMPARE(b->pressure, a->pressure);
    return order ? order : COMPARE(a->gang->workers.index, b->gang->workers.index);
}

static bool
task_init(struct gang_task *task, struct gang *gang)
{
    struct domain_counts counts;
    domain_counts_init(&counts, gang, ROOT_DOMAIN, false);
    struct range range = counts.domains[gang->mode == TOPOLOGY_REQUIRED ? gang->depth : 0];

    int64_t pods = 1;
    *task = (struct gang_task){.gang = gang};
    for (uint32_t domain = range.begin; domain < range.end; domain++) {
        if (domain_counts_holds(&counts, domain)) {
            VEC_PUSH(&task->scopes, (struct gang_scope){domain, counts.beside[domain].units});
            pods += counts.alone[domain].pods;
        }
    }
    VEC_SORT(&task->scopes, compare_scopes);
    task->pressure = gang->workers.count / (double) pods;
    return task->scopes.n;
}

static bool
is_at_least(const struct pod_demand *larger, const struct pod_demand *pods)
{
    VEC_FOR_EACH (amount, &pods->node) {
        if (amounts_get(&larger->node, amount->resource) < amount->value) {
            return false;
        }
    }
    return (!pods->devices || larger->devices == pods->devices) &&
           pod_constraints_equal(larger->spec, pods->spec);
}

/* Whether the request has more pods like the workers of 'gang', or larger, than the nodes have room
 * for.  This avoids the search in the commonest case, where the nodes are simply too full. */
static bool
is_outnumbered(const struct gangs *gangs, const struct gang *gang)
{
    int64_t spare = 0;
    const struct node_counts *per_node =
        node_counts_get(gang->tree, gang->workers.pods, gang->assume_empty);
    for (size_t slot = 0; slot < gang->tree->slots.n; slot++) {
        spare += per_node->pods[slot];
    }
    VEC_FOR_EACH (other, gangs) {
        if (other->tree == gang->tree && is_at_least(other->workers.pods, gang->workers.pods)) {
            spare -= other->workers.count;
        }
    }
    return spare < 0;
}

static bool
spend(struct backtrack *search, const struct gang *gang, uint32_t scope)
{
    struct range slots = gang->tree->domains.items[scope].slots;
    search->steps_left -= STEPS_PER_TRY + (slots.end - slots.begin);
    return search->steps_left > 0;
}

/* The state of stage two while it distributes one member's pods over the nodes of a scope. */
struct enumeration {
    struct backtrack *search;
    size_t task;
    uint32_t scope;
    struct gang_member *member;
    struct binding nodes[MAX_ENUMERATED_NODES]; /* 'count' is the most that each can take. */
    size_t n_nodes;
};

static bool enumerate(struct backtrack *search, size_t task, uint32_t scope,
                      struct gang_member *member);

/* Whether the workers' bindings so far, which are sorted by slot, split no slice.  Unless
 * 'complete' is true, the last domain is not checked, because it may get more pods. */
static bool
slices_hold(const struct gang *gang, bool complete)
{
    const struct binding *bindings = gang->workers.bindings.items;
    size_t n = gang->workers.bindings.n;
    for (const struct gang_layer *layer = gang->layers; layer < gang->layers + gang->n_layers;
         layer++) {
        int64_t short_slice = gang->workers.count % layer->size;
        int64_t count = 0;
        for (size_t i = 0; i < n; i++) {
            count += bindings[i].count;
            bool closes =
                i + 1 == n
                    ? complete
                    : domain_tree_ancestor(gang->tree, bindings[i].slot, layer->depth) !=
                          domain_tree_ancestor(gang->tree, bindings[i + 1].slot, layer->depth);
            if (closes && count % layer->size) {
                if (count % layer->size != short_slice) {
                    return false;
                }
                short_slice = count = 0;
            }
        }
    }
    return true;
}

/* Tries each way to put 'left' pods on the nodes from index 'next' on, which hold 'room' pods. */
static bool
distribute(struct enumeration *e, size_t next, int32_t left, int64_t room)
{
    struct backtrack *search = e->search;
    struct gang *gang = search->tasks[e->task].gang;
    struct gang_member *member = e->member;
    if (member == &gang->workers && !slices_hold(gang, !left)) {
        return false;
    }
    if (!left) {
        return member == &gang->leader ? enumerate(search, e->task, e->scope, &gang->workers)
                                       : place_from(search, e->task + 1);
    }

    for (; next < e->n_nodes && room >= left; next++) {
        struct binding binding = e->nodes[next];
        struct topo_node *node = gang->tree->slots.items[binding.slot];
        room -= binding.count;
        binding.count = MIN(binding.count, left);
        if (gang->shares_devices) {
            search->steps_left -= STEPS_PER_TRY;
            binding.count = shared_devices_room(gang, member, binding.slot, binding.count);
        }
        for (; binding.count > 0 && left - binding.count <= room && search->steps_left > 0;
             binding.count--) {
            search->steps_left -= STEPS_PER_TRY / 2;
            VEC_PUSH(&member->bindings, binding);
            topo_node_use_pods(node, USE_OTHER, member->pods, binding.count);
            bool found = distribute(e, next + 1, left - binding.count, room);
            topo_node_use_pods(node, USE_OTHER, member->pods, -binding.count);
            if (found) {
                return true;
            }
            member->bindings.n--;
        }
    }
    return false;
}

static bool
enumerate(struct backtrack *search, size_t task, uint32_t scope, struct gang_member *member)
{
    const struct gang *gang = search->tasks[task].gang;
    const struct node_counts *per_node =
        node_counts_get(gang->tree, member->pods, gang->assume_empty);
    struct range slots = gang->tree->domains.items[scope].slots;
    struct enumeration e = {search, task, scope, member, .n_nodes = 0};
    int64_t room = 0;

    for (uint32_t slot = slots.begin; slot < slots.end; slot++) {
        if (per_node->pods[slot]) {
            if (e.n_nodes == MAX_ENUMERATED_NODES) {
                return false;
            }
            e.nodes[e.n_nodes++] = (struct binding){slot, per_node->pods[slot]};
            room += per_node->pods[slot];
        }
    }
    member->bindings.n = 0;
    return spend(search, gang, scope) && distribute(&e, 0, member->count, room);
}

static bool
place_in(struct backtrack *search, size_t i, uint32_t scope)
{
    struct gang *gang = search->tasks[i].gang;
    if (search->enumerating && i + 1 < search->n_tasks) {
        return greedy_fits(gang, scope) &&
               enumerate(search, i, scope, gang->leader.pods ? &gang->leader : &gang->workers);
    }
    if (!greedy_place(gang, scope)) {
        return false;
    }
    gang_occupy(gang, 1);
    bool found = place_from(search, i + 1);
    gang_occupy(gang, -1);
    return found;
}

/* Whether each gang after task 'next' still fits by itself. */
static bool
later_gangs_fit(struct backtrack *search, size_t next)
{
    for (size_t i = next + 1; i < search->n_tasks; i++) {
        const struct gang *gang = search->tasks[i].gang;
        if (!spend(search, gang, ROOT_DOMAIN) || !greedy_fits(gang, ROOT_DOMAIN)) {
            return false;
        }
    }
    return true;
}

static bool
place_from(struct backtrack *search, size_t i)
{
    if (i == search->n_tasks) {
        return true;
    }
    if (search->enumerating && !later_gangs_fit(search, i)) {
        return false;
    }
    const struct gang_task *task = &search->tasks[i];
    VEC_FOR_EACH (scope, &task->scopes) {
        if (!spend(search, task->gang, scope->domain)) {
            return false;
        }
        if (place_in(search, i, scope->domain)) {
            return true;
        }
    }
    return false;
}

static bool
run_stage(struct backtrack *search, bool enumerating)
{
    search->enumerating = enumerating;
    search->steps_left = MAX_STEPS;
    return place_from(search, 0);
}

bool
backtrack_place(struct gangs *gangs)
{
    struct backtrack search = {0};
    bool possible = true;
    for (size_t i = 0; possible && i < gangs->n; i++) {
        struct gang *gang = &gangs->items[i];
        possible = !is_outnumbered(gangs, gang) && task_init(&search.tasks[search.n_tasks++], gang);
    }

    if (possible) {
        qsort(search.tasks, search.n_tasks, sizeof *search.tasks, compare_tasks);
        possible = run_stage(&search, false) || run_stage(&search, true);
    }
    for (size_t i = 0; i < search.n_tasks; i++) {
        VEC_DESTROY(&search.tasks[i].scopes);
    }
    return possible;
}
