/* catalog.h: the kinds of job that Usher knows: its own, and those of a configuration. */
#pragma once

#include "usher/jobs/job.h"

struct job_catalog {
    VEC(struct job_kind) kinds; /* Whether or not integrations.frameworks names them. */
    size_t n_configured;        /* The first so many are rows of the configuration. */
    cJSON *texts;               /* What they point into. */
};

/* 'config' may be NULL.  A row of it takes the place of a built-in kind of that group and name. */
struct job_catalog *job_catalog_create(const struct config *config);
void job_catalog_destroy(struct job_catalog *catalog);

/* Unlike job_kind_find(), this takes a built-in kind only in its own version: another project may
 * have a CRD of that name, whose objects Usher never sees.  A row of the configuration is taken in
 * any version, since stored owner references outlive an admin's move to a new one. */
const struct job_kind *job_catalog_find(const struct job_catalog *catalog, const char *api_version,
                                        const char *kind);

bool job_kind_has_version(const struct job_kind *kind, const char *api_version);
