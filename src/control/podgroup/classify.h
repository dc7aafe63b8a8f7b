/* classify.h: gives each member of a group its state, and counts them against the Workload. */
#pragma once

#include "group_state.h"

/* The members that belong to one pod set of the Workload. */
struct role_counts {
    const struct pod_set *set;
    const struct pod_usage *usage; /* Of one pod. */
    const struct queued_pod *first_gated;
    int32_t succeeded;
    int32_t placed;   /* Gated or started. */
    int32_t gated;    /* The part of 'placed' that is gated. */
    int32_t occupied; /* Pods that may run, whatever their state. */
    int32_t lost;
};

struct classification {
    usec_t now;
    bool managed; /* The namespace is managed, and the group has a queue or needs none. */
    bool namespace_deleted;
    bool conflict; /* The Workload with the group's name belongs to something else. */
    bool is_group; /* False for a plain Pod. */
    bool has_serving_owner, prebuilt;

    const struct workload *workload; /* The group's own Workload, or NULL. */
    bool finished, deleted;          /* Both describe 'workload'. */

    struct group_member *leader; /* The oldest member of those with the best state, or NULL. */
    int32_t n[N_MEMBER_STATES];
    int32_t n_ready, n_running; /* 'n_running' counts all pods that may run. */
    int32_t n_terminating;      /* The part of 'n_running' that is deleted. */

    /* There are no roles unless the Workload exists, and is neither finished nor deleted. */
    struct role_counts roles[MAX_POD_SETS];
    size_t n_roles;
    int64_t size, n_succeeded, n_missing;

    /* group_job_update() sets these. */
    bool over;        /* The group has finished or is abandoned. */
    bool has_unread;  /* Some member is 'unread'. */
    usec_t queued_at; /* For the Workload. */
};

void classify_pods(struct pod_group *group, struct classification *classes);
void classify_destroy(struct classification *classes);

/* The pod's role, or NULL if the Workload has no pod set for it. */
struct role_counts *classify_role(struct classification *classes, const struct queued_pod *pod);

/* Whether the pod runs, or could run without another write by Usher. */
bool classify_may_run(const struct classification *classes, const struct group_member *member);

/* Why the Workload does not describe a pod that has not ended, or NULL if it does. */
const char *classify_mismatch(struct classification *classes, const struct group_member *member);

/* Until when the Workload is kept for a lost pod's replacement: USEC_NEVER, or 0 if it is not. */
usec_t classify_awaits_until(const struct classification *classes,
                             const struct group_member *member);
