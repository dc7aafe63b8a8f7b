#include "kind.h"

#include <string.h>

const struct job_kind *const job_kinds[] = {&batch_job_kind, &jobset_kind, NULL};

const struct job_kind *
job_kind_find(const char *api_version, const char *kind)
{
    if (!api_version) {
        return NULL;
    }
    const char *slash = strchr(api_version, '/');
    size_t length = slash ? (size_t) (slash - api_version) : 0;
    for (const struct job_kind *const *row = job_kinds; *row; row++) {
        if (str_equal((*row)->kind, kind) && strlen((*row)->group) == length &&
            str_has_prefix(api_version, (*row)->group)) {
            return *row;
        }
    }
    return NULL;
}

int32_t
kind_count(const cJSON *json, const char *path, int32_t fallback)
{
    int32_t count = json_int32(json, path, fallback);
    return MAX(count, 0);
}

void
kind_read_outcome(const cJSON *object, const char *succeeded, const char *failed, struct job *job)
{
    JSON_FOR_EACH (condition, json_get(object, "status.conditions")) {
        const char *type = json_string(condition, "type");
        if ((str_equal(type, succeeded) || str_equal(type, failed)) &&
            str_equal(json_string(condition, "status"), "True")) {
            const char *message = json_string(condition, "message");
            job->outcome = str_equal(type, failed) ? JOB_FAILED : JOB_SUCCEEDED;
            job->finished_at = json_time(condition, "lastTransitionTime");
            job->outcome_message = rc_atom(job, message && *message ? message : NULL);
            return;
        }
    }
}
