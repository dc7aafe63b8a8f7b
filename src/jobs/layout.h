/* layout.h: what a patch must know of the JSON around a job's overlays. */
#ifndef USHER_JOBS_LAYOUT_H
#define USHER_JOBS_LAYOUT_H

#include "usher/jobs/job.h"

struct template_layout {
    atom_t pointer;
    bool has_metadata;
    bool has_generated_labels; /* So it has more labels than its overlay shows. */
};

/* Shared by value.  One item for each of the job's pod sets. */
struct job_layout {
    size_t n;
    struct template_layout items[];
};

const struct job_layout *job_layout_create(const struct job_template *templates, size_t n);

#endif
