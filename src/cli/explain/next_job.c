#include "next_job.h"

#include "cli/plugin/view_client.h"
#include "usher/jobs/queued_pod.h"
#include "usher/model/names.h"

/* A Job that was saved by `kubectl get` has the selector that the API server made for the first. */
static void
remove_generated_selector(cJSON *job)
{
    if (!str_equal(json_string(job, "kind"), "Job") ||
        json_bool(job, "spec.manualSelector", false)) {
        return;
    }
    json_remove(json_edit(job, "spec"), "selector");
    for (const char *const *key = STRINGS("controller-uid", "batch.kubernetes.io/controller-uid",
                                          "job-name", "batch.kubernetes.io/job-name");
         *key; key++) {
        json_remove(json_edit(job, "metadata.labels"), *key);
        json_remove(json_edit(job, "spec.template.metadata.labels"), *key);
    }
}

void
next_job_of_job(cJSON *job)
{
    cJSON *metadata = json_edit(job, "metadata");
    json_set(metadata, "generateName",
             json_adopt_string(NULL, NULL, xasprintf("%s-", views_text(metadata, "name"))));
    json_remove(metadata, "name");
    remove_generated_selector(job);

    /* A second pod in the same group would be one too many for it. */
    for (const char *const *key = STRINGS("labels", "annotations"); *key; key++) {
        cJSON *map = json_edit(metadata, *key);
        const char *group = json_member_string(map, LABEL_POD_GROUP);
        if (group) {
            json_set(map, LABEL_POD_GROUP,
                     json_adopt_string(NULL, NULL, xasprintf("%.56s-second", group)));
        }
    }
}

void
next_job_of_cron_job(cJSON *cron_job)
{
    cJSON *template = json_copy(json_get(cron_job, "spec.jobTemplate"));
    cJSON *metadata = json_ensure(template, "metadata");
    json_set_string(metadata, "namespace", json_string(cron_job, "metadata.namespace"));
    json_remove(metadata, "name");
    json_set(
        metadata, "generateName",
        json_adopt_string(NULL, NULL, xasprintf("%s-", views_text(cron_job, "metadata.name"))));
    json_set_string(cron_job, "kind", "Job");
    json_set(cron_job, "metadata", json_copy(metadata));
    json_set(cron_job, "spec", json_copy(json_get(template, "spec")));
    json_free(template);
}
