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

/* smaller_requests.c */
void fix_requests(struct remedy *remedy);
void try_fewer_pods(const struct remedy *base);
void try_smaller_requests(const struct remedy *base);

/* node_constraints.c */
void try_looser_topology(const struct remedy *base);
void try_more_nodes(const struct remedy *base);

/* more_quota.c */
void try_more_quota(const struct remedy *base);
