/* remedy.h: a set of changes, and the trial that shows whether it starts a workload.
 *
 * Each change is made twice: as a draft of the object, for the trial, and as a note that tells the
 * user how to make it.  A trial puts the drafts in the place of the real objects, in a fresh copy
 * of the process, and runs the scheduler.
 *
 * A remedy is a value: copy it to try one more change on top.  What it points to is never changed
 * once it is shared, and never freed. */
#pragma once

#include "query/common/workload_row.h"

#define ADMISSIONS_PER_PASS 64

struct remedy_search {
    struct view *view;
    struct control *control;
    struct workload_record *record;
    usec_t deadline; /* Monotonic. */
    bool complete;   /* Every trial so far had an outcome. */
    cJSON *found;
};

struct remedy {
    struct remedy_search *search;
    const struct change_note *notes; /* The last first. */
    const struct object_draft *drafts;

    /* In place of the record's own.  One of the first two may be NULL. */
    const struct job *job;
    const struct workload *workload;
    const struct pod_sets *resubmitted; /* If not NULL, it queues anew with these. */

    struct workload_record *stopped; /* Another workload that is deactivated, or NULL. */
    int64_t n_victims;               /* Set by a trial that succeeds. */
};

enum remedy_author {
    BY_USER,
    BY_ADMIN,
};

/* Records how to make a change, and takes 'change'.  'format' completes "You could ...", and may be
 * NULL if an earlier note has said it. */
void remedy_note(struct remedy *remedy, const char *type, enum remedy_author author, cJSON *change,
                 const char *format, ...) PRINTF_LIKE(5, 6);

/* The changes "patch" and "create".  Both take their last argument; a patch that is an array is a
 * JSON Patch. */
cJSON *change_patch(const struct kube_resource *resource, const struct meta *object,
                    const char *subresource, cJSON *patch);
cJSON *remedy_creation(cJSON *object);

/* A merge patch that sets one key.  Takes 'value'; NULL removes the key. */
cJSON *merge_patch(const char *path, const char *key, cJSON *value);

static inline const struct cache *
remedy_cache(const struct remedy *remedy)
{
    return &remedy->search->control->cache;
}

/* Counted objects and arrays that last as long as the search: shallow copies, with room for
 * 'extra' more items. */
void *remedy_copy(const struct remedy *remedy, const void *object, size_t size);
#define REMEDY_COPY(remedy, object) remedy_copy(remedy, object, sizeof *(object))
void *remedy_copy_items(const struct remedy *remedy, const void *items, size_t n, size_t extra,
                        size_t size);
#define REMEDY_COPY_ITEMS(remedy, span, extra)                                                     \
    remedy_copy_items(remedy, (span)->items, (span)->n, extra, sizeof *(span)->items)

/* Returns a draft of a stored object, to be changed before the remedy is next used. */
void *remedy_draft(struct remedy *remedy, struct store *store, const struct meta *object,
                   size_t size);
#define REMEDY_DRAFT(remedy, store, object)                                                        \
    remedy_draft(remedy, store, &(object)->meta, sizeof *(object))

/* Starts the JSON of a new object, and adds the finished one to the remedy, which takes it. */
cJSON *remedy_new_object(struct store *store, atom_t namespace, atom_t name);
void remedy_create(struct remedy *remedy, struct store *store, cJSON *object, const char *detail);

/* Whether the workload starts with these changes.  False once time is up. */
bool remedy_works(struct remedy *remedy);

/* Adds one that works to the answer.  remedy_try() finds out first, and tells whether it did. */
void remedy_offer(const struct remedy *remedy);
bool remedy_try(struct remedy *remedy);

/* Makes the drafts the facts of this process, for the search to go on from.  The notes stay. */
void remedy_apply(struct remedy *remedy);

/* Finds the greatest n from 1 to 'most' for which 'build' makes of 'base' a remedy that works,
 * taking it that a smaller one is never harder to start.  The first returns n, or 0; the second
 * offers that remedy, and tells whether there was one. */
typedef void remedy_build_fn(struct remedy *remedy, const void *aux, int64_t n);
int64_t remedy_find_greatest(const struct remedy *base, int64_t most, remedy_build_fn *build,
                             const void *aux, struct remedy *best);
bool remedy_try_greatest(const struct remedy *base, int64_t most, remedy_build_fn *build,
                         const void *aux);

/* The step in which people would count 'amount' of a resource. */
int64_t rounding_step(atom_t resource, int64_t amount);

/* Each repair_*() adds changes without which the workload cannot start, and adopts them.  Each
 * try_*() offers what it finds. */

/* repairs.c */
void fix_queues(struct remedy *remedy);
void try_without_pending_checks(const struct remedy *base);

/* relabel.c */
void fix_job(struct remedy *remedy);
void fix_time_limit(struct remedy *remedy);
void try_other_queues(const struct remedy *base);
void try_backfilling(const struct remedy *base);
void try_priorities(const struct remedy *base);

/* requests.c */
void fix_requests(struct remedy *remedy);
void try_fewer_pods(const struct remedy *base);
void try_smaller_requests(const struct remedy *base);

/* placement.c */
void try_looser_topology(const struct remedy *base);
void try_more_nodes(const struct remedy *base);

/* quota.c */
void try_more_quota(const struct remedy *base);
