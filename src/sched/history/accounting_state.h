/* accounting_state.h: what the files of history/ share. */
#pragma once

#include "accounting.h"
#include "usage_store.h"

/* A workload that ended while no leader recorded history. */
struct ended_run {
    struct sched_entry *entry;
    usec_t end;
    bool temporary; /* The entry exists only for history_close_gap(), which removes it. */
};

struct history {
    struct usage_store store;
    bool running;     /* A pass has run.  Until then, history follows the stored records. */
    bool loaded;      /* Records have been loaded since the weights were last computed. */
    bool relinked;    /* The trees were rebuilt, so every account must be read again. */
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

/* accounting.c.  Each sets one account's meters to its present usage, as of 'store.now'. */
void history_read_node(struct sched *sched, const struct quota_node *node);
void history_read_local_queue(struct sched *sched, const struct local_queue_state *local_queue);

/* weights.c.  Derives every effective weight from the meters' means, and applies it. */
void history_weigh(struct sched *sched);

/* Restarts the ranges of drift where evictions should follow the present weights. */
void history_review_drift(struct sched *sched);
