/* sched.h: the scheduler.  No I/O, no JSON, no clock.
 *
 * Its caller tells it what exists and what time it is, and it answers with decisions.  All else
 * that it keeps is a cache: a new scheduler that is told the same things decides the same.  It
 * takes its own references to the model objects that it is given.  They may come in any order, and
 * may name objects that do not exist yet.
 *
 * A decision is in force as soon as the listener hears of it: quota is charged, and victims count
 * as evicted.  The caller's next sched_update() of that workload either agrees, or undoes it. */
#pragma once

#include "usher/base/buf.h"
#include "usher/model/admission.h"
#include "usher/model/core_objects.h"
#include "usher/model/demand.h"
#include "usher/model/job_rules.h"
#include "usher/model/policy.h"

struct sched;
struct sched_entry; /* One workload, from sched_add() to sched_remove(). */

struct sched_victim {
    void *owner;
    const char *reason;      /* Of its Preempted condition, like "InClusterQueue". */
    const char *explanation; /* Completes "Preempted due to ...". */
};

struct victim_key {
    atom_t namespace, name;
};

/* Splits one of a claim's 'victims', to look it up.  Takes no references: each part is as
 * atom_find() gives it, and both are NULL if there is no slash. */
struct victim_key sched_victim_key(const char *path);

/* Only sched_pass() calls these, and they must not call back into the scheduler.  Their arguments
 * are valid during the call; 'owner' is what sched_add() was given.  Any callback may be NULL. */
struct sched_listener {
    /* Admission ends the workload's claim, if it has one. */
    void (*admit)(void *aux, void *owner, const struct admission *admission);

    /* The pods of a workload that awaited nodes are placed.  'admission' replaces its own. */
    void (*place)(void *aux, void *owner, const struct admission *admission);

    /* 'claim' replaces the workload's earlier claim, and is NULL if that lapsed or was inherited.
     * 'victims' are the claim's victims that were not being evicted already. */
    void (*claim)(void *aux, void *owner, const struct claim *claim,
                  const struct sched_victim *victims, size_t n_victims);

    /* A workload is first found to wait, or waits for another cause.  New amounts do not count.
     * Also when its sched_placement_failure() has changed. */
    void (*waits)(void *aux, void *owner);

    /* The status of this queue or cohort may have changed. */
    void (*cluster_queue_changed)(void *aux, atom_t name);
    void (*local_queue_changed)(void *aux, atom_t namespace, atom_t name);
    void (*cohort_changed)(void *aux, atom_t name);

    /* Likewise of a policy, which may be gone.  Spending that goes on at one rate does not count.
     */
    void (*policy_changed)(void *aux, enum policy_kind kind, atom_t name);

    /* A workload is evicted because it is in the way of a Reservation that has begun. */
    void (*evict)(void *aux, void *owner, const struct reservation *reservation);
};

/* 'policy' and 'listener' outlive the scheduler. */
struct sched *sched_create(const struct sched_policy *policy, const struct sched_listener *listener,
                           void *aux);
void sched_destroy(struct sched *sched);

/* Each adds or replaces the object of that name, or with NULL removes it.  A new version that
 * differs only in its status costs next to nothing. */
void sched_set_flavor(struct sched *sched, atom_t name, const struct flavor *flavor);
void sched_set_topology(struct sched *sched, atom_t name, const struct topology *topology);
void sched_set_check(struct sched *sched, atom_t name, const struct admission_check *check);
void sched_set_cohort(struct sched *sched, atom_t name, const struct cohort *cohort);
void sched_set_cluster_queue(struct sched *sched, atom_t name, const struct cluster_queue *spec);
void sched_set_local_queue(struct sched *sched, atom_t namespace, atom_t name,
                           const struct local_queue *spec);
void sched_set_namespace(struct sched *sched, atom_t name, const struct namespace_info *namespace);

/* The same.  Returns whether that changes a quota: see usher/quota-from-nodes. */
bool sched_set_node(struct sched *sched, atom_t name, const struct node *node);

/* Counts one more ('delta' 1) or one fewer (-1) pod on a node that no placement accounts for. */
void sched_count_pod(struct sched *sched, atom_t node, const struct pod_usage *usage, int delta);

/* All that the scheduler knows of a workload that has not finished. */
struct sched_workload {
    atom_t namespace, name; /* Fixed for the entry's life. */
    atom_t uid;             /* NULL until the Workload is stored. */
    atom_t job_uid, job_name;
    atom_t local_queue;
    atom_t user; /* NULL if unknown. */
    int32_t priority;
    bool held;   /* In backoff, say: whenever it waits, it counts but is not tried. */
    bool pinned; /* An admin has put it first: no user's recent use counts against it. */
    bool evicted, pods_ready; /* While it holds quota. */
    bool ending;              /* It holds quota, but is over and only waits for its pods to end. */
    bool pods_troubled;       /* It is admitted, but something lasting keeps pods from running. */
    bool placeable; /* Its admission awaits nodes, and nothing else: its checks are Ready. */
    usec_t queued_at;
    usec_t place; /* If not 0, it is ordered as if queued then.  This gives no right to preempt. */
    const struct demand *demand;
    const struct job_rules *rules; /* With only the dependencies that are not met; or NULL. */

    /* Both count from 'admitted_at', or from the next admission, and are 0 for none. */
    usec_t time_limit;       /* It is stopped after this long.  Earlier runs are taken off. */
    usec_t expected_runtime; /* The owner's estimate, which nothing enforces. */

    /* For forecasts.  Once a job is evicted or over, its pods are gone by 'stops_by'.  That is 0
     * until all of them are deleted, and USEC_NEVER if they should have gone already. */
    usec_t grace_period, stops_by;

    const struct claim *claim; /* While it waits; or NULL. */

    /* While it holds quota.  A pod set is charged for no more pods than 'demand' counts. */
    const struct admission *admission;
    const struct excess *excess; /* Charged on top of the admission; or NULL. */
    usec_t reserved_at;
    usec_t admitted_at; /* 0 until its admission checks pass. */
};

struct sched_entry *sched_add(struct sched *sched, const struct sched_workload *workload,
                              void *owner);
/* Costs next to nothing if nothing changed. */
void sched_update(struct sched *sched, struct sched_entry *entry,
                  const struct sched_workload *workload);
void sched_remove(struct sched *sched, struct sched_entry *entry);
const struct sched_workload *sched_workload(const struct sched_entry *entry);

/* What a workload is charged for one grant of its admission, for no more pods than 'demand' has. */
int64_t sched_charged_amount(const struct assignment *assignment, const struct grant *grant,
                             const struct demand *demand);

/* Makes the decisions that changes have made possible.  It stops early after about
 * 'max_admissions', which may be 0, or after a few milliseconds of work, and then returns true.
 * The next call goes on from there, and takes account of what changed meanwhile. */
bool sched_pass(struct sched *sched, usec_t now, size_t max_admissions);

/* When a pass is due even if nothing changes, or USEC_NEVER. */
usec_t sched_next_deadline(const struct sched *sched);

/* Whether an admitted workload could be charged for 'demand', in place of its present smaller
 * demand, and stay within every quota. */
bool sched_can_regrow(struct sched *sched, const struct sched_entry *entry,
                      const struct demand *demand);

/* Whether a workload that holds quota is among those that take a queue, a cohort or a node past its
 * limit. */
bool sched_is_overdrawn(struct sched *sched, const struct sched_entry *entry);

/* Pods that keep running on a node that takes no new pods. */
struct staying_pods {
    atom_t pod_set, hostname;
    int32_t count;
};

struct node_failures {
    atom_span hostnames;
    SPAN(struct staying_pods) staying;
};

/* Returns a new reference to the workload's admission with the places on the failed nodes moved to
 * free nodes, nearest first, except those of pods that stay; or NULL if there is no room.  It
 * changes nothing. */
const struct admission *sched_replace_nodes(struct sched *sched, const struct sched_entry *entry,
                                            const struct node_failures *failures);
