/* segment.h: a few hundred records of job history, as one ConfigMap stores them. */
#pragma once

#include "past_job.h"
#include "usher/model/meta.h"

struct segment {
    const struct meta *meta; /* Its UID tells it from an earlier segment with the same number. */
    uint64_t number;
    size_t n_jobs;         /* Its sound records. */
    usec_t oldest, newest; /* The range of their 'ended'. */
};

/* Visits the sound records but the first 'skip', in the order in which they were stored. */
void segment_read(const struct segment *segment, size_t skip, past_job_visit *visit, void *aux);
