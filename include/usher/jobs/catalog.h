/* catalog.h: the kinds of job that Usher knows: the built-in ones, and those that a configuration
 * defines in integrations.kinds. */
#pragma once

#include "usher/jobs/job.h"

struct job_catalog {
    VEC(struct job_kind) kinds; /* Includes kinds that integrations.frameworks omits. */
    size_t n_configured;        /* This many of 'kinds', at the front, are configured. */
    cJSON *texts;               /* Owns the definitions that 'kinds' point into. */
};

/* 'config' may be NULL.  A configured kind replaces a built-in kind of the same group and name. */
struct job_catalog *job_catalog_create(const struct config *config);
void job_catalog_destroy(struct job_catalog *catalog);

/* Unlike job_kind_find(), this matches a built-in kind only in its own version: another project may
 * have a CRD of that name, whose objects Usher never sees.  A configured kind matches in any
 * version, since stored owner references outlive an admin's move to a new version. */
const struct job_kind *job_catalog_find(const struct job_catalog *catalog, const char *api_version,
                                        const char *kind);

bool job_kind_has_version(const struct job_kind *kind, const char *api_version);
