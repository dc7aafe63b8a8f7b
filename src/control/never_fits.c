#include "never_fits.h"

#include "control/devices/device_watches.h"
#include "control/reconcile/sync_quota_objects.h"
#include "control/workload/pod_defaults.h"
#include "control/workload/time_limit.h"
#include "usher/base/clock.h"
#include "usher/forecast/feasibility.h"
#include "usher/sched/devices.h"
#include "usher/sched/policy.h"

#define NEVER_STARTS "the job can never start as it is: "

/* How the keys begin of the taints that a node has only while it is cordoned, in trouble, or being
 * added or removed by an autoscaler. */
static const char *const temporary_taints[] = {
    "node.kubernetes.io/",
    "node.cloudprovider.kubernetes.io/",
    "ToBeDeletedByClusterAutoscaler",
    "startup-taint.cluster-autoscaler.kubernetes.io/",
    "karpenter.sh/",
};

struct never_fits {
    struct records *records;
    struct sched_policy policy;
    struct feasibility *feasibility;
};

static void
on_quota_object(void *aux, const struct store_change *change)
{
    struct never_fits *fits = aux;
    sync_quota_object_to(feasibility_sched(fits->feasibility), fits->records->cache, change->store,
                         change->meta, change->new);
}

static void
on_policy(void *aux, const struct store_change *change)
{
    struct never_fits *fits = aux;
    const struct policy *policy = (const struct policy *) change->meta;
    feasibility_set_policy(fits->feasibility, policy->kind, policy->meta.name, change->new);
}

static void
on_device_class(void *aux, const struct store_change *change)
{
    struct never_fits *fits = aux;
    sched_set_device_class(feasibility_sched(fits->feasibility), change->meta->name, change->new);
}

static bool
is_temporary(const struct taint *taint)
{
    for (size_t i = 0; i < ARRAY_SIZE(temporary_taints); i++) {
        if (str_has_prefix(str_or(taint->key, ""), temporary_taints[i])) {
            return true;
        }
    }
    return false;
}

/* Returns a new reference to 'node' as it is when nothing is wrong with it. */
static const struct node *
as_healthy(const struct node *node)
{
    struct node *healthy = rc_new(sizeof *healthy);
    *healthy = *(const struct node *) rc_adopt(healthy, rc_ref(node));
    healthy->ready = true;
    healthy->cordoned = false;
    struct taint *taints = rc_array(healthy, node->taints.n, sizeof *taints);
    healthy->taints = (taint_span){taints, 0};
    VEC_FOR_EACH (taint, &node->taints) {
        if (!is_temporary(taint)) {
            taints[healthy->taints.n++] = *taint;
        }
    }
    return healthy;
}

static void
on_node(void *aux, const struct store_change *change)
{
    struct never_fits *fits = aux;
    const struct node *node = change->new;
    node = node && (!node->ready || node->cordoned || node->taints.n) ? as_healthy(node)
                                                                      : rc_ref(node);
    sched_set_node(feasibility_sched(fits->feasibility), change->meta->name, node);
    rc_unref(node);
}

struct never_fits *
never_fits_create(const struct policy_watches *policies)
{
    struct records *records = policies->records;
    struct never_fits *fits = xcalloc(1, sizeof *fits);
    fits->records = records;

    /* Past usage only orders workloads, so there is no need to keep it twice. */
    fits->policy = records->runtime->config->sched;
    fits->policy.admission_fair_sharing = false;
    fits->policy.history = (struct history_policy){0};
    static const struct sched_listener no_listener;
    struct sched *blank = sched_create(&fits->policy, &no_listener, NULL);
    fits->feasibility = feasibility_create(blank, clock_wall());
    sched_destroy(blank);

    sync_quota_objects_subscribe(records->cache, on_quota_object, fits);
    store_subscribe(records->cache->nodes, on_node, fits);
    if (records->devices->stores[DEVICE_CLASSES]) {
        store_subscribe(records->devices->stores[DEVICE_CLASSES], on_device_class, fits);
    }

    /* A Budget has a warning of its own. */
    store_subscribe(policies->stores[POLICY_QUEUE_POLICY], on_policy, fits);
    store_subscribe(policies->stores[POLICY_RESERVATION], on_policy, fits);
    return fits;
}

void
never_fits_destroy(struct never_fits *fits)
{
    feasibility_destroy(fits->feasibility);
    free(fits);
}

static bool
has_cause(const struct wait_reason *reason, enum wait_cause first, enum wait_cause last)
{
    VEC_FOR_EACH (clause, reason) {
        if (clause->cause >= first && clause->cause <= last) {
            return true;
        }
    }
    return false;
}

static bool
requires_one_domain(const struct demand *demand, const char *pod_set)
{
    VEC_FOR_EACH (pods, demand) {
        if (str_equal(pods->name, pod_set)) {
            return pods->topology->mode == TOPOLOGY_REQUIRED;
        }
    }
    return false;
}

/* Whether some flavor has the quota, and either no nodes or just too few.  An autoscaler may add
 * more.  It is not expected to make a node or a domain larger. */
static bool
needs_more_nodes(const struct wait_reason *reason, const struct demand *demand)
{
    bool one_domain = false;
    VEC_FOR_EACH (clause, reason) {
        if (clause->cause == WAIT_POD_SET) {
            one_domain = requires_one_domain(demand, clause->names[0]);
        }
        /* The clause after WAIT_LAYERS counts the outermost slices that fit. */
        bool some_fit = clause->cause == WAIT_FEW_FIT ||
                        (clause->cause == WAIT_LAYERS && clause[1].amounts[0] > 0);
        if (clause->cause == WAIT_NO_DOMAINS || (some_fit && !one_domain)) {
            return true;
        }
    }
    return false;
}

/* Leaves out the clauses on what is in use, which are of the empty scheduler. */
static void
print_lasting(const struct wait_reason *reason, struct buf *message)
{
    struct wait_reason lasting = {reason->items, 0, 0};
    while (lasting.n < reason->n && reason->items[lasting.n].cause < WAIT_COHORT_MAXIMUM) {
        lasting.n++;
    }
    wait_reason_print(&lasting, message);
}

/* Returns a new reference to the demand of the fewest pods that the job would start with, and
 * stores whether those are fewer than it asks for. */
static const struct demand *
smallest_demand(const struct workload_record *record, bool *is_partial)
{
    struct reclaimable optional = {0};
    VEC_FOR_EACH (set,
                  record->workload ? record->workload->pod_sets : record->owner->job->pod_sets) {
        if (set->min_count > 0 && set->min_count < set->count) {
            optional = (struct reclaimable){set->name, set->count - set->min_count};
        }
    }
    *is_partial = optional.count && record_config(record)->sched.partial_admission;
    return record_demand(record, &(reclaimable_span){&optional, *is_partial});
}

/* Whether the job lacks only a template, a class or published devices, which may come any time. */
static bool
awaits_devices(const struct demand *demand)
{
    VEC_FOR_EACH (pods, demand) {
        if (pods->devices && pods->devices->escapes_charge) {
            return false;
        }
    }
    return demand->error && demand->error == demand_device_error(demand);
}

/* A driver may withdraw its slices while it restarts, so the nodes' devices are not counted. */
static bool
try_alone(struct never_fits *fits, const struct workload_record *record, struct buf *message)
{
    bool is_partial;
    const struct demand *demand = smallest_demand(record, &is_partial);
    struct sched_workload workload = {
        .namespace = record->namespace,
        .name = record->namespace,
        .local_queue = record_queue_name(record),
        .user = record_known_user(record),
        .demand = demand_assume_devices(demand),
    };
    struct wait_reason reason = {0};
    feasibility_try(fits->feasibility, &workload, clock_wall(), &reason);
    bool never = reason.n && !awaits_devices(demand) &&
                 !has_cause(&reason, WAIT_NO_LOCAL_QUEUE, WAIT_CLUSTER_QUEUE_INACTIVE) &&
                 !needs_more_nodes(&reason, workload.demand);
    if (never && workload.demand->error) {
        buf_printf(message, NEVER_STARTS "%s", workload.demand->error);
    } else if (never) {
        buf_printf(message, "the job can never fit %sClusterQueue %s%s: ",
                   has_cause(&reason, WAIT_NONE_FIT, WAIT_LAYERS) ? "the present nodes of " : "",
                   record_cluster_queue_name(record),
                   is_partial ? ", even at its smallest size" : "");
        print_lasting(&reason, message);
    }
    wait_reason_destroy(&reason);
    rc_unref(workload.demand);
    rc_unref(demand);
    return never;
}

bool
never_fits_check(struct never_fits *fits, const struct workload_record *record, struct buf *message)
{
    const struct cache *cache = fits->records->cache;
    if (runtime_is_listing(cache->runtime) ||
        !store_get(cache->namespaces, NULL, record->namespace) || !record_cluster_queue(record)) {
        return false;
    }
    if (time_limit_is_excessive(record, NULL)) {
        buf_add_string(message, NEVER_STARTS);
        return time_limit_is_excessive(record, message);
    }
    return try_alone(fits, record, message);
}
