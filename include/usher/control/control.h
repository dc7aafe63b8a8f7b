/* control.h: keeps the cluster in step with the scheduler's decisions.
 *
 * From its creation, the controller watches every object that admission depends on.  It decides and
 * writes only while it leads. */
#pragma once

#include "usher/kube/client.h"
#include "usher/model/config.h"
#include "usher/model/core_objects.h"
#include "usher/model/queues.h"
#include "usher/model/workload.h"

struct control;
struct job;
struct queued_pod;
struct job_kind;
struct serving_owner;

/* 'client' and 'config' outlive the controller. */
struct control *control_create(struct kube_client *client, const struct config *config);
void control_destroy(struct control *control);

/* Starts deciding, once the controller has caught up with what an earlier leader wrote. */
void control_lead(struct control *control);

/* Decides like a leader but writes nothing, and logs where the real manager decides otherwise. */
void control_shadow(struct control *control);

/* Starts no more writes, ever.  Writes in flight go on. */
void control_stop(struct control *control);

/* Whether every kind has been listed, so that the cache holds every object. */
bool control_is_synced(const struct control *control);

/* Whether control_is_synced() and every watch is open.  The watch of a new CRD is refused at first.
 * A kind of job whose watch keeps failing does not count, since other kinds go on. */
bool control_is_watching(const struct control *control);

/* Appends a line for each kind whose list or watch keeps failing. */
void control_describe_watch_failures(const struct control *control, struct buf *message);

/* Lookups in the cache, for the webhooks.  Names are plain strings.  Results are NULL if there is
 * no such object, and valid until the loop next turns. */
const struct namespace_info *control_namespace(const struct control *control, const char *name);
const struct cluster_queue *control_cluster_queue(const struct control *control, const char *name);
const struct local_queue *control_local_queue(const struct control *control, const char *namespace,
                                              const char *name);

/* These append to 'names', in no order. */
void control_local_queue_names(const struct control *control, const char *namespace,
                               atom_vec *names);
void control_priority_class_names(const struct control *control, enum priority_source source,
                                  atom_vec *names);

/* Stores the priority that a new job would get.  Returns false if its class does not exist. */
bool control_job_priority(const struct control *control, const struct job *job,
                          struct priority *priority);

/* Whether a job, or else a Workload, could not start in 'namespace' even with the whole cluster to
 * itself.  If so, appends a sentence on why.  Returns false when in doubt: while a kind is being
 * listed, for a queue that is missing or inactive, and if more nodes are all that it needs. */
bool control_never_fits(const struct control *control, const char *namespace, const struct job *job,
                        const struct workload *workload, struct buf *message);

/* Stores the pod sets that 'pod' forms with the waiting pods of its group, and returns their
 * number. 'sets' has room for MAX_POD_SETS.  They are valid until the loop next turns. */
size_t control_known_pod_sets(const struct control *control, const char *namespace,
                              const struct queued_pod *pod, struct pod_set *sets);

/* A kind of job that is built in or configured, enabled or not; or NULL. */
const struct job_kind *control_job_kind(const struct control *control, const char *api_version,
                                        const char *kind);

/* A job of an enabled kind, by its name or by a reference to it. */
const struct job *control_find_job(const struct control *control, const char *group,
                                   const char *plural, const char *namespace, const char *name);
const struct job *control_find_owner(const struct control *control, const char *namespace,
                                     const struct owner_ref *owner);

/* The started AppWrapper that has made a Deployment or a StatefulSet. */
const struct job *control_find_wrapper(const struct control *control, const char *plural,
                                       const char *namespace, const char *name);

/* Whether a LimitRange or a RuntimeClass has changed since the Workload was admitted, so that a new
 * pod of its job would ask for more than it is charged. */
bool control_charge_is_outgrown(const struct control *control, const char *namespace,
                                const char *workload);

/* A queued object of one of 'serving_kinds' that is not being deleted, or NULL. */
const struct serving_owner *control_serving_owner(const struct control *control,
                                                  const struct job_kind *kind,
                                                  const char *namespace, const char *name);

/* The name of the Workload of the owner's pod group number 'index'.  The caller frees it. */
char *control_serving_workload_name(const struct control *control,
                                    const struct serving_owner *owner, int32_t index);

/* Whether a job that 'owner' controls belongs to a queued job, and so needs no queue of its own.
 * An unseen owner of an enabled kind counts as queued, because it has only just been created. */
bool control_has_queued_ancestor(const struct control *control, const char *namespace,
                                 const struct owner_ref *owner);

/* Whether control_has_queued_ancestor() is true only because an owner has not been seen. */
bool control_has_unseen_ancestor(const struct control *control, const char *namespace,
                                 const struct owner_ref *owner);
