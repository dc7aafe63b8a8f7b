/* template_location.h: where each pod template is in a job's JSON, and what exists around it.
 *
 * A job's JSON is not kept, but a JSON Patch must name exact paths and create missing objects. */
#pragma once

#include "usher/jobs/job.h"

struct template_location {
    atom_t pointer;  /* A JSON Pointer to the template, or to its list of additions. */
    atom_t implied;  /* The template as JSON, if it has yet to be written. */
    atom_t scalable; /* As in struct job_template. */
    enum job_injection injection;
    bool is_first_in_list; /* The list's first entry is for this template. */
    bool has_list;         /* The list exists and is not empty. */
    bool ranks_from_one;
    bool has_metadata, has_marks;
    bool has_generated_labels; /* The template has labels that its overlay omits. */
};

/* Interned.  One item for each of the job's pod sets. */
struct template_locations {
    size_t n;
    struct template_location items[];
};

const struct template_locations *template_locations_create(const struct job_template *templates,
                                                           size_t n);
