/* records.h: what the controller knows of each job and each Workload.
 *
 * A workload record stands for one place in the queue.  It belongs to exactly one job record, and a
 * job record has one or more workload records, though pairing gives it only one.  Either object may
 * be missing:
 *
 *   - A new job has no Workload yet, but already has its place in the queue.
 *   - A Workload has no job if it was made by hand or by another controller, or if its job has not
 *     been seen.  Its job record is then empty.
 *
 * reconcile/pairing.h makes and destroys the records, and record_queries.h answers questions about
 * them.  A change never causes a write directly: it puts the record on the work queue, and the next
 * turn reconciles it. */
#pragma once

#include "control/cache/job_watches.h"
#include "control/cache/shared_kinds.h"
#include "usher/base/list.h"
#include "usher/sched/view.h"

/* What podgroup/ has found out about the group of pods that is a record's job. */
struct group_summary {
    const struct queued_pod *leader;   /* Counted.  The subject of events and holds, or NULL. */
    const struct serving_owner *owner; /* Counted.  Its StatefulSet or LeaderWorkerSet, or NULL. */
    const struct job_kind *owner_kind; /* Of the serving owner that the Workload names, or NULL. */
    const struct existing_claims *claims; /* Counted.  Its pods' resource claims, or NULL. */
    bool has_serving_owner; /* Something other than Pods owns the Workload, and sets its spec. */
    bool scaled_to_zero;    /* The StatefulSet has no replicas, so the Workload needs no quota. */
    bool ending;   /* Every pod that may run is deleted, and no more start under this admission. */
    bool outlived; /* The Workload must go: new pods need its name, or its owner is done. */
};

struct job_record {
    const struct job *job;       /* Counted, or NULL. */
    atom_t uid;                  /* The key in 'records->jobs'.  NULL for pods, or for no job. */
    struct group_summary *group; /* Set if and only if job_is_of_pods(job). */
    struct list workloads;       /* Its workload records, oldest first.  Never empty. */

    bool managed;           /* Usher starts and stops the job. */
    bool gone;              /* The job is known to be deleted, whether or not it was ever seen. */
    bool refetch;           /* The job must be read again before anything else is done. */
    bool launcher_prepared; /* The job is about to start, and its launcher has the admission. */
    bool resuming;          /* The last start that was sent undoes somebody else's suspension. */

    /* For a job that was deleted unseen: see job_history/missed_outcomes.h. */
    bool awaits_outcome;
    uint8_t missed_outcome; /* An enum job_outcome. */
};

struct workload_record {
    struct records *records;
    struct job_record *owner;
    struct list link, owner_link, work_link; /* In 'all', the owner's 'workloads', 'work_queue'. */

    atom_t namespace;
    atom_t name; /* The Workload's.  NULL if another job's Workload has the name that it needs. */
    const struct workload *workload; /* Counted, or NULL. */

    /* The text of the Workload that the job needs, while the stored one is missing or outdated. */
    char *draft;
    usec_t queued_at; /* For the draft.  0 until pairing_order_listed_jobs() for a listed job. */

    const struct assumed *assumed; /* Never NULL: see assumed.h. */
    struct sched_entry *entry;     /* NULL unless the scheduler knows the workload. */
    struct workload_pods *pods;    /* NULL unless it has pods: see pods/workload_pods.h. */
    struct release *release;       /* NULL unless its job holds quota, and is stopping or over. */
    usec_t pod_added_at, pod_deleted_at; /* Monotonic.  When a pod last came or went, or 0. */

    /* The record's one request at a time: see reconcile/reconciler.h. */
    struct kube_writer writer;
    const struct step *step;  /* The step in flight. */
    const struct meta *basis; /* The version of the job or Workload that the step was made from. */
    struct timer timer;       /* Puts the record on the work queue. */
    atom_t refusal; /* Why the API server refuses the Workload.  It then leaves the queue. */
    struct retry retry;
    uint32_t last_warning;     /* A hash of the last warning event, so that it is not repeated. */
    uint32_t history_revision; /* Of the Workload's latest record in job history, or 0. */
    uint16_t n_preemptions;    /* The Workload's count of them when preemption_log.c last looked. */

    bool workload_gone;      /* 'workload' is deleted, and is kept until its job has stopped. */
    bool start_acknowledged; /* Since the start, the job's status has stopped saying "suspended". */
    bool writing_status;     /* A write of the Workload's status is in flight. */
    bool class_edited;       /* This process saw the value of its priority class change. */
    bool admitted_elsewhere; /* Another process stored its admission, which is yet to be checked. */
    bool passed_over; /* In shadow mode: the other manager did not act as Usher would have. */
    bool at_front;    /* The amounts in its pending reason are due to be refreshed. */
    bool start_scored,
        run_learnt; /* start_estimates.c has taken note of its start, and of its run. */
};

struct records {
    struct runtime *runtime;
    struct cache *cache;
    struct sched *sched;

    struct list all, work_queue; /* Of workload records. */
    struct table by_name;        /* Workload records, by namespace and name. */
    struct table jobs;           /* Job records, by (NULL, UID). */
    uint32_t quota_epoch;        /* Counts edits of queues, cohorts, flavors and the like. */

    /* The state of the other modules in this folder. */
    struct priority_classes *priority_classes;
    struct pod_defaults *pod_defaults;
    struct child_index *child_index;
    struct device_watches *devices;
    struct resource_claims *resource_claims;

    struct creation_failures *creation_failures; /* See pods/creation_failures.h. */
    struct job_history *job_history;             /* See job_history/job_history.h.  Or NULL. */
    struct dependencies *dependencies;           /* See dependencies/dependencies.h. */
    struct top_requests *top_requests;           /* See top/top_requests.h. */
    struct provisioning *provisioning;           /* See provisioning/provisioning.h. */
};

#define RECORDS_FOR_EACH(record, records)                                                          \
    LIST_FOR_EACH_ITEM (struct workload_record, record, link, &(records)->all)
#define JOB_RECORD_FOR_EACH(record, job_record)                                                    \
    LIST_FOR_EACH_ITEM (struct workload_record, record, owner_link, &(job_record)->workloads)

void records_init(struct records *records, struct cache *cache, struct sched *sched);

/* The new record has an empty job record.  Before record_free(), every other module must have freed
 * what it keeps in the record. */
struct workload_record *record_alloc(struct records *records, atom_t namespace, atom_t name);
void record_free(struct workload_record *record);

/* Moves the record to the job record with this UID, which is made if there is none.  A NULL 'uid'
 * gives it an empty job record of its own.  A job record is freed with its last workload record. */
void record_join_job(struct workload_record *record, atom_t uid);

struct workload_record *records_find(const struct records *records, atom_t namespace, atom_t name);
struct job_record *records_find_job(const struct records *records, atom_t uid);

/* The workload record to which the job's new pods belong. */
struct workload_record *job_record_newest(const struct job_record *owner);

/* The record of the queued job that 'owner' is, or that its chain of owners leads to.  If there is
 * none, '*top' is the last job of the chain that has been seen, or NULL. */
struct workload_record *records_find_ancestor(const struct records *records, atom_t namespace,
                                              const struct owner_ref *owner,
                                              const struct job **top);

/* Puts the record on the work queue, and asks for a turn. */
void record_enqueue(struct workload_record *record);

/* Enqueues the record and ends its backoff, because its job or its Workload has changed. */
void record_wake(struct workload_record *record);

/* Enqueues the records that pass 'filter', or all if that is NULL. */
void records_enqueue_if(struct records *records,
                        bool (*filter)(const struct workload_record *, const void *aux),
                        const void *aux);

static inline struct runtime *
record_runtime(const struct workload_record *record)
{
    return record->records->runtime;
}

static inline const struct config *
record_config(const struct workload_record *record)
{
    return record->records->runtime->config;
}
