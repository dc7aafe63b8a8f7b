/* What kinds.yaml cannot express about a RayJob.
 *
 * KubeRay submits the job's work to its cluster from a container that takes quota, although the
 * job's spec need not mention it.
 *
 * In InteractiveMode, KubeRay ignores 'suspend' while it waits for the user to set spec.jobId.  So
 * a stop sets that field, and clears it when the templates are restored. */
#include "kind.h"
#include "usher/model/field_path.h"

/* The submitter's container, with KubeRay's default name and resources. */
static cJSON *
submitter_container(void)
{
    return json_parse_string("{\"name\": \"ray-job-submitter\", \"resources\": {"
                             "\"requests\": {\"cpu\": \"500m\", \"memory\": \"200Mi\"},"
                             "\"limits\": {\"cpu\": \"1\", \"memory\": \"1Gi\"}}}");
}

static void
add_sidecar(job_template_vec *templates)
{
    struct job_template *head = &templates->items[0];
    cJSON *copy = job_templates_keep(templates, json_copy(head->template));
    cJSON *containers = json_edit(copy, "spec.containers");
    if (json_is_array(containers)) {
        json_add(containers, NULL, submitter_container());
        head->template = copy;
    }
}

static cJSON *
default_template(const cJSON *head)
{
    cJSON *template = json_new_object(), *spec = json_add_object(template, "spec");
    cJSON *container = json_add(json_add_array(spec, "containers"), NULL, submitter_container());
    json_add(container, "image", json_copy(field_path_get(head, "spec.containers[0].image")));
    json_add_string(spec, "restartPolicy", "Never");
    return template;
}

void
ray_job_add_submitter(const cJSON *object, job_template_vec *templates)
{
    const char *mode = str_or(json_string(object, "spec.submissionMode"), "K8sJobMode");
    if (templates->n && str_equal(mode, "SidecarMode")) {
        add_sidecar(templates);
    } else if (templates->n && str_equal(mode, "K8sJobMode")) {
        struct job_template submitter = {
            .name = "submitter",
            .template = json_get(object, "spec.submitterPodTemplate"),
            .count = 1,
        };
        if (!submitter.template) {
            submitter.template =
                job_templates_keep(templates, default_template(templates->items[0].template));
            submitter.implied = true;
        }
        job_templates_add(templates, RAY_SUBMITTER_POINTER, submitter);
    }
}

void
ray_job_read_stop(const cJSON *object, struct job *job)
{
    if (str_equal(job->kind->framework, "ray.io/rayjob")) {
        const char *id = str_or(json_string(object, "spec.jobId"), "");
        job->ignores_suspend =
            job->suspended && !*id &&
            str_equal(json_string(object, "status.jobDeploymentStatus"), "Waiting");
        job->has_stop_job_id = str_equal(id, RAY_STOP_JOB_ID);
        job->started |= job->has_stop_job_id;
    }
}
