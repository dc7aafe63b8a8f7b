#include "sample_jobs.h"

#define IDENTITY                                                                                   \
    "name: sample, namespace: team, uid: 11111111-2222-3333-4444-555555555555, generation: 1,"     \
    "labels: {" LABEL_QUEUE_NAME ": lq}"

cJSON *
sample_job(const char *metadata, const char *spec)
{
    return sample("{apiVersion: batch/v1, kind: Job, metadata: {" IDENTITY ", %s}, status: {},"
                  " spec: {suspend: true, template: {spec: {" SAMPLE_CONTAINERS "},"
                  "   metadata: {labels: {job-name: sample, batch.kubernetes.io/job-name: sample,"
                  "     controller-uid: u, batch.kubernetes.io/controller-uid: u}}}, %s}}",
                  metadata, spec);
}

cJSON *
sample_jobset(void)
{
    return sample(
        "{apiVersion: jobset.x-k8s.io/v1alpha2, kind: JobSet, metadata: {" IDENTITY "}, status: {},"
        " spec: {suspend: true, replicatedJobs: ["
        "   {name: Leader, template: {spec: {template: {metadata: {},"
        "     spec: {" SAMPLE_CONTAINERS "}}}}},"
        "   {name: workers, replicas: 3, template: {spec: {parallelism: 4, completions: 2,"
        "     template: {spec: {" SAMPLE_CONTAINERS "}, metadata: {labels: {job-name: mine},"
        "       annotations: {" ANNOTATION_REQUIRED_TOPOLOGY ": block,"
        "         " ANNOTATION_SLICE_TOPOLOGY ": rack, " ANNOTATION_SLICE_SIZE ": '2'}}}}}}]}}");
}

void
sample_set(cJSON *json, const char *path, const char *key, const char *yaml)
{
    json_set(json_ensure(json, path), key, json_copy(json_first(sample("[%s]", yaml))));
}

const struct config *
sample_config(void)
{
    static const struct config config = {.topology_aware = true};
    return &config;
}

const struct job *
sample_decode(const cJSON *job)
{
    return sample_keep(
        job_decode(job_kind_find(json_string(job, "apiVersion"), json_string(job, "kind")), job));
}

cJSON *
sample_compose(const cJSON *job)
{
    return sample_keep_json(job_compose_workload(sample_decode(job), job, sample_config()));
}
