/* classify.h: how a group's pods stand to its Workload.  It changes only their standings. */
#pragma once

#include "group.h"

/* A pod set of the Workload. */
struct role_counts {
    const struct pod_set *set;
    const struct pod_usage *usage; /* Of one pod. */
    const struct queued_pod *first_gated;
    int32_t succeeded;
    int32_t placed;   /* Gated or started. */
    int32_t gated;    /* Those of them that are gated. */
    int32_t occupied; /* By pods that may run, whatever their standing. */
    int32_t lost;
};

struct classification {
    usec_t now;
    bool managed;           /* Its namespace is, and it has a queue or needs none. */
    bool namespace_deleted; /* Its namespace is being deleted. */
    bool conflict;          /* Its name is that of another's Workload. */
    bool is_group;          /* It is a pod group, and not a plain Pod. */
    bool has_serving_owner, prebuilt;

    const struct workload *workload; /* Its own, or NULL. */
    bool finished, deleted;          /* The Workload is. */

    struct group_member *leader; /* The oldest of the best standing, or NULL. */
    int32_t n[N_MEMBER_STATES];
    int32_t n_ready, n_running; /* The second counts all that may run. */
    int32_t n_terminating;      /* Those of them that are deleted. */

    /* None unless the Workload is in force. */
    struct role_counts roles[MAX_POD_SETS];
    size_t n_roles;
    int64_t size, n_succeeded, n_missing;

    /* summary.c */
    bool over;        /* The group has finished or is abandoned. */
    bool has_unread;  /* Some member is 'unread'. */
    usec_t queued_at; /* For the Workload. */
};

void classify_pods(struct pod_group *group, struct classification *classes);
void classify_destroy(struct classification *classes);

/* NULL if the Workload has none for the pod. */
struct role_counts *classify_role(struct classification *classes, const struct queued_pod *pod);

/* Whether the pod runs, or could without another write of ours. */
bool classify_may_run(const struct classification *classes, const struct group_member *member);

/* Why the Workload does not describe a pod that has not ended, or NULL if it does. */
const char *classify_mismatch(struct classification *classes, const struct group_member *member);

/* Until when a lost pod keeps the Workload in being for its replacement: USEC_NEVER, or 0 if it
 * does not. */
usec_t classify_awaits_until(const struct classification *classes,
                             const struct group_member *member);
