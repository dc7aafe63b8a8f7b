/* selection.h: -l, which chooses rows by the labels of the objects that they stand for.
 *
 * Usher keeps no labels of jobs.  The API server is asked instead, with the user's own rights, for
 * the metadata of what matches.  So the syntax and the result are those of "kubectl get -l". */
#pragma once

#include "usher/base/table.h"
#include "view_client.h"

/* clang-format off */
#define SELECTOR_FLAG(help) {"selector", "SELECTOR", help, false}
/* clang-format on */

struct selection {
    struct remote *remote;
    const char *selector; /* NULL matches every row. */
    bool all;             /* Rows are of many namespaces. */

    void *owner;          /* Owns the keys of the next two. */
    struct table listed;  /* By kind and namespace. */
    struct table matches; /* By kind, and namespace with name. */

    struct table refused; /* The kinds that the user may not list, as counted atoms. */
    bool failed;          /* A list could not be read; 'remote' says why. */
};

/* Returns an exit status, after a message if the selector is malformed.  'selector' may be NULL.
 * Destroy 'selection' in any case. */
int selection_init(struct selection *selection, struct remote *remote, const char *selector,
                   bool all);
void selection_destroy(struct selection *selection);

/* Whether the row matches: see row_object.h.  A group of pods matches if any of its pods does.  A
 * kind that the user may not list does not match, and gets one warning. */
bool selection_matches(struct selection *selection, const cJSON *row);

/* Drops the rows that do not match now.  Returns false if that could not be found out. */
bool selection_filter(struct selection *selection, row_texts *rows) MUST_USE;
