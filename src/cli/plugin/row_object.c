#include "row_object.h"

#include <stdio.h>
#include <string.h>

#include "usher/jobs/queued_pod.h"
#include "view_client.h"

static void
init(struct row_object *object, const cJSON *row, struct kube_resource resource, const char *name)
{
    object->resource = resource;
    object->namespace = json_string(row, "namespace");
    object->name = name;
}

static void
init_kueue_object(struct row_object *object, const cJSON *row, const char *plural, const char *kind)
{
    init(object, row, (struct kube_resource){KUEUE_GROUP, KUEUE_VERSION, plural, kind},
         views_text(row, "name"));
}

void
row_object_init_workload(struct row_object *object, const cJSON *row)
{
    init_kueue_object(object, row, "workloads", "Workload");
}

void
row_object_init_pod(struct row_object *object, const cJSON *row, const char *name)
{
    init(object, row, (struct kube_resource){"", "v1", pod_kind.plural, pod_kind.kind}, name);
}

static void
init_job(struct row_object *object, const cJSON *row)
{
    const char *api_version = views_text(row, "job.apiVersion"), *slash = strchr(api_version, '/');
    const char *kind = views_text(row, "job.kind"), *name = views_text(row, "job.name");
    const struct job_kind *known = job_kind_find(api_version, kind);
    const char *plural = str_or(json_string(row, "job.resource"), known ? known->plural : NULL);
    if (slash && plural) {
        snprintf(object->group, sizeof object->group, "%.*s", (int) (slash - api_version),
                 api_version);
        init(object, row, (struct kube_resource){object->group, slash + 1, plural, kind}, name);
    } else if (!slash && str_equal(kind, pod_kind.kind)) {
        row_object_init_pod(object, row, name);
    } else {
        row_object_init_workload(object, row);
    }
}

void
row_object_init(struct row_object *object, const cJSON *row)
{
    const char *kind = json_string(row, "kind");
    if (kind) {
        const char *plural = str_equal(kind, "Cohort")         ? "cohorts"
                             : str_equal(kind, "ClusterQueue") ? "clusterqueues"
                                                               : "localqueues";
        init_kueue_object(object, row, plural, kind);
    } else {
        init_job(object, row);
    }
}

char *
row_object_name(const struct row_object *object)
{
    const struct kube_resource *resource = &object->resource;
    char *kind = str_to_lower(xstrdup(resource->kind));
    char *name =
        xasprintf("%s%s%s/%s", kind, *resource->group ? "." : "", resource->group, object->name);
    free(kind);
    return name;
}
