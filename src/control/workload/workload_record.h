/* record.h: a job and its Workload, and what has been decided about them.
 *
 * Either half may be missing.  A new job has no Workload yet, but already has its place in the
 * queue.  A Workload has no job if it was made by hand or by another controller, or if its job has
 * not been seen.  A record lasts until it has neither and no write is in flight. */
#pragma once

#include "assumed.h"
#include "control/modules.h"

struct workload_record {
    struct control *control;
    struct list link, work_queue;

    atom_t namespace;
    atom_t name;      /* The Workload's.  NULL if the job's is taken by another's Workload. */
    atom_t owner_uid; /* Its key in 'units_by_owner', or NULL. */
    const struct job *job;
    const struct workload *workload;

    /* The text of the Workload that the job needs, while the stored one is missing or outdated. */
    char *draft;
    usec_t queued_at; /* For that Workload.  0 until a list has been put in order. */

    struct sched_entry *entry;
    const struct assumed *assumed; /* Never NULL. */

    /* release.c */
    struct release *release; /* NULL unless its job holds quota, and is stopping or over. */
    usec_t pod_seen_at;      /* Monotonic: when a new pod of its last appeared, or 0. */

    /* writes.c */
    struct kube_writer writer;
    const struct step *step;  /* In flight. */
    const struct meta *basis; /* The job or Workload that it was composed from. */
    struct timer timer;
    atom_t refusal;  /* Why the API server refuses its Workload, which must not block a queue. */
    usec_t retry_at; /* Monotonic.  0 unless it is backing off. */
    uint32_t last_warning; /* Hash of the last warning, which is not repeated. */
    uint8_t failures;

    bool managed;            /* Usher starts and stops the job. */
    bool job_gone;           /* The job, seen or not, is known to be deleted. */
    bool workload_gone;      /* 'workload' is deleted, and is kept until its job has stopped. */
    bool start_acknowledged; /* Since its start, its status has ceased to say that it stopped. */
    bool launcher_prepared;  /* It is about to start, and its launcher has the admission. */
    bool resuming;           /* The start that was last sent undoes somebody else's suspension. */
    bool refetch;            /* The job must be read before anything else is done. */
    bool class_edited;       /* This process saw the value of its priority class change. */
    bool admitted_elsewhere; /* Its admission is news, and has yet to be checked. */
    bool passed_over; /* In shadow mode, the other manager did not act as Usher would have. */
    bool at_front;    /* The amounts in its pending reason are due to be refreshed. */
    bool start_scored, run_learnt; /* estimates.c has taken note of them. */
};

struct workload_record *record_create(struct control *control, atom_t namespace, atom_t name);
struct workload_record *records_find(const struct control *control, atom_t namespace, atom_t name);
struct workload_record *records_find_by_owner(const struct control *control, atom_t uid);
void records_destroy(struct control *control);

/* Drops what is no longer needed.  Returns false if that was the whole record. */
bool record_tidy(struct workload_record *record);

/* Tidies the touched records without reviewing them, for a controller that is not tracking. */
void records_tidy(struct control *control);

/* Marks for review in this turn.  A NULL 'filter' takes all. */
void record_enqueue(struct workload_record *record);
void records_enqueue_if(struct control *control,
                        bool (*filter)(const struct workload_record *, const void *aux),
                        const void *aux);

/* Makes 'uid', which may be NULL, lead to 'record', and no other. */
void record_set_owner(struct workload_record *record, atom_t uid);
void record_set_draft(struct workload_record *record, const cJSON *job_json);
void record_drop_job(struct workload_record *record);
void record_drop_workload(struct workload_record *record);

atom_t record_queue_name(const struct workload_record *record);
const struct local_queue *record_local_queue(const struct workload_record *record);
atom_t record_cluster_queue_name(const struct workload_record *record);
const struct cluster_queue *record_cluster_queue(const struct workload_record *record);

/* The Workload's condition, if there is a Workload and that is True. */
const struct condition *record_condition(const struct workload_record *record, const char *type);

/* It has a job that is neither finished nor deleted. */
bool record_job_is_live(const struct workload_record *record);

/* Its job is one that Usher suspends, and it runs or still has the marks of a start. */
bool record_job_is_unstopped(const struct workload_record *record);

/* Kueue or Usher made the Workload for a kind of job that Usher does not queue now.  So no other
 * controller will start the job or remove the Workload's finalizer. */
bool record_kind_is_off(const struct workload_record *record);

/* Its job is deleted, or is being deleted; or, for the second, has ended. */
bool record_job_is_deleted(const struct workload_record *record);
bool record_job_is_over(const struct workload_record *record);

bool record_workload_is_deleted(const struct workload_record *record);

/* What is stored gives it quota, which release.h may or may not let go of yet. */
bool record_holds_quota(const struct workload_record *record);

/* Usher stops its job, or that is over: so waiting for the pods to end is of use. */
bool record_is_ours(const struct workload_record *record);

/* Its pods are to end even if its job's controller would leave them running. */
bool record_must_end_pods(const struct workload_record *record);

/* The Workload names a job of a kind that Usher runs, which the record does not have. */
bool record_misses_job(const struct workload_record *record);

/* The job that the Workload names has another Workload. */
bool record_is_duplicate(const struct workload_record *record);

/* The job is to be made the controller of the record's Workload, which has none. */
bool record_awaits_adoption(const struct workload_record *record);

/* A flavor in the stored admission that does not exist, or NULL. */
atom_t record_missing_flavor(const struct workload_record *record);

/* The job was edited, so that its Workload no longer describes it. */
bool record_is_outdated(const struct workload_record *record);

/* What is stored lets the job run. */
bool record_may_run(const struct workload_record *record);
