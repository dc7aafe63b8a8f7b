/* What kinds.yaml cannot express about a Ray cluster, whether a RayCluster or a RayJob's. */
#include "kind.h"

#define REDIS_FINALIZER "ray.io/gcs-ft-redis-cleanup-finalizer"

void
ray_cluster_empty_suspended_groups(const cJSON *object, job_template_vec *templates)
{
    const cJSON *spec = json_get(object, "spec.rayClusterSpec");
    JSON_FOR_EACH (group, json_get(spec ? spec : json_get(object, "spec"), "workerGroupSpecs")) {
        VEC_FOR_EACH (template, templates) {
            if (json_bool(group, "suspend", false) &&
                template->template == json_get(group, "template")) {
                template->count = 0;
            }
        }
    }
}

void
ray_cluster_read_cleanup(const cJSON *object, struct job *job)
{
    job->awaits_cleanup |= job->meta.deleting && meta_has_finalizer(&job->meta, REDIS_FINALIZER);
    job->is_cleanup = str_equal(job->owner.kind, "RayCluster") &&
                      str_equal(meta_label(object, RAY_NODE_TYPE), RAY_REDIS_CLEANUP);
}
