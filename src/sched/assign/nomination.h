/* nomination.h: the flavors, size and victims with which one workload could start. */
#pragma once

#include "sched/queue/quota_request.h"

/* Scans that stopped early in several resource groups can take long to end together. */
#define MAX_RESUMES MAX_GROUP_FLAVORS

void flavors_copy(flavor_vec *to, const flavor_vec *from);

struct nomination_options {
    usec_t now;                    /* For minimum runtimes. */
    const flavor_vec *starts;      /* An earlier proposal's 'resume', or NULL. */
    bool no_preemption;            /* Look for no victims, and for no smaller size. */
    bool smallest;                 /* Try the smallest size in place of the full one. */
    struct rejections *rejections; /* Gets why the full size does not fit; or NULL. */
};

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
