#include "failed_nodes.h"

#include "control/pods/pod_index.h"
#include "usher/model/names.h"

#define MAX_UNHEALTHY_NODES 8 /* The CRD's limit. */
#define RETRY_PERIOD (5 * USEC_SECOND)

struct failed_nodes {
    struct pod_index *pod_index;
    struct runtime *runtime;
    struct records *records;
    struct table by_hostname; /* Each struct node_health, by (NULL, hostname label). */
    bool places_pods;         /* Some flavor has had a topology. */
};

/* The health of the node with one hostname label, which is how placements name nodes. */
struct node_health {
    struct failed_nodes *nodes;
    const struct node *node; /* The store keeps it alive. */
    struct timer timeout;    /* Runs while the node is not ready. */
    bool timed_out;
    bool shared; /* Another node has had its hostname, as while one machine replaces another. */
};

static bool
is_by_hostname(const struct placement *placement)
{
    return placement && placement->levels.n == 1 &&
           str_equal(placement->levels.items[0], LABEL_HOSTNAME);
}

static bool
depends_on_node(const struct workload_record *record, const void *hostname)
{
    if (!record->entry || !sched_workload(record->entry)->admission) {
        return false;
    }
    VEC_FOR_EACH (assignment, &sched_workload(record->entry)->admission->assignments) {
        const struct placement *placement = assignment->placement;
        if (is_by_hostname(placement) &&
            atoms_contain(placement->values, placement->n_domains, hostname)) {
            return true;
        }
    }
    return record->assumed->failed_nodes.n > 0; /* This node may replace a failed one. */
}

static atom_t
hostname_of(const struct node *node)
{
    return node ? labels_get(&node->labels, LABEL_HOSTNAME) : NULL;
}

static void
on_timeout(struct timer *timer)
{
    struct node_health *health = CONTAINER_OF(timer, struct node_health, timeout);
    health->timed_out = true;
    if (health->nodes->places_pods) {
        records_enqueue_if(health->nodes->records, depends_on_node, hostname_of(health->node));
    }
}

static void
health_destroy(struct node_health *health)
{
    timer_cancel(health->nodes->runtime->loop, &health->timeout);
    free(health);
}

/* A node with this hostname, and a ready one if there is any; or NULL. */
static const struct node *
search_nodes(const struct failed_nodes *nodes, atom_t hostname)
{
    const struct node *found = NULL;
    TABLE_FOR_EACH (const struct node, node, &nodes->records->cache->nodes->objects) {
        if (hostname_of(node) == hostname && (!found || !found->ready)) {
            found = node;
        }
    }
    return found;
}

/* 'node' now has 'hostname'.  It is NULL if a node has lost that hostname. */
static void
health_update(struct failed_nodes *nodes, atom_t hostname, const struct node *node)
{
    struct node_health *health = table_find(&nodes->by_hostname, NULL, hostname);
    if (!health) {
        health = xmalloc(sizeof *health);
        *health = (struct node_health){.nodes = nodes, .node = node, .timeout.fire = on_timeout};
        table_put(&nodes->by_hostname, NULL, hostname, health);
    }
    health->shared |= node && node->meta.name != health->node->meta.name;
    node = health->shared ? search_nodes(nodes, hostname) : node;
    if (!node) {
        health_destroy(table_remove(&nodes->by_hostname, NULL, hostname));
        return;
    }
    health->node = node;
    if (node->ready) {
        timer_cancel(nodes->runtime->loop, &health->timeout);
        health->timed_out = false;
    } else if (!health->timed_out && !timer_is_armed(&health->timeout)) {
        timer_start(nodes->runtime->loop, &health->timeout,
                    nodes->runtime->config->not_ready_timeout);
    }
}

static void
on_node(void *aux, const struct store_change *change)
{
    struct failed_nodes *nodes = aux;
    const struct node *old = change->old, *new = change->new;
    if (hostname_of(new)) {
        health_update(nodes, hostname_of(new), new);
    }
    if (hostname_of(old) && hostname_of(old) != hostname_of(new)) {
        health_update(nodes, hostname_of(old), NULL);
    }
    if (nodes->places_pods && (!old || !new || !node_equal(old, new))) {
        records_enqueue_if(nodes->records, depends_on_node, hostname_of(old ? old : new));
    }
}

static void
on_flavor(void *aux, const struct store_change *change)
{
    struct failed_nodes *nodes = aux;
    const struct flavor *flavor = change->new;
    if (flavor && flavor->topology && nodes->runtime->config->topology_aware) {
        nodes->places_pods = true;
        pod_index_count_other_pods(nodes->pod_index);
    }
}

struct failed_nodes *
failed_nodes_create(struct pod_index *pod_index)
{
    struct failed_nodes *nodes = xmalloc(sizeof *nodes);
    *nodes = (struct failed_nodes){pod_index, pod_index->runtime, .records = pod_index->records};
    store_subscribe(nodes->records->cache->flavors, on_flavor, nodes);
    store_subscribe(nodes->records->cache->nodes, on_node, nodes);
    return nodes;
}

void
failed_nodes_destroy(struct failed_nodes *nodes)
{
    TABLE_DESTROY_WITH(&nodes->by_hostname, health_destroy);
    free(nodes);
}

/* How long a pod may be on a node, from worst to best. */
enum tolerance {
    NOT_TOLERATED,
    TOLERATED_FOR_A_TIME,
    TOLERATED,
};

static enum tolerance
tolerance_in(const toleration_span *tolerations, const struct taint *taint)
{
    const struct toleration *toleration = tolerations_find(tolerations, taint);
    if (!toleration) {
        return NOT_TOLERATED;
    }
    return toleration->seconds < 0 ? TOLERATED : TOLERATED_FOR_A_TIME;
}

/* This must count every toleration that placement does, or a job would be evicted from a node and
 * placed on it again without end.  A started job's own templates also have those that its admission
 * checks added. */
static enum tolerance
tolerance_of(const struct workload_record *record, const struct assignment *assignment,
             const struct taint *taint)
{
    const struct pod_sets *sets =
        record->owner->job ? record->owner->job->pod_sets : record->workload->pod_sets;
    const struct pod_set *set = pod_sets_find(sets, assignment->pod_set);
    enum tolerance best = set ? tolerance_in(&set->spec->tolerations, taint) : NOT_TOLERATED;
    VEC_FOR_EACH (pods, sched_workload(record->entry)->demand) {
        if (pods->name == assignment->pod_set) {
            best = MAX(best, tolerance_in(&pods->spec->tolerations, taint));
        }
    }
    VEC_FOR_EACH (grant, &assignment->grants) {
        const struct flavor *flavor =
            store_get(record->records->cache->flavors, NULL, grant->flavor);
        if (flavor) {
            best = MAX(best, tolerance_in(&flavor->tolerations, taint));
        }
    }
    return best;
}

static enum tolerance
tolerance_of_node(const struct workload_record *record, const struct assignment *assignment,
                  const struct node *node)
{
    enum tolerance worst = node->ready && !node->cordoned ? TOLERATED : NOT_TOLERATED;
    VEC_FOR_EACH (taint, &node->taints) {
        if (taint_blocks_scheduling(taint)) {
            worst = MIN(worst, tolerance_of(record, assignment, taint));
        }
    }
    return worst;
}

/* The states of those of a Workload's pods that were sent to one node. */
struct occupancy {
    bool running;       /* Some pod is bound and not deleted. */
    bool terminating;   /* Some pod is bound and deleted. */
    bool unschedulable; /* kube-scheduler finds no room for some pod. */
    bool waiting;       /* Some pod is not bound yet. */
    int32_t n_bound;
};

/* Filled at its first use, since that takes a walk over all pods, and most nodes are healthy. */
struct occupancies {
    const struct workload_pods *pods; /* NULL once they have been walked, or if there are none. */
    bool any_unbound;

    /* By (pod set, hostname).  NULL stands for all pod sets, and for pods that are still gated. */
    struct table by_node;
};

static void
occupancies_add(struct occupancies *occupancies, atom_t pod_set, atom_t hostname,
                const struct pod *pod)
{
    struct occupancy *occupancy = table_find(&occupancies->by_node, pod_set, hostname);
    if (!occupancy) {
        occupancy = xcalloc(1, sizeof *occupancy);
        table_put(&occupancies->by_node, pod_set, hostname, occupancy);
    }
    occupancy->n_bound += pod->node != NULL;
    occupancy->terminating |= pod->killed_at && pod->node;
    if (!pod->killed_at) {
        occupancy->running |= pod->node != NULL;
        occupancy->unschedulable |= pod->unschedulable;
        occupancy->waiting |= !pod->node;
        occupancies->any_unbound |= !pod->node;
    }
}

static struct occupancy
occupancies_get(struct occupancies *occupancies, atom_t pod_set, atom_t hostname)
{
    if (occupancies->pods) {
        WORKLOAD_PODS_FOR_EACH (tracked, occupancies->pods) {
            const struct pod *pod = &tracked->pod;
            if (pod->phase == POD_LIVE) {
                atom_t sent_to = pod->gate ? NULL : labels_get(pod->node_selector, LABEL_HOSTNAME);
                occupancies_add(occupancies, NULL, sent_to, pod);
                if (pod->pod_set) {
                    occupancies_add(occupancies, pod->pod_set, sent_to, pod);
                }
            }
        }
        occupancies->pods = NULL;
    }
    const struct occupancy *occupancy = table_find(&occupancies->by_node, pod_set, hostname);
    return occupancy ? *occupancy : (struct occupancy){0};
}

static bool
any_unschedulable(const struct workload_pods *pods)
{
    WORKLOAD_PODS_FOR_EACH (tracked, pods) {
        if (tracked->pod.unschedulable) {
            return true;
        }
    }
    return false;
}

typedef VEC(struct staying_pods) staying_vec;

/* Whether a pod set's pods in one domain must move.  If some may stay, appends their number to
 * 'staying'.  An overcommitted node matters only if some pod of the Workload is 'unschedulable'. */
static bool
has_failed(const struct failed_nodes *nodes, const struct workload_record *record,
           const struct assignment *assignment, size_t domain, bool unschedulable,
           struct occupancies *occupancies, staying_vec *staying)
{
    atom_t hostname = assignment->placement->values[domain];
    const struct node_health *health = table_find(&nodes->by_hostname, NULL, hostname);
    bool lost = !health || !health->node->reports_readiness || health->timed_out;
    enum tolerance tolerance =
        lost ? NOT_TOLERATED : tolerance_of_node(record, assignment, health->node);
    bool crowded =
        !lost && unschedulable && sched_node_is_overcommitted(record->records->sched, hostname);
    if (tolerance == TOLERATED && !crowded) {
        return false;
    }
    struct occupancy pods = occupancies_get(occupancies, NULL, hostname);
    if (tolerance != NOT_TOLERATED) {
        return (crowded && pods.unschedulable) ||
               (tolerance == TOLERATED_FOR_A_TIME && pods.terminating && !pods.running);
    }
    if (!pods.running) {
        /* A node whose pods have finished is no loss, unless another pod needs their slots. */
        return occupancies->any_unbound ||
               !reclaimable_get(&record->workload->extras->reclaimable, assignment->pod_set);
    }
    if (lost || !health->node->ready) {
        return lost;
    }
    int32_t n_places = assignment->placement->counts[domain];
    struct occupancy own = occupancies_get(occupancies, assignment->pod_set, hostname);
    bool wanted = own.waiting || occupancies_get(occupancies, assignment->pod_set, NULL).waiting;
    int32_t n_staying = wanted ? own.n_bound : n_places;
    VEC_PUSH(staying, (struct staying_pods){assignment->pod_set, hostname, n_staying});
    return n_staying < n_places;
}

static void
find_failed(const struct failed_nodes *nodes, const struct workload_record *record,
            atom_vec *failed, staying_vec *staying)
{
    const struct workload_pods *pods = record->pods;
    bool unschedulable = pods && any_unschedulable(pods);
    struct occupancies occupancies = {.pods = pods};
    VEC_FOR_EACH (assignment, &record->workload->admission->assignments) {
        const struct placement *placement = assignment->placement;
        for (size_t i = 0; is_by_hostname(placement) && i < placement->n_domains; i++) {
            atom_t hostname = placement->values[i];
            if (has_failed(nodes, record, assignment, i, unschedulable, &occupancies, staying) &&
                !ATOMS_CONTAIN(failed, hostname)) {
                VEC_PUSH(failed, hostname);
            }
        }
    }
    TABLE_DESTROY_WITH(&occupancies.by_node, free);
}

static void
evict_unreplaced(struct workload_record *record)
{
    struct buf names = {0};
    VEC_FOR_EACH (hostname, &record->assumed->failed_nodes) {
        buf_separate(&names, ", ");
        buf_add_string(&names, str_or(*hostname, ""));
    }
    char *message = xasprintf(
        "Workload was evicted as there was no replacement for unhealthy node(s): %s", names.data);
    assume_eviction(record, &(struct eviction){EVICTION_NODE_FAILURES, NULL, message});
    free(message);
    buf_destroy(&names);
}

static void
replace(struct workload_record *record, const struct node_failures *failures)
{
    struct assumed *assumed = assumed_edit(record);
    assumed->admission = sched_replace_nodes(record->records->sched, record->entry, failures);
    if (assumed->admission) {
        assumed->replaces = true;
        assumed_forget_failed_nodes(record);
    } else if (record_config(record)->replacement_fail_fast) {
        evict_unreplaced(record);
    }
}

/* Nothing would take the place of a plain Pod, so another node is of no use to it. */
static bool
is_bound_plain_pod(const struct workload_record *record)
{
    const struct queued_pod *leader = record_group(record)->leader;
    return leader && leader->bound && record->owner->job->kind == &pod_kind;
}

void
failed_nodes_replace(const struct failed_nodes *nodes, struct workload_record *record)
{
    assumed_forget_failed_nodes(record);
    if (!nodes->pod_index->other_pods || !nodes->runtime->config->replace_failed_nodes ||
        record->assumed->admission || record->assumed->eviction || !record_may_run(record) ||
        record_job_is_over(record) || is_bound_plain_pod(record)) {
        return;
    }
    atom_vec *failed = &assumed_edit(record)->failed_nodes;
    staying_vec staying = {0};
    find_failed(nodes, record, failed, &staying);
    if (failed->n) {
        replace(record,
                &(struct node_failures){{failed->items, failed->n}, {staying.items, staying.n}});
    }
    VEC_DESTROY(&staying);
}

bool
failed_nodes_include(const struct workload_record *record, const struct placement *placement,
                     size_t domain)
{
    const atom_vec *failed = &record->assumed->failed_nodes;
    return failed->n && is_by_hostname(placement) &&
           ATOMS_CONTAIN(failed, placement->values[domain]);
}

void
failed_nodes_report(struct status_edit *edit)
{
    const atom_vec *failed = &edit->record->assumed->failed_nodes;
    const atom_span *stored = &edit->workload->extras->unhealthy_nodes;
    bool evicted = conditions_if_true(&edit->conditions, WORKLOAD_EVICTED);
    size_t n = evicted ? 0 : MIN(failed->n, MAX_UNHEALTHY_NODES);
    bool same = n == stored->n;
    for (size_t i = 0; i < n; i++) {
        same &= ATOMS_CONTAIN(stored, failed->items[i]);
    }
    if (n) {
        /* Try again later, since no event tells this record that a node has been freed. */
        status_edit_reached(edit, edit->now + RETRY_PERIOD);
    }
    if (!same) {
        cJSON *array = n ? json_new_array() : NULL;
        for (size_t i = 0; i < n; i++) {
            json_add_string(json_add_object(array, NULL), "name", failed->items[i]);
        }
        patch_set(&edit->patch, "status", "unhealthyNodes", array);
    }
}
