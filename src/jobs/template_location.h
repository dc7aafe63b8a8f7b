/* template_location.h: what a patch must know of the JSON around a job's overlays. */
#pragma once

#include "usher/jobs/job.h"

struct template_location {
    atom_t pointer;  /* To the template, or to the list that it is injected through. */
    atom_t implied;  /* The template as JSON, if it has yet to be written. */
    atom_t scalable; /* As in struct job_template. */
    enum job_injection injection;
    bool is_first_in_list, has_list; /* The first: the list's first entry is this template's. */
    bool ranks_from_one;
    bool has_metadata, has_marks;
    bool has_generated_labels; /* So it has more labels than its overlay shows. */
};

/* Shared by value.  One item for each of the job's pod sets. */
struct template_locations {
    size_t n;
    struct template_location items[];
};

const struct template_locations *template_locations_create(const struct job_template *templates,
                                                           size_t n);
