#include "pod_samples.h"

struct sample {
    const struct queued_pod *pod; /* Keeps the key alive. */
    char *text;
};

static struct sample *
find(const struct pod_group *group, const struct queued_pod *pod)
{
    const struct pod_set *set = queued_pod_set(pod);
    return table_find(&group->samples, set->name, set->spec);
}

static char *
print_essentials(const cJSON *pod)
{
    cJSON *essentials = json_new_object(), *metadata = json_add_object(essentials, "metadata");
    json_copy_member(metadata, "labels", json_get(pod, "metadata"));
    json_copy_member(metadata, "annotations", json_get(pod, "metadata"));
    json_copy_member(essentials, "spec", pod);
    char *text = json_to_string(essentials);
    json_free(essentials);
    return text;
}

void
samples_keep(struct pod_group *group, const struct queued_pod *pod, const cJSON *json)
{
    struct sample *sample = find(group, pod);
    if (!sample) {
        sample = xcalloc(1, sizeof *sample);
        table_put(&group->samples, queued_pod_set(pod)->name, queued_pod_set(pod)->spec, sample);
    }
    RC_SET(sample->pod, pod);
    free(sample->text);
    sample->text = print_essentials(json);
}

static bool
is_described(const struct pod_group *group, const struct queued_pod *pod)
{
    const struct workload *workload =
        store_get(group->cache->workloads, group->namespace, group->name);
    const struct pod_set *set = queued_pod_set(pod);
    const struct pod_set *stored = workload ? pod_sets_find(workload->pod_sets, set->name) : NULL;
    return stored && stored->spec == set->spec && !workload->meta.deleting &&
           !condition_if_true(&workload->conditions, WORKLOAD_FINISHED);
}

void
samples_offer(struct pod_group *group, const struct queued_pod *pod, const cJSON *json)
{
    const struct sample *sample = find(group, pod);
    if (pod->job.suspended && !pod->job.meta.deleting && !pod->job.prebuilt_workload &&
        (sample ? sample->pod->job.meta.uid == pod->job.meta.uid : !is_described(group, pod))) {
        samples_keep(group, pod, json);
    }
}

const char *
samples_find(const struct pod_group *group, const struct queued_pod *pod)
{
    const struct sample *sample = find(group, pod);
    return sample ? sample->text : NULL;
}

void
samples_clear(struct pod_group *group)
{
    TABLE_FOR_EACH (struct sample, sample, &group->samples) {
        rc_unref(sample->pod);
        free(sample->text);
        free(sample);
    }
    table_destroy(&group->samples);
}
