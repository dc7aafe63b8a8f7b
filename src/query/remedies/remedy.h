/* remedy.h: a set of changes (remedy.c), and the trial that shows whether they start a workload
 * (trial.c).
 *
 * Each change is made twice: as a draft of the object, for the trial, and as a note that tells the
 * user how to make the change.  A trial forks, puts the drafts in the place of the real objects,
 * and runs the scheduler.
 *
 * A remedy is a value: copy it to try one more change on top.  What a remedy points to is never
 * changed once it is shared, and never freed. */
#pragma once

#include "query/common/workload_row.h"

#define ADMISSIONS_PER_PASS 64

/* What all remedies of one request share. */
struct remedy_search {
    usec_t deadline; /* Monotonic. */
    bool complete;   /* No trial has run out of time or crashed. */
    cJSON *found;    /* The array "remedies" of the answer. */

    /* As they were before any remedy: see cost.h.  The tables are by (NULL, record). */
    struct table evicted, ahead;
    atom_t cluster_queue;
};

typedef VEC(struct workload_record *) record_vec;

/* What a remedy does to the order of the workloads in a queue. */
enum remedy_order {
    ORDER_KEPT,
    ORDER_CHANGED, /* The workload gets another place. */
    ORDER_IGNORED, /* The workload may pass those ahead of it. */
};

struct object_draft {
    const struct object_draft *previous;
    struct store *store;
    const struct meta *object;
};

struct remedy {
    struct remedy_search *search;
    struct view *view;
    const struct cache *cache;
    struct sched *sched;
    struct workload_record *record; /* The workload that is to start. */

    const struct change_note *notes; /* Both lists have the newest first. */
    const struct object_draft *drafts;
    const char *type, *summary; /* The last note's type, and the summaries of all notes. */
    bool by_admin;              /* Some change needs an admin. */

    /* These replace the record's own job and Workload.  One of them may be NULL. */
    const struct job *job;
    const struct workload *workload;
    const struct pod_sets *resubmitted; /* If not NULL, the job is queued anew with these. */

    struct workload_record *stopped; /* Another workload that is deactivated, or NULL. */
    enum remedy_order order;
    atom_t cost; /* The JSON of cost_describe().  Set by a trial that succeeds. */
};

enum remedy_author {
    BY_USER,
    BY_ADMIN,
};

/* Records how to make a change, and takes 'change'.  'format' completes "You could ...", and may be
 * NULL if an earlier note's summary covers this change. */
void remedy_note(struct remedy *remedy, const char *type, enum remedy_author author, cJSON *change,
                 const char *format, ...) PRINTF_LIKE(5, 6);

/* Changes for remedy_note().  change_patch() takes 'patch': a JSON Patch if it is an array, and
 * otherwise a merge patch.  change_spec() sets one key of the spec, as merge_patch() does.
 * change_pod_set() starts a change for which the job must be submitted again. */
cJSON *change_patch(const struct kube_resource *resource, const struct meta *object,
                    const char *subresource, cJSON *patch);
cJSON *change_spec(const struct store *store, const struct meta *object, const char *key,
                   cJSON *value);
cJSON *change_pod_set(const struct remedy *remedy, size_t set);

/* A merge patch that sets one key.  Takes 'value'; NULL removes the key. */
cJSON *merge_patch(const char *path, const char *key, cJSON *value);

/* For a summary: " in pod set NAME", or "" if there is only one pod set. */
const char *pod_set_suffix(const struct remedy *remedy, size_t set);

/* Shallow copies that last as long as the search: of a counted object, and of an array, with room
 * for 'extra' more items. */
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

/* The remedy's newest draft of 'object', or else 'object' itself. */
const struct meta *remedy_latest(const struct remedy *remedy, const struct store *store,
                                 const struct meta *object);

/* The pod sets after the remedy's changes, and drafts of one pod set and of its pods' spec. */
const struct pod_sets *remedy_pod_sets(const struct remedy *remedy);
struct pod_set *remedy_draft_pod_set(struct remedy *remedy, size_t set);
struct pod_spec *remedy_draft_pod_spec(struct remedy *remedy, size_t set);

/* Adds the creation of an object.  Takes 'body', which has the object's members other than its type
 * and metadata, or is NULL.  'detail' ends the summary. */
void remedy_create(struct remedy *remedy, struct store *store, atom_t name, cJSON *body,
                   const char *detail);

/* Adds a remedy that is known to work to the answer. */
void remedy_offer(const struct remedy *remedy);

/* Whether the workload starts with these changes.  Both return false once time is up.  remedy_try()
 * also offers a remedy that works. */
bool remedy_works(struct remedy *remedy);
bool remedy_try(struct remedy *remedy);

/* Puts the drafts in place in this process, so that the search goes on from them.  Notes stay. */
void remedy_apply(struct remedy *remedy);

/* Finds by bisection the greatest n from 1 to 'most' for which 'build' makes 'remedy' work, and
 * builds that.  Returns n, or 0 if there is none.  Assumes that a smaller n is never harder. */
typedef void remedy_build_fn(struct remedy *remedy, const void *aux, int64_t n);
int64_t remedy_find_greatest(struct remedy *remedy, int64_t most, remedy_build_fn *build,
                             const void *aux);

/* The unit to which a remedy rounds 'amount' of a resource, so that people read round numbers. */
int64_t rounding_step(atom_t resource, int64_t amount);
