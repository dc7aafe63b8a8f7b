/* dry_apply.h: what the objects of some files would be after `kubectl apply`.
 *
 * The API server works that out in a dry run, with the user's own rights.  So defaults, other
 * people's webhooks and validation all count, and nothing is stored. */
#pragma once

#include "cli/command/remote.h"

/* The flags of a command that takes files, after those of remote.h. */
enum {
    FLAG_FILENAME = N_REMOTE_FLAGS,
    FLAG_RECURSIVE,
    FLAG_OUTPUT,
    N_DRY_APPLY_FLAGS,
};

struct dry_apply {
    const char *files; /* The value of -f. */
    bool recursive;
    const char *namespace; /* The value of -n, or NULL. */
    bool submits_again;    /* Try a second run of a job that exists, and the next of a CronJob. */

    /* The results.  Only objects that would change and that bear on Usher's decisions are here. */
    cJSON *body;    /* {items}, for the views "submission" and "diff". */
    cJSON *changes; /* {kind, namespace, name, action} for each item. */
    size_t n_jobs;
    size_t n_refused; /* Objects that could not be applied, and are left out. */

    void *owner;
};

/* Takes the files and the namespace from a command's flags. */
struct dry_apply dry_apply_of_flags(const char *const *values);

/* Prints on standard error why each object is refused or passed over.  Returns false, with the
 * error in 'remote', if a file cannot be read or the cluster does not answer.  Sets the namespace
 * of 'remote' to that of the first object that names one, until dry_apply_finish(). */
bool dry_apply_run(struct dry_apply *apply, struct remote *remote) MUST_USE;

/* The value of -f, for a message. */
const char *dry_apply_source(const struct dry_apply *apply);

/* Sends the results to the view "submission" or "diff", and prints its warnings.  Returns the view,
 * which the caller frees, or NULL. */
cJSON *dry_apply_ask(const struct dry_apply *apply, struct remote *remote, const char *name);

/* Frees the results, prints the error of 'remote' if it has one, and returns the exit status. */
int dry_apply_finish(struct dry_apply *apply, const struct remote *remote);
