/* state.h: what the files of history/ share. */
#pragma once

#include "accounting.h"
#include "book.h"

/* A workload that stopped while nobody kept the books. */
struct ended_run {
    struct sched_entry *entry;
    usec_t end;
    bool ours; /* The entry was made for this alone. */
};

struct history {
    struct book book;
    bool running;      /* There has been a pass.  Until then it follows the stored records. */
    bool loaded;       /* Records have come since it last weighed. */
    bool relinked;     /* Every account is to be read again. */
    bool arrivals;     /* Some account has 'arrived'. */
    usec_t next_tick;  /* When weights are next updated. */
    struct list stale; /* Accounts that are to be read again. */
    VEC(struct ended_run) ended;
};

static inline struct history_subject
member_subject(const struct member *member)
{
    return (struct history_subject){member->is_queue ? HISTORY_CLUSTER_QUEUE : HISTORY_COHORT, NULL,
                                    member->name};
}

static inline struct history_subject
local_subject(const struct local *local)
{
    return (struct history_subject){HISTORY_LOCAL_QUEUE, local->namespace, local->name};
}

/* Each returns NULL if the subject is of another kind, or unknown. */
struct member *subject_member(const struct sched *sched, const struct history_subject *subject);
struct local *subject_local(const struct sched *sched, const struct history_subject *subject);

static inline double
in_units(atom_t resource, wide_t amount)
{
    return (double) narrow(amount) / (str_equal(resource, "cpu") ? 1000 : 1);
}

/* accounting.c.  Each sets the meters of one account to what it holds, as of 'book.now'. */
void history_read_member(struct sched *sched, const struct member *member);
void history_read_local(struct sched *sched, const struct local *local);
void history_read_all(struct sched *sched);

/* gap.c.  Charges the time from the end of the stored records to now. */
void history_close_gap(struct sched *sched);

/* weights.c.  Derives every effective weight from the meters' means, and applies it. */
void history_weigh(struct sched *sched);

/* Lets evictions follow the weights where those have drifted far enough. */
void history_review_drift(struct sched *sched);
