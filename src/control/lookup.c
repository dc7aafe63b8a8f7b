/* What the webhooks ask of the controller.  They pass names as plain strings. */
#include "control/podgroup/serving_owners.h"
#include "control/podgroup/workload_draft.h"
#include "control/quota/outgrown.h"
#include "modules.h"
#include "policy_warnings.h"
#include "usher/base/clock.h"
#include "usher/jobs/job_update.h"

static const void *
lookup(const struct store *store, const char *namespace, const char *name)
{
    return store_get(store, atom_find(namespace), atom_find(name));
}

static void
list_names(const struct store *store, atom_t namespace, atom_vec *names)
{
    TABLE_FOR_EACH (const struct meta, object, &store->objects) {
        if (object->namespace == namespace) {
            VEC_PUSH(names, object->name);
        }
    }
}

const struct namespace_info *
control_namespace(const struct control *control, const char *name)
{
    return lookup(control->cache.namespaces, NULL, name);
}

const struct cluster_queue *
control_cluster_queue(const struct control *control, const char *name)
{
    return lookup(control->cache.cluster_queues, NULL, name);
}

const struct local_queue *
control_local_queue(const struct control *control, const char *namespace, const char *name)
{
    return lookup(control->cache.local_queues, namespace, name);
}

void
control_local_queue_names(const struct control *control, const char *namespace, atom_vec *names)
{
    list_names(control->cache.local_queues, atom_find(namespace), names);
}

void
control_priority_class_names(const struct control *control, enum priority_source source,
                             atom_vec *names)
{
    const struct priority_classes *classes = control->records.priority_classes;
    list_names(source == PRIORITY_POD_CLASS ? classes->of_pods : classes->of_workloads, NULL,
               names);
}

/* A record for questions about a job or a Workload that is not stored.  It is in no list. */
static struct workload_record
draft_record(const struct control *control, struct job_record *owner)
{
    return (struct workload_record){.records = (struct records *) &control->records,
                                    .owner = owner};
}

bool
control_job_priority(const struct control *control, const struct job *job,
                     struct priority *priority)
{
    struct job_record owner = {.job = job};
    struct workload_record record = draft_record(control, &owner);
    return record_priority(&record, priority);
}

bool
control_never_fits(const struct control *control, const char *namespace, const struct job *job,
                   const struct workload *workload, struct buf *message)
{
    struct job_record owner = {.job = job};
    struct workload_record record = draft_record(control, &owner);
    record.namespace = atom_find(namespace);
    record.workload = workload;
    return never_fits_check(control->never_fits, &record, message);
}

void
control_warn_of_policies(const struct control *control, const char *namespace,
                         const struct job *job, const struct workload *workload, cJSON *lines)
{
    struct job_record owner = {.job = job};
    struct workload_record record = draft_record(control, &owner);
    record.namespace = atom_find(namespace);
    record.workload = workload;
    policy_warnings_add(&record, clock_wall(), lines);
}

bool
control_allow_submission(const struct control *control, const struct submission *submission,
                         struct buf *refusal)
{
    return pending_limit_allow(control->pending_limit, submission, clock_monotonic(), refusal);
}

struct policy_context
control_policy_context(const struct control *control)
{
    const struct cache *cache = &control->cache;
    return (struct policy_context){
        .cluster_queues = &cache->cluster_queues->objects,
        .cohorts = &cache->cohorts->objects,
        .local_queues = &cache->local_queues->objects,
        .flavors = &cache->flavors->objects,
        .absence = "the cluster has no",
        .partial = !control->has_listed,
        .now = clock_wall(),
    };
}

size_t
control_known_pod_sets(const struct control *control, const char *namespace,
                       const struct queued_pod *pod, struct pod_set *sets)
{
    return draft_known_pod_sets(group_find(&control->groups, atom_find(namespace), pod->group), pod,
                                sets);
}

const struct job_kind *
control_job_kind(const struct control *control, const char *api_version, const char *kind)
{
    return job_catalog_find(control->cache.jobs->catalog, api_version, kind);
}

bool
control_charge_is_outgrown(const struct control *control, const char *namespace,
                           const char *workload)
{
    const struct workload_record *record =
        records_find(&control->records, atom_find(namespace), atom_find(workload));
    return record && outgrown_by_new_pods(record);
}

const struct serving_owner *
control_serving_owner(const struct control *control, const struct job_kind *kind,
                      const char *namespace, const char *name)
{
    return serving_watches_find(&control->cache, kind, atom_find(namespace), name);
}

char *
control_serving_workload_name(const struct control *control, const struct serving_owner *owner,
                              int32_t index)
{
    return serving_owners_workload_name(&control->groups, owner, index);
}

bool
control_has_queued_ancestor(const struct control *control, const char *namespace,
                            const struct owner_ref *owner)
{
    return job_watches_trace(&control->cache, atom_find(namespace), owner) != ANCESTRY_NONE;
}

bool
control_has_unseen_ancestor(const struct control *control, const char *namespace,
                            const struct owner_ref *owner)
{
    return job_watches_trace(&control->cache, atom_find(namespace), owner) == ANCESTRY_UNSEEN;
}

const struct job *
control_find_job(const struct control *control, const char *group, const char *plural,
                 const char *namespace, const char *name)
{
    VEC_FOR_EACH (watch, &control->cache.jobs->kinds) {
        const struct job_kind *kind = (*watch)->kind;
        if (str_equal(kind->group, group) && str_equal(kind->plural, plural)) {
            return lookup((*watch)->store, namespace, name);
        }
    }
    return NULL;
}

const struct job *
control_find_owner(const struct control *control, const char *namespace,
                   const struct owner_ref *owner)
{
    return job_watches_find_owner(&control->cache, atom_find(namespace), owner);
}

const struct job *
control_find_wrapper(const struct control *control, const char *plural, const char *namespace,
                     const char *name)
{
    VEC_FOR_EACH (watch, &control->cache.jobs->kinds) {
        if (!str_equal((*watch)->kind->kind, "AppWrapper")) {
            continue;
        }
        TABLE_FOR_EACH (const struct job, job, &(*watch)->store->objects) {
            if (job->started && str_equal(job->meta.namespace, namespace) &&
                job_find_wrapped(job, plural, name)) {
                return job;
            }
        }
    }
    return NULL;
}
