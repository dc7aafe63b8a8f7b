/* nomination.h: the flavors, size and victims with which one workload could start. */
#pragma once

#include "sched/quota/ledger.h"
#include "sched/topology/topology.h"

struct sched;

enum nomination_outcome {
    OUTCOME_NO_FIT,
    OUTCOME_BLOCKED,  /* It may preempt for the flavors, but there are no victims. */
    OUTCOME_AWAITS,   /* It fits once the victims of others have stopped. */
    OUTCOME_PREEMPTS, /* It fits once its own have. */
    OUTCOME_FITS,
};

enum victim_reason {
    VICTIM_IN_QUEUE,
    VICTIM_RECLAIMED,
    VICTIM_RECLAIMED_WHILE_BORROWING,
    VICTIM_FAIR_SHARING,
};

struct victim {
    struct allocation *allocation;
    enum victim_reason reason;
};

typedef VEC(struct victim) victim_vec;

/* For each need of a plan, an index into its group's flavors. */
typedef VEC(uint8_t) flavor_vec;

void flavors_copy(flavor_vec *to, const flavor_vec *from);

/* A zeroed one is ready for use, and any can be used again. */
struct nomination {
    struct sched_entry *entry;
    enum nomination_outcome outcome;
    int level;     /* Of borrowing: the height of the subtree whose quota it draws on. */
    int32_t count; /* Of the pod set that may shrink. */
    charge_vec charges;
    flavor_vec flavors;
    victim_vec victims;

    flavor_vec resume; /* Where another attempt would go on.  Empty if all flavors were seen. */
    bool saw_fit;      /* The scan went past a flavor that fits. */
    uint64_t shortage; /* A hash of what is short. */
    usec_t protected_until; /* The first end of a minimum runtime that it met, or USEC_NEVER. */
};

struct nomination_options {
    usec_t now;               /* For minimum runtimes. */
    const flavor_vec *starts; /* An earlier proposal's 'resume', or NULL. */
    bool no_preemption;       /* Look for no victims, and for no smaller size. */
    bool smallest;            /* Try the smallest size in place of the full one. */
    struct reasons *reasons;  /* Gets why the full size does not fit; or NULL. */
};

void nomination_destroy(struct nomination *nomination);

/* Tries a waiting workload whose plan is not barred.  Charges nothing. */
void nomination_make(struct sched *sched, struct sched_entry *entry,
                     const struct nomination_options *options, struct nomination *nomination);

/* Looks for victims again, with the flavors and the size kept. */
void nomination_search(struct sched *sched, struct nomination *nomination, usec_t now);

/* Takes flavors and size from 'admission'.  Returns false unless that is one which the workload
 * could be given as it and its queue now are, whatever is free. */
bool nomination_adopt(struct nomination *nomination, struct sched_entry *entry,
                      const struct admission *admission);

/* Describes the pods that the first 'n_needs' of the flavors put on nodes.  Returns false if there
 * are none. */
bool nomination_topology(const struct nomination *nomination, size_t n_needs,
                         struct topo_request *topology);

/* Returns a new reference to the admission, with its pods placed; or NULL if they do not fit on
 * the nodes.  Looks at no quota. */
const struct admission *
nomination_admission(struct sched *sched, const struct nomination *nomination, bool assume_empty);
