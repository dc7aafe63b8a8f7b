/* history_state.h: what the files of history/ share. */
#pragma once

#include "accounting.h"
#include "usage_store.h"

/* A workload that stopped while nobody kept the books. */
struct ended_run {
    struct sched_entry *entry;
    usec_t end;
    bool temporary; /* The entry was made for this alone. */
};

struct history {
    struct usage_store store;
    bool running;     /* There has been a pass.  Until then it follows the stored records. */
    bool loaded;      /* Records have come since it last weighed. */
    bool relinked;    /* Every account is to be read again. */
    bool arrivals;    /* Some account has 'arrived'. */
    usec_t next_tick; /* When weights are next updated. */
    VEC(struct ended_run) ended;
};

static inline struct history_subject
node_subject(const struct quota_node *node)
{
    return (struct history_subject){node->is_queue ? HISTORY_CLUSTER_QUEUE : HISTORY_COHORT, NULL,
                                    node->name};
}

static inline struct history_subject
local_queue_subject(const struct local_queue_state *local_queue)
{
    return (struct history_subject){HISTORY_LOCAL_QUEUE, local_queue->namespace, local_queue->name};
}

/* Each returns NULL if the subject is of another kind, or unknown. */
struct quota_node *subject_node(const struct sched *sched, const struct history_subject *subject);
struct local_queue_state *subject_local_queue(const struct sched *sched,
                                              const struct history_subject *subject);

/* accounting.c.  Each sets the meters of one account to what it holds, as of 'book.now'. */
void history_read_node(struct sched *sched, const struct quota_node *node);
void history_read_local_queue(struct sched *sched, const struct local_queue_state *local_queue);

/* weights.c.  Derives every effective weight from the meters' means, and applies it. */
void history_weigh(struct sched *sched);

/* Lets evictions follow the weights where those have drifted far enough. */
void history_review_drift(struct sched *sched);
