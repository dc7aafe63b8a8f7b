/* pending_list.h: pendingWorkloadsStatus, which shows the front of a ClusterQueue in its status.
 *
 * It is looked at once in each interval, and then goes with the queue's next status write.  Kueue's
 * CRD prunes the field.  Once a write has shown that, no write is made for the list's sake, but it
 * still goes with others, so that a new CRD is noticed. */
#ifndef USHER_CONTROL_PENDING_LIST_H
#define USHER_CONTROL_PENDING_LIST_H

#include "state.h"

/* One ClusterQueue's.  Zero it. */
struct pending_list {
    uint64_t hash; /* Of what was last compared with the stored one; 0 to compare again. */
    bool due;
    bool sent; /* In the write that is in flight. */
};

/* For each interval.  Returns whether the queue's status must be planned. */
bool pending_list_poll(struct pending_list *list, struct control *control, atom_t cluster_queue);

/* Adds to '*patch', which may be NULL, if the list is due and differs from that in the status
 * 'stored'. */
void pending_list_plan(struct pending_list *list, struct control *control, atom_t cluster_queue,
                       const char *stored, cJSON **patch);

/* For the reply to each write of the queue. */
void pending_list_finish(struct pending_list *list, struct control *control,
                         const struct kube_reply *reply);

#endif
