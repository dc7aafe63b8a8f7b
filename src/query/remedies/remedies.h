/* remedies.h: the smallest changes that would start a waiting workload now. */
#pragma once

#include "remedy.h"

/* Adds "remedies" and "complete" to the view.  This alters the controller's state and frees
 * nothing, so call it only in a child process. */
void remedies_find(struct view *view, struct workload_record *record);

/* The steps of that search.  Each fix_*() adds and applies the changes without which the workload
 * cannot start.  Each try_*() offers the remedies that it finds. */

/* queue_config.c */
void fix_queues(struct remedy *remedy);
void try_without_pending_checks(const struct remedy *base);

/* job_metadata.c */
void fix_job(struct remedy *remedy);
void fix_time_limit(struct remedy *remedy);
void try_other_queues(const struct remedy *base);
void try_backfilling(const struct remedy *base);
void try_priorities(const struct remedy *base);

/* Sets the time limit to 'n' times the usec_t that 'step' points at. */
void remedy_limit_time(struct remedy *remedy, const void *step, int64_t n);

/* For a workload that has usher/after or usher/sweep: what they ask for, and a draft with other
 * 'rules'.  That returns the change for remedy_note(), which sets the annotation 'key' to 'value',
 * or with NULL removes it. */
const struct job_rules *remedy_job_rules(const struct remedy *remedy);
cJSON *remedy_set_job_rules(struct remedy *remedy, const struct job_rules *rules, const char *key,
                            const char *value);

/* obstacles.c.  The first returns whether such changes alone start the workload. */
bool try_policy_changes(const struct remedy *base);
void fix_policies(struct remedy *remedy);

/* smaller_requests.c */
void fix_requests(struct remedy *remedy);
void try_fewer_pods(const struct remedy *base);
void try_smaller_requests(const struct remedy *base);

/* node_constraints.c */
void try_looser_topology(const struct remedy *base);
void try_more_nodes(const struct remedy *base);

/* more_quota.c */
void try_more_quota(const struct remedy *base);
