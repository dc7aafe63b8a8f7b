/* pending_list.h: pendingWorkloadsStatus, which shows the front of a ClusterQueue in its status.
 *
 * It is looked at once in each interval, and then goes with the queue's next status write.  Kueue's
 * CRD prunes the field.  Once a write has shown that, no write is made for the list's sake, but it
 * still goes with others, so that a new CRD is noticed. */
#pragma once

#include "control/report/estimates.h"

/* A zeroed one stands for no front. */
struct front_digest {
    uint64_t names, starts; /* Hashes. */
    uint64_t revision;      /* Of the estimates. */
};

/* What the lists of all ClusterQueues share. */
struct pending_lists {
    struct records *records;
    const struct estimates *estimates;
    bool pruned; /* The CRD of ClusterQueues has no place for the list. */
};

/* One ClusterQueue's.  Zero it. */
struct pending_list {
    struct front_digest compared; /* With the stored list. */
    bool due;
    bool sent; /* In the write that is in flight. */
};

/* For when the stored list may have changed. */
void pending_list_invalidate(struct pending_list *list);

/* For each interval.  Returns whether the queue's status must be planned. */
bool pending_list_poll(struct pending_list *list, struct pending_lists *lists,
                       atom_t cluster_queue);

/* Adds to '*patch', which may be NULL, if the list is due and differs from that in the status
 * 'stored'. */
void pending_list_plan(struct pending_list *list, struct pending_lists *lists, atom_t cluster_queue,
                       const char *stored, cJSON **patch);

/* For the reply to each write of the queue. */
void pending_list_finish(struct pending_list *list, struct pending_lists *lists,
                         const struct kube_reply *reply);
