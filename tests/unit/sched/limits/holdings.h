/* holdings.h: what a job of a random tree holds or could take, and where, in whole units. */
#pragma once

#include "random_policies.h"
#include "unit/sched/oracle.h"

/* The queues and cohorts of 'random_tree'.  Reload it after each edit of one. */
extern struct oracle tree_oracle;

struct holding {
    const struct sched_workload *workload;
    unsigned places; /* Its ClusterQueue and the cohorts above that, as place_bit() gives them. */
    int amounts[N_FLAVORS][N_RESOURCES];
};

/* NOLINTBEGIN(bugprone-macro-parentheses): declared names cannot be bracketed. */
#define PAIRS_FOR_EACH(flavor, resource)                                                           \
    for (int flavor = 0; flavor < N_FLAVORS; flavor++)                                             \
        for (int resource = 0; resource < N_RESOURCES; resource++)
/* NOLINTEND(bugprone-macro-parentheses) */

/* 0 for a name that no queue or cohort of a random tree has. */
unsigned place_bit(const char *name);

/* The job's ClusterQueue, or NULL if that does not exist. */
const struct oracle_member *queue_of(const struct sched_workload *workload);
unsigned places_of(const struct oracle_member *member);

/* Whether a job waits, is not held by its owner, and has queues that exist and are not stopped. */
bool is_candidate(const struct sched_workload *workload);

/* The admission that a job has or claims, or NULL. */
const struct admission *admission_or_claim(const struct sched_workload *workload);

struct holding holding_of(const struct sched_workload *workload, const struct admission *admission);

/* Each choice of flavors for a waiting job, at its smallest size. */
struct choices {
    struct holding items[N_FLAVORS * N_FLAVORS];
    size_t n;
};

struct choices choices_of(const struct sched_workload *workload);

int holding_total(const struct holding *holding, int resource);

/* What each member of 'tree_oracle' uses itself. */
struct usage {
    int of[ORACLE_MEMBERS][N_FLAVORS][N_RESOURCES];
};

static inline size_t
member_index(const struct oracle_member *member)
{
    return (size_t) (member - tree_oracle.members);
}

struct usage usage_now(void); /* Of all admissions. */
void usage_add(struct usage *usage, const struct holding *holding);

/* Whether 'node', or anything under it, lists the flavor. */
bool has_flavor(const struct oracle_member *node, int flavor);

int nominal_quota(const struct oracle_member *member, int flavor, int resource);

/* How much more of a pair the quotas let 'member' take on top of 'usage'.  May be negative. */
int room_in(const struct oracle_member *member, const struct usage *usage, int flavor,
            int resource);

/* Whether the flavor f0 has a topology.  Jobs ask for none, so they get f0 only where it is the one
 * flavor. */
bool tree_has_nodes(void);
