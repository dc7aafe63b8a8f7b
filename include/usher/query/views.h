/* views.h: the documents of the visibility API, which docs/visibility.md describes.
 *
 * Knows nothing of HTTP or of callers: it is told which namespaces may be shown, and names no
 * other. */
#pragma once

#include "usher/control/control.h"

#define VIEWS_GROUP "visibility.kueue.x-k8s.io"
#define VIEWS_VERSION "v1beta2"

/* The parameter that holds the body of a POST, as text. */
#define VIEWS_BODY "body"

/* The parameter that holds the name of the user who asks. */
#define VIEWS_CALLER "caller"

struct view_type;

/* NULL if there is no such view. */
const struct view_type *views_find(const char *name);

/* Kueue's list, of the parameter "clusterQueue", or of "namespace" and "localQueue".  It has the
 * "apiVersion" of that parameter, and no name by which to find it. */
extern const struct view_type view_pending_workloads;

enum view_cost {
    VIEW_QUICK,  /* It can be rendered on the loop. */
    VIEW_SLOW,   /* It must be rendered on a copy: it would hold the loop up, or alter the state. */
    VIEW_SEARCH, /* It takes up to VIEW_SEARCH_TIME, and must be rendered on a copy. */
    VIEW_REMOTE, /* It may wait for a database for seconds, and must be rendered on a copy. */
};

#define VIEW_SEARCH_TIME (10 * USEC_SECOND)

enum view_cost views_cost(const struct control *control, const struct view_type *type,
                          const cJSON *parameters);

/* 'parameters' maps names to strings.  'scope' is an array of namespaces, of which the first is the
 * default; or NULL for all.  Returns an HTTP status, and appends the document if that is 200, and
 * otherwise a message. */
unsigned views_render(struct control *control, const struct view_type *type,
                      const cJSON *parameters, const cJSON *scope, struct buf *out);

/* Appends the namespaces that have a LocalQueue, sorted. */
void views_namespaces(const struct control *control, atom_vec *namespaces);
