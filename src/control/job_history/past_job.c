#include "past_job.h"

#include "usher/model/names.h"

const char *const job_result_names[N_RESULTS] = {
    [RESULT_SUCCEEDED] = "Succeeded",     [RESULT_FAILED] = "Failed",
    [RESULT_DELETED] = "Deleted",         [RESULT_TIME_LIMIT] = "TimeLimit",
    [RESULT_DEACTIVATED] = "Deactivated",
};

void
job_amounts_add(job_amount_vec *amounts, struct job_amount more)
{
    VEC_FOR_EACH (each, amounts) {
        if (str_equal(each->flavor, more.flavor) && str_equal(each->resource, more.resource)) {
            each->amount += more.amount;
            return;
        }
    }
    VEC_PUSH(amounts, more);
}

void
job_runs_destroy(job_run_vec *runs)
{
    VEC_FOR_EACH (run, runs) {
        VEC_DESTROY(&run->held);
    }
    VEC_DESTROY(runs);
}

void
past_job_destroy(struct past_job *job)
{
    VEC_DESTROY(&job->requests);
    job_runs_destroy(&job->runs);
}

uint32_t
past_job_revision(const struct past_job *job)
{
    uint32_t n_runs = 0;
    VEC_FOR_EACH (run, &job->runs) {
        n_runs += 1 + (uint32_t) run->n_merged;
    }
    return 2 * n_runs + (job_result_is_final(job->result) ? 2 : 1);
}

static void
add_time(cJSON *json, const char *key, usec_t time)
{
    if (time) {
        json_add_time(json, key, time);
    }
}

static void
add_count(cJSON *json, const char *key, int64_t count)
{
    if (count > 0) {
        json_add_int(json, key, count);
    }
}

static void
add_places(cJSON *json, const struct job_run *run)
{
    bool of_nodes = str_equal(run->level, LABEL_HOSTNAME);
    json_add_string(json, "level", of_nodes ? NULL : run->level);
    cJSON *places = json_add_array(json, of_nodes ? "nodes" : "domains");
    int64_t n_left = run->n_places;
    char *list = str_copy_nonempty(run->places);
    for (char *rest = list; rest; n_left--) {
        json_add_string(places, NULL, strsep(&rest, ","));
    }
    free(list);
    add_count(json, of_nodes ? "moreNodes" : "moreDomains", n_left);
}

static void
add_run(cJSON *runs, const struct job_run *run)
{
    cJSON *json = json_add_object(runs, NULL);
    add_time(json, "start", run->start);
    add_time(json, "admitted", run->admitted);
    add_time(json, "end", run->goes_on ? 0 : run->end);
    json_add_string(json, "clusterQueue", run->cluster_queue);
    cJSON *flavors = json_add_array(json, "flavors"), *held = json_add_array(json, "held");
    VEC_FOR_EACH (each, &run->held) {
        if (!json_find(flavors, "", each->flavor)) {
            json_add_string(flavors, NULL, each->flavor);
        }
        cJSON *item = json_add_object(held, NULL);
        json_add_string(item, "flavor", each->flavor);
        json_add_string(item, "resource", each->resource);
        json_add_double(item, "amount", each->amount);
    }
    if (run->level) {
        add_places(json, run);
    }
    json_add_string(json, "reason", run->reason);
    json_add_string(json, "cause", run->cause);
    if (run->preemptor.name || run->preemptor.cluster_queue) {
        cJSON *preemptor = json_add_object(json, "preemptor");
        json_add_string(preemptor, "namespace", run->preemptor.namespace);
        json_add_string(preemptor, "kind", run->preemptor.kind);
        json_add_string(preemptor, "name", run->preemptor.name);
        json_add_string(preemptor, "clusterQueue", run->preemptor.cluster_queue);
    }
    add_count(json, "mergedRuns", run->n_merged);
}

cJSON *
past_job_to_json(const struct past_job *job)
{
    cJSON *json = json_new_object();
    json_add_string(json, "namespace", job->namespace);
    json_add_string(json, "name", job->name);
    json_add_string(json, "kind", job->kind);
    json_add_string(json, "uid", job->uid);
    json_add_string(json, "workload", job->workload);
    json_add_string(json, "workloadUID", job->workload_uid);
    json_add_string(json, "user", str_or(job->user, UNKNOWN_USER));
    json_add_string(json, "localQueue", job->local_queue);
    json_add_string(json, "clusterQueue", job->cluster_queue);
    json_add_int(json, "priority", job->priority);
    json_add_string(json, "submitted", usec_format_micro(job->submitted).text);
    add_time(json, "ended", job->result ? job->ended : 0);
    json_add_string(json, "result", job_result_names[job->result]);
    json_add_string(json, "reason", job->reason);
    cJSON *requests = json_add_object(json, "requests");
    VEC_FOR_EACH (each, &job->requests) {
        json_add_double(requests, each->resource, each->amount);
    }
    json_add_int(json, "pods", job->n_pods);
    add_count(json, "timeLimitSeconds", job->time_limit / USEC_SECOND);
    add_count(json, "expectedSeconds", job->expected_runtime / USEC_SECOND);

    int64_t ran = 0, lived = job->ended / USEC_SECOND - job->submitted / USEC_SECOND;
    VEC_FOR_EACH (run, &job->runs) {
        ran += (run->end - run->start - run->paused) / USEC_SECOND;
    }
    json_add_int(json, "waitSeconds", MAX(lived - ran, 0));
    json_add_int(json, "runSeconds", ran);
    cJSON *runs = json_add_array(json, "runs");
    VEC_FOR_EACH (run, &job->runs) {
        add_run(runs, run);
    }
    return json;
}
