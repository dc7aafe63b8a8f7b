/* validate_topology.h: the rules for the topology annotations of pod templates. */
#pragma once

#include "usher/jobs/validate_job.h"

/* 'root' is the job, and 'templates' are its templates, at most MAX_POD_SETS.  The size of a pod
 * set group is checked only if the kind 'has_roles', meaning that one object has all its pod
 * sets. */
void validate_topology(const struct field *root, const job_template_vec *templates, bool has_roles);

/* Reads a boolean annotation, in any spelling that Kubernetes takes.  Returns false for an absent
 * field, and for invalid text, for which it records an error. */
bool validate_boolean(const struct field *field);
