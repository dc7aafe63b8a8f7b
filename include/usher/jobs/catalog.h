/* catalog.h: the kinds of job that Usher knows: its own, and those of a configuration. */
#ifndef USHER_JOBS_CATALOG_H
#define USHER_JOBS_CATALOG_H

#include "usher/jobs/job.h"

struct job_catalog {
    VEC(struct job_kind) kinds; /* Whether or not integrations.frameworks names them. */
    cJSON *texts;               /* What they point into. */
};

/* 'config' may be NULL.  A row of it takes the place of a built-in kind of that group and name. */
struct job_catalog *job_catalog_create(const struct config *config);
void job_catalog_destroy(struct job_catalog *catalog);

/* As job_kind_find(). */
const struct job_kind *job_catalog_find(const struct job_catalog *catalog, const char *api_version,
                                        const char *kind);

#endif
