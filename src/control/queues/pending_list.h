/* pending_list.h: pendingWorkloadsStatus, which shows the front of a ClusterQueue in its status.
 *
 * The list is checked once in each interval, and a change goes with the queue's next status write.
 * Kueue's CRD prunes the field.  Once a reply has shown that, the list causes no write of its own,
 * but is still added to other writes, so that a new CRD is noticed. */
#pragma once

#include "control/report/start_estimates.h"

/* A summary of the front of a queue.  A zeroed digest equals that of no front. */
struct front_digest {
    uint64_t names, starts; /* Hashes. */
    uint64_t revision;      /* See estimates_revision(). */
    uint64_t version;       /* See forecast_version(). */
};

/* What the lists of all ClusterQueues share. */
struct pending_lists {
    struct records *records;
    const struct estimates *estimates;
    bool pruned; /* The CRD of ClusterQueues has no place for the list. */
};

/* The state of one ClusterQueue's list.  It starts zeroed. */
struct pending_list {
    struct front_digest compared; /* The front when it was last compared with the stored list. */
    bool due;
    bool sent; /* The list is part of the write in flight. */
};

/* Makes the next poll compare afresh, because the stored list may have changed. */
void pending_list_invalidate(struct pending_list *list);

/* Call this once in each interval.  Returns whether the queue's status must be planned. */
bool pending_list_poll(struct pending_list *list, struct pending_lists *lists,
                       atom_t cluster_queue);

/* Adds the list to '*patch', which may be NULL, if it is due and differs from that in 'stored'. */
void pending_list_plan(struct pending_list *list, struct pending_lists *lists, atom_t cluster_queue,
                       const char *stored, cJSON **patch);

/* Call this with the reply to each write of the ClusterQueue. */
void pending_list_finish(struct pending_list *list, struct pending_lists *lists,
                         const struct kube_reply *reply);
