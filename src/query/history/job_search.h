/* job_search.h: finds one page of the records that a request asks for, newest first. */
#pragma once

#include "history_request.h"

/* Records are ordered by these two, both falling. */
struct job_position {
    usec_t ended;
    const char *workload_uid;
};

struct found_job {
    struct job_position position;
    cJSON *json; /* From past_job_to_json(), and perhaps with "podSets". */
};

struct job_search {
    struct view *view; /* It has the scope, the queues, the user and the limit. */
    struct period period;
    unsigned results;          /* A bit for each enum job_result. */
    const char *name, *kind;   /* NULL for any.  The kind may be in any case. */
    struct job_position after; /* The last record of the previous page.  No UID on the first. */
    bool with_pod_sets;

    VEC(struct found_job) found;
    usec_t floor; /* A record that ended before this time cannot be on the page. */
};

/* Reads the request.  If that is wrong, the view has failed. */
void job_search_init(struct job_search *search, struct view *view);
void job_search_destroy(struct job_search *search);

/* Whether the job passes all filters but those on its end and its result. */
bool job_search_wants(const struct job_search *search, const struct past_job *job);

/* The JSON for an answer, which the caller frees. */
cJSON *job_search_encode(const struct job_search *search, const struct past_job *job);

/* Adds a record if it passes the filters and has not been replaced.  Fits past_job_visit. */
void job_search_consider(void *search, const struct past_job *job);

/* Likewise for the records of a segment but the first 'skip', or those that are not stored yet. */
void job_search_add_segment(struct job_search *search, const struct segment *segment, size_t skip);
void job_search_add_unstored(struct job_search *search);

/* Sorts 'found' and cuts it to the page.  Returns the parameter "continue" for the next page, which
 * the view owns, or NULL if there is none. */
const char *job_search_finish(struct job_search *search);
