/* validate_topology.h: the rules for the topology annotations of pod templates. */
#pragma once

#include "usher/jobs/validate_job.h"

/* 'root' is the job, and 'templates', at most MAX_POD_SETS, are its own.  Only a kind that
 * 'has_roles' can hold a whole group of pod sets. */
void validate_topology(const struct field *root, const job_template_vec *templates, bool has_roles);

/* Reads the spellings that Kubernetes takes for a boolean in an annotation.  An absent field is
 * false, and so is any other text, for which it records an error. */
bool validate_boolean(const struct field *field);
