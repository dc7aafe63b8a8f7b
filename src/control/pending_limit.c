#include "pending_limit.h"

#include <inttypes.h>

#include "control/podgroup/pod_groups.h"
#include "control/podgroup/serving_owners.h"
#include "usher/base/clock.h"
#include "usher/sched/policy.h"

#define LAPSE_TIME (5 * USEC_SECOND)
#define MAX_SHOWN_USER_SIZE 253

/* A submission that the scheduler does not know yet.  Counted, and the owner of its atoms. */
struct arrival {
    struct list link;
    usec_t lapses_at;
    atom_t request, namespace, local_queue, old_local_queue, user;
    int32_t n_workloads;

    /* How to tell its object.  With generateName there is no name yet, but there is a stamp. */
    const struct store *store;
    atom_t name;
    usec_t queued_at;
    bool is_update, is_resume;

    atom_t uid;      /* The object's, once the watch has brought it. */
    atom_t workload; /* The name of its Workload, if that is no job's or plain Pod's. */
};

struct pending_limit {
    struct pod_groups *groups;
    struct list arrivals;
};

static void
forget(struct arrival *arrival)
{
    list_remove(&arrival->link);
    rc_unref(arrival);
}

static bool
is_object_of(const struct arrival *arrival, const struct store_change *change,
             const struct job *job)
{
    if (arrival->store != change->store || arrival->namespace != change->meta->namespace) {
        return false;
    }
    if (arrival->uid) {
        return arrival->uid == change->meta->uid;
    }
    return change->new && (arrival->is_update || !change->old) &&
           (arrival->name ? arrival->name == change->meta->name
                          : job && job->queued_at == arrival->queued_at);
}

static void
on_change(void *limit_, const struct store_change *change)
{
    struct pending_limit *limit = limit_;
    if (list_is_empty(&limit->arrivals)) {
        return;
    }
    usec_t now = clock_monotonic();
    /* A queued pod and a serving owner both begin with a job. */
    const struct job *job = change->store == limit->groups->cache->workloads ? NULL : change->new;
    LIST_FOR_EACH_ITEM (struct arrival, arrival, link, &limit->arrivals) {
        bool matches = is_object_of(arrival, change, job);
        if (arrival->lapses_at <= now || (matches && !change->new)) {
            forget(arrival);
        } else if (matches && !arrival->uid) {
            arrival->uid = rc_atom(arrival, change->meta->uid);
            arrival->name = rc_atom(arrival, change->meta->name);
            if (job && serving_kind_of(change->json)) {
                arrival->workload = rc_adopt_string(
                    arrival, serving_owners_workload_name(limit->groups, change->new, 0));
            }
        }
    }
}

struct pending_limit *
pending_limit_create(struct pod_groups *groups)
{
    struct pending_limit *limit = xcalloc(1, sizeof *limit);
    const struct cache *cache = groups->cache;
    limit->groups = groups;
    list_init(&limit->arrivals);
    store_subscribe(cache->workloads, on_change, limit);
    store_subscribe(cache->pods, on_change, limit);
    VEC_FOR_EACH (watch, &cache->jobs->kinds) {
        store_subscribe((*watch)->store, on_change, limit);
    }
    for (size_t i = 0; i < N_SERVING_KINDS; i++) {
        if (cache->jobs->serving[i].store) {
            store_subscribe(cache->jobs->serving[i].store, on_change, limit);
        }
    }
    return limit;
}

void
pending_limit_destroy(struct pending_limit *limit)
{
    LIST_FOR_EACH_ITEM (struct arrival, arrival, link, &limit->arrivals) {
        forget(arrival);
    }
    free(limit);
}

static const struct store *
store_of(const struct cache *cache, const cJSON *object)
{
    const struct job_kind *serving = serving_kind_of(object);
    const struct job_watch *watch =
        serving ? serving_watch(cache, serving) : job_watch_of_object(cache, object);
    return watch                                                   ? watch->store
           : str_equal(json_string(object, "kind"), pod_kind.kind) ? cache->pods
                                                                   : cache->workloads;
}

static struct arrival *
arrival_create(const struct cache *cache, const struct submission *submission, usec_t now)
{
    struct arrival *arrival = rc_new(sizeof *arrival);
    arrival->lapses_at = now + LAPSE_TIME;
    arrival->request = rc_atom(arrival, submission->request);
    arrival->namespace = rc_atom(arrival, submission->namespace);
    arrival->local_queue = rc_atom(arrival, submission->local_queue);
    arrival->old_local_queue = rc_atom(arrival, submission->old_local_queue);
    arrival->user = rc_atom(arrival, submission->user);
    arrival->n_workloads = submission->n_workloads;
    arrival->store = store_of(cache, submission->object);
    arrival->name =
        rc_atom(arrival, str_nonempty(json_string(submission->object, "metadata.name")));
    arrival->queued_at = submission->queued_at;
    arrival->is_update = submission->is_update;
    arrival->is_resume = submission->is_resume;
    arrival->workload = arrival->store == cache->workloads
                            ? arrival->name
                            : rc_atom(arrival, submission->pod_group);
    return arrival;
}

static const struct workload_record *
find_record(const struct pod_groups *groups, const struct arrival *arrival)
{
    if (arrival->workload) {
        return records_find(groups->records, arrival->namespace, arrival->workload);
    }
    if (!arrival->uid) {
        return NULL;
    }
    if (arrival->store == groups->cache->pods) {
        return store_get(arrival->store, arrival->namespace, arrival->name)
                   ? pod_groups_record_of_pod(groups, arrival->namespace, arrival->name)
                   : NULL;
    }
    const struct job_record *owner = records_find_job(groups->records, arrival->uid);
    return owner ? job_record_newest(owner) : NULL;
}

/* Whether the scheduler has the workload in its queue, or is known not to be getting it. */
static bool
has_arrived(const struct pod_groups *groups, const struct arrival *arrival)
{
    const struct workload_record *record = find_record(groups, arrival);
    if (record && record->entry) {
        return sched_workload(record->entry)->local_queue == arrival->local_queue;
    }
    /* A resumed job's Workload stays inactive until the leader has written it. */
    return record && !arrival->is_resume && !list_is_linked(&record->work_link) &&
           (record->workload || !arrival->workload);
}

/* The arrival for the same workload as 'arrival', or NULL.  That is an earlier pod of its group, or
 * the same object: a client may send it again, and the API server may call the webhooks twice.  The
 * object then bears the stamp of the first call. */
static struct arrival *
find_earlier(const struct pending_limit *limit, const struct arrival *arrival, const cJSON *object)
{
    usec_t stamp = usec_parse(meta_annotation(object, ANNOTATION_QUEUED_AT));
    LIST_FOR_EACH_ITEM (struct arrival, other, link, &limit->arrivals) {
        if (other->namespace == arrival->namespace && other->store == arrival->store &&
            other->user == arrival->user &&
            (other->request == arrival->request ||
             (other->workload && other->workload == arrival->workload) ||
             (other->name ? other->name == arrival->name : other->queued_at == stamp))) {
            return other;
        }
    }
    return NULL;
}

static void
policies_over(const struct pod_groups *groups, atom_t namespace, atom_t local_queue,
              policy_vec *policies)
{
    const struct local_queue *queue =
        store_get(groups->cache->local_queues, namespace, local_queue);
    if (queue && queue->cluster_queue) {
        sched_policies_over(groups->records->sched, POLICY_QUEUE_POLICY, queue->cluster_queue,
                            policies);
    }
}

static bool
is_over(const struct pod_groups *groups, const struct policy *policy, atom_t namespace,
        atom_t local_queue)
{
    policy_vec policies = {0};
    bool found = false;
    policies_over(groups, namespace, local_queue, &policies);
    VEC_FOR_EACH (each, &policies) {
        found |= *each == policy;
    }
    VEC_DESTROY(&policies);
    return found;
}

/* A move within a policy's target adds nothing there. */
static bool
adds_to(const struct pod_groups *groups, const struct policy *policy, const struct arrival *arrival)
{
    return is_over(groups, policy, arrival->namespace, arrival->local_queue) &&
           !is_over(groups, policy, arrival->namespace, arrival->old_local_queue);
}

/* 'replaced' may be NULL. */
static bool
policy_allows(const struct pending_limit *limit, const struct policy *policy,
              const struct arrival *arrival, const struct arrival *replaced, struct buf *refusal)
{
    const struct queue_policy *queue_policy = (const void *) policy;
    int32_t most = queue_policy_limits(queue_policy, arrival->user)->pending;
    if (most == LIMIT_UNSET) {
        return true;
    }
    int64_t n = sched_user_pending(limit->groups->records->sched, queue_policy, arrival->user);
    LIST_FOR_EACH_ITEM (const struct arrival, other, link, &limit->arrivals) {
        if (other != replaced && other->user == arrival->user &&
            adds_to(limit->groups, policy, other)) {
            n += other->n_workloads;
        }
    }
    if (n + arrival->n_workloads <= most) {
        return true;
    }
    buf_printf(refusal, "QueuePolicy %s limits user ", policy->meta.name);
    json_print_shortened(str_or(arrival->user, UNKNOWN_USER), MAX_SHOWN_USER_SIZE, refusal);
    buf_printf(refusal, " to %d pending job(s) in %s %s (perUser.pending), and they have %" PRId64,
               most, target_kind_names[policy->target.kind], policy->target.name, n);
    if (arrival->n_workloads > 1) {
        buf_printf(refusal, "; this would add %d", arrival->n_workloads);
    }
    if (arrival->n_workloads <= most) {
        buf_printf(refusal, "; %s when some have started, or delete some",
                   arrival->is_resume ? "resume it" : "submit it again");
    }
    return false;
}

static void
prune(struct pending_limit *limit, usec_t now)
{
    LIST_FOR_EACH_ITEM (struct arrival, arrival, link, &limit->arrivals) {
        if (arrival->lapses_at <= now || has_arrived(limit->groups, arrival)) {
            forget(arrival);
        }
    }
}

static bool
is_further_pod(const struct pod_groups *groups, const struct arrival *arrival)
{
    return arrival->store == groups->cache->pods && arrival->workload &&
           (arrival->is_update ? has_arrived(groups, arrival)
                               : group_find(groups, arrival->namespace, arrival->workload) != NULL);
}

bool
pending_limit_allow(struct pending_limit *limit, const struct submission *submission, usec_t now,
                    struct buf *refusal)
{
    const struct pod_groups *groups = limit->groups;
    prune(limit, now); /* Also for a move out of a target, which would hide that the job arrived. */
    policy_vec policies = {0};
    policies_over(groups, atom_find(submission->namespace), atom_find(submission->local_queue),
                  &policies);
    if (!policies.n) {
        return true;
    }
    struct arrival *arrival = arrival_create(groups->cache, submission, now);
    struct arrival *earlier = find_earlier(limit, arrival, submission->object);
    bool is_counted = (earlier && earlier->local_queue == arrival->local_queue) ||
                      is_further_pod(groups, arrival);
    bool allowed = true;
    for (size_t i = 0; allowed && !is_counted && i < policies.n; i++) {
        allowed = !adds_to(groups, policies.items[i], arrival) ||
                  policy_allows(limit, policies.items[i], arrival, earlier, refusal);
    }
    VEC_DESTROY(&policies);

    /* The API server will refuse a new object whose name is taken. */
    bool is_taken =
        !arrival->is_update && store_get(arrival->store, arrival->namespace, arrival->name);
    if (!allowed || submission->is_dry_run || is_taken) {
        rc_unref(arrival);
        return allowed;
    }
    if (earlier) {
        forget(earlier);
    }
    list_append(&limit->arrivals, &arrival->link);
    return true;
}
