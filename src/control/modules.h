/* modules.h: what the files of control/ share.
 *
 * A change never causes a write directly.  It updates a store and marks what it touches.  At the
 * end of the loop's turn the marked records tell the scheduler their facts, the scheduler decides,
 * and whoever then differs from what is stored queues for a write. */
#pragma once

#include "control/cache/store.h"
#include "control/pods/pod_index.h"
#include "control/report/series.h"
#include "leader_handover.h"
#include "maintenance.h"
#include "usher/control/control.h"
#include "usher/jobs/catalog.h"
#include "usher/jobs/serving_owner.h"
#include "usher/kube/event_sink.h"
#include "usher/sched/view.h"

enum store_id {
    STORE_NAMESPACES,
    STORE_LIMIT_RANGES,
    STORE_RUNTIME_CLASSES,
    STORE_POD_CLASSES,
    STORE_WORKLOAD_CLASSES,
    STORE_FLAVORS,
    STORE_TOPOLOGIES,
    STORE_CHECKS,
    STORE_COHORTS,
    STORE_CLUSTER_QUEUES,
    STORE_LOCAL_QUEUES,
    STORE_WORKLOADS,

    /* Its watch brings every pod, for the pod index too.  It keeps those that Usher has gated. */
    STORE_QUEUED_PODS,

    /* Started only once a flavor has a topology, or a pod outlasts its grace period. */
    STORE_NODES,

    N_STORES,
};

struct job_watch {
    struct store store;
    struct store_type type;
    const struct job_kind *kind;
};

struct control {
    struct kube_client *client;
    struct loop *loop;
    const struct config *config;
    struct event_sink *events;
    struct sched *sched;

    struct store stores[N_STORES];
    struct job_catalog *catalog;
    VEC(struct job_watch *) job_watches; /* One for each enabled kind. */

    bool synced;    /* Every store has been listed once. */
    bool tracking;  /* No store is listing, so changes are reviewed.  A standby does that too. */
    bool briefed;   /* Since it began tracking, the scheduler has heard of every record. */
    bool leading;   /* It holds the Lease, or needs none. */
    bool in_charge; /* It has caught up with its predecessor, so intents are its own to form. */
    bool active;    /* All of these hold, so it decides. */
    struct leader_handover handover;
    struct history_store *history; /* NULL without usage history. */
    struct shadow *shadow; /* If decisions are only to be compared with another manager's. */
    struct timer turn, deadline;
    struct maintenance maintenance;

    struct estimates *estimates;

    /* metrics/ */
    struct series_set tallies;
    uint64_t n_repairs;

    /* record.c */
    struct list records, work_queue;
    struct table records_by_name;  /* By the Workload's namespace and name. */
    struct table records_by_owner; /* By (NULL, the job's UID). */

    /* intake.c */
    struct table unpaired_jobs; /* With an owner not seen or a name taken, by (NULL, UID). */

    /* children.c */
    struct table child_jobs; /* By (NULL, the owner's UID). */

    /* intent.c */
    struct list victims;  /* Preemptions that are decided and not yet stored. */
    uint32_t quota_epoch; /* Counts edits of the queue objects. */

    /* defaults.c */
    struct table limit_ranges; /* By (NULL, namespace). */
    const struct priority_class *default_pod_class;

    /* keeper.c */
    struct table queue_records[N_STORES];
    struct timer list_timer;
    bool list_pruned; /* The CRD of ClusterQueues has no place for the pending list. */

    /* pods/ */
    struct table groups; /* By the Workload's namespace and name. */
    struct list group_work_queue;
    struct job_watch serving_watches[N_SERVING_KINDS]; /* Zeroed unless the kind is enabled. */
    struct table owners_with_groups; /* The UIDs of the queued parents that have groups. */
    struct table backoffs;           /* By (NULL, a ReplicaSet's UID). */
    struct table replicas;           /* Groups, by their parent and index: see pods/owners.h. */
    struct unqueued *unqueued;       /* NULL until parents are followed. */

    struct pod_index pod_index;

    /* nodes.c */
    struct table hosts; /* By (NULL, hostname label). */
};

/* Asks for a turn. */
void control_wake(struct control *control);

/* Decides nothing more until every record has been reviewed, as after a list. */
void control_review_all(struct control *control);

/* Reviews and decides now, for as long as there is anything to decide. */
void control_settle(struct control *control);

/* Whether it leads, and what it knows is current. */
bool control_may_write(struct control *control);

static inline const void *
control_get(const struct control *control, enum store_id id, atom_t namespace, atom_t name)
{
    return store_get(&control->stores[id], namespace, name);
}
