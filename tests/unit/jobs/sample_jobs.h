/* sample_jobs.h: jobs and their Workloads, which live until the test ends. */
#pragma once

#include "unit/model/sample.h"
#include "usher/jobs/job.h"
#include "usher/model/names.h"

#define SAMPLE_CONTAINERS "containers: [{name: c, image: i, resources: {requests: {cpu: 1}}}]"

/* A suspended Job as the API server stores it.  The arguments are more members, in YAML's flow
 * style, of its metadata and its spec. */
cJSON *sample_job(const char *metadata, const char *spec);

/* A suspended JobSet: one "leader", and three Jobs of two pods as "workers". */
cJSON *sample_jobset(void);

/* Sets a member of the object at 'path', which is made if need be, to a value in YAML. */
void sample_set(cJSON *json, const char *path, const char *key, const char *yaml);

const struct config *sample_config(void);
const struct job *sample_decode(const cJSON *job);
cJSON *sample_compose(const cJSON *job);
