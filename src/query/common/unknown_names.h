/* unknown_names.h: refuses a request that names something that does not exist.
 *
 * Such a request would otherwise be answered with an empty list.  The error suggests only names
 * that the request's scope may show. */
#pragma once

#include "view.h"

/* Fails with 404: 'KIND "TYPED" not found WHERE', and the nearest of 'known'.  If none is near, it
 * lists the first few.  'where' may be NULL.  Sorts 'known'. */
void view_fail_unknown(struct view *view, const char *kind, const char *typed, const char *where,
                       atom_vec *known);

/* Fails unless the parameter "clusterQueue" is absent or exists. */
void view_check_cluster_queue(struct view *view);

/* Fails unless the request's namespace exists, and the parameter "localQueue" is absent, exists, or
 * is named by a job that has not finished. */
void view_check_team(struct view *view);

/* Fails with 404, and the job in 'namespace' whose name is nearest.  'typed' is NAME or
 * KIND/NAME. */
void view_fail_unknown_job(struct view *view, atom_t namespace, const char *typed);

/* Whether any namespace that the request covers has a LocalQueue. */
bool view_has_local_queue(const struct view *view);
