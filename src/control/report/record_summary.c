#include "record_summary.h"

const struct admission *
record_admission(const struct workload_record *record)
{
    return record->entry ? sched_workload(record->entry)->admission : NULL;
}

atom_t
record_charged_queue(const struct workload_record *record)
{
    const struct admission *admission = record_admission(record);
    return admission ? admission->cluster_queue : record_cluster_queue_name(record);
}

/* A client does not know the job kinds that the configuration defines, so "resource" tells it how
 * to address such a job. */
cJSON *
reference_set_job(cJSON *reference, const struct job *job)
{
    const struct job_kind *kind = job->kind;
    char *version = xasprintf("%s%s%s", kind->group, *kind->group ? "/" : "", kind->version);
    cJSON *json = json_set(reference, "job", json_new_object());
    json_add_string(json, "apiVersion", version);
    json_add_string(json, "kind", kind->kind);
    json_add_string(json, "name", job->meta.name);
    if (!job_is_of_pods(job) && (kind->definition || !job_kind_find(version, kind->kind))) {
        json_add_string(json, "resource", kind->plural);
    }
    free(version);
    return json;
}

static void
add_job(cJSON *json, const struct workload_record *record)
{
    const struct job *own = record->owner->job;
    if (own && own->kind != &pod_group_kind) {
        reference_set_job(json, own);
    } else if (own) {
        const struct job *serving_owner = record_serving_owner(record);
        cJSON *job = reference_set_job(json, serving_owner ? serving_owner : own);
        if (!record->owner->group->has_serving_owner && record_group(record)->leader) {
            json_add_string(job, "pod", record_group(record)->leader->job.meta.name);
        }
    } else if (record->workload && record->workload->owner.name) {
        const struct owner_ref *owner = &record->workload->owner;
        cJSON *job = json_add_object(json, "job");
        json_add_string(job, "apiVersion", owner->api_version);
        json_add_string(job, "kind", owner->kind);
        json_add_string(job, "name", owner->name);
    }
}

cJSON *
record_reference(const struct workload_record *record)
{
    cJSON *json = json_new_object();
    json_add_string(json, "namespace", record->namespace);
    json_add_string(json, "name", record->name ? record->name : record->owner->job->meta.name);
    add_job(json, record);
    json_add_string(json, "localQueue", record_queue_name(record));
    json_add_string(json, "clusterQueue", record_charged_queue(record));
    return json;
}

/* With partial admission, fewer pods run than were asked for. */
static int32_t
count_pods(const struct pod_demand *pods, const struct admission *admission)
{
    const struct assignment *assignment = admission ? admission_find(admission, pods->name) : NULL;
    return assignment && assignment->count >= 0 ? MIN(assignment->count, pods->count) : pods->count;
}

struct request_totals
request_totals(const struct demand *demand, const struct admission *admission)
{
    struct request_totals totals = {0};
    VEC_FOR_EACH (pods, demand) {
        int32_t count = count_pods(pods, admission);
        totals.n_pods += count;
        VEC_FOR_EACH (amount, &pods->quota) {
            int64_t value = amount_multiply(amount->value, count);
            struct amount *sum = VEC_FIND(&totals.amounts, resource, amount->resource);
            if (sum) {
                sum->value = amount_add(sum->value, value);
            } else {
                VEC_PUSH(&totals.amounts, (struct amount){amount->resource, value});
            }
        }
    }
    return totals;
}
