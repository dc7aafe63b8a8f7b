/* nomination.h: finds the flavors, size and victims with which one workload could start. */
#pragma once

#include "sched/quota/quota_request.h"

/* Bounds how often a head goes on to later flavors.  With several resource groups, it can take many
 * scans until all of them have reached their last flavor at once. */
#define MAX_RESUMES MAX_GROUP_FLAVORS

void flavors_copy(flavor_vec *to, const flavor_vec *from);

struct nomination_options {
    usec_t now;                    /* To tell whose minimum runtime has ended. */
    const flavor_vec *starts;      /* An earlier nomination's 'resume', or NULL. */
    bool no_preemption;            /* Look for no victims, and for no smaller size. */
    bool smallest;                 /* Try the smallest size in place of the full one. */
    struct rejections *rejections; /* Notes why the full size does not fit.  May be NULL. */
};

/* Nominates a waiting workload whose quota request is ADMISSIBLE.  Charges nothing. */
void nomination_make(struct sched *sched, struct sched_entry *entry,
                     const struct nomination_options *options, struct nomination *nomination);

/* Looks for victims again, with the flavors and the size kept. */
void nomination_search(struct sched *sched, struct nomination *nomination, usec_t now);

/* Takes flavors and size from 'admission'.  Returns false if the workload and its queue, as they
 * now are, could not get that admission even with all quota free. */
bool nomination_adopt(struct nomination *nomination, struct sched_entry *entry,
                      const struct admission *admission);

/* These list the pods that the first 'n_needs' needs put on nodes: at once, or in the second pass.
 * The other pods have a count of 0, or no flavor.  Each returns false if there are none. */
bool nomination_topology(const struct nomination *nomination, size_t n_needs,
                         struct topo_request *topology);
bool nomination_delayed_topology(const struct nomination *nomination, size_t n_needs,
                                 struct topo_request *topology);

/* Returns a new reference to the nomination's admission, with its pods placed unless that is
 * delayed; or NULL if they do not fit on the nodes.  Does not check quota. */
const struct admission *
nomination_admission(struct sched *sched, const struct nomination *nomination, bool assume_empty);
