/* oracle.h: quota arithmetic done the slow, obvious way, from a harness's objects and jobs alone.
 * It shares no code with the scheduler, whose decisions it is there to judge. */
#pragma once

#include "harness.h"

#define ORACLE_MEMBERS 16

struct oracle_member {
    atom_t name;
    const struct tree_member *spec;
    const struct cluster_queue *queue; /* Or NULL, for a cohort. */
    const struct cohort *cohort;
    const struct oracle_member *parent;
};

struct oracle {
    struct oracle_member members[ORACLE_MEMBERS];
    size_t n;
};

/* Admissions that count as usage together. */
typedef VEC(const struct admission *) usage_vec;

/* Reads the ClusterQueues and Cohorts, which must form no cycle.  A cohort that is only named
 * has no quota. */
void oracle_load(struct oracle *oracle, const struct harness *harness);
void oracle_clear(struct oracle *oracle);

/* The ClusterQueue or cohort of that name, or NULL. */
const struct oracle_member *oracle_queue(const struct oracle *oracle, atom_t name);
bool oracle_is_under(const struct oracle_member *member, const struct oracle_member *ancestor);
usec_t oracle_min_runtime(const struct oracle_member *member);

/* Whether the preemption policies let 'preemptor' evict 'victim' at 'now', going by the
 * priorities in the two workloads. */
bool oracle_may_preempt(const struct oracle *oracle, const struct sched_workload *preemptor,
                        const struct sched_workload *victim, usec_t now);

/* What a ClusterQueue uses of a pair, and how much more it can take. */
int64_t oracle_used(const struct oracle *oracle, const struct oracle_member *member,
                    const usage_vec *usage, atom_t flavor, atom_t resource);
int64_t oracle_available(const struct oracle *oracle, const struct oracle_member *member,
                         const usage_vec *usage, atom_t flavor, atom_t resource);

/* Whether 'admission' fits on top of 'usage'; with 'own_quota', also without borrowing. */
bool oracle_fits(const struct oracle *oracle, const usage_vec *usage,
                 const struct admission *admission, bool own_quota);
