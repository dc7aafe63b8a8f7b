#include "script.h"

#include <string.h>

#include "unit/model/sample.h"

struct harness *the_harness;
static struct buf answer;

int
script_setup(void **state UNUSED)
{
    the_harness = harness_create(false);
    return 0;
}

int
script_teardown(void **state)
{
    size_t n_wrong = sched_recount(the_harness->sched);
    harness_destroy(the_harness);
    buf_destroy(&answer);
    return sample_teardown(state) || n_wrong;
}

void
script_apply(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    harness_apply(the_harness, sample("%s", sample_keep_text(xvasprintf(format, args))));
    va_end(args);
}

void
script_patch(const char *kind, const char *name, const char *yaml)
{
    harness_patch(the_harness, kind, name, sample("%s", yaml));
}

void
script_annotate(const char *kind, const char *name, const char *key, const char *value)
{
    harness_patch(the_harness, kind, name,
                  sample("metadata: {annotations: {%s: '%s'}}", key, value));
}

static void
add_flavor(cJSON *group, char *text)
{
    const char *name = strtok_r(text, " ", &text);
    if (!harness_object(the_harness, "ResourceFlavor", name)) {
        script_apply("{kind: ResourceFlavor, metadata: {name: %s}}", name);
    }
    cJSON *covered = json_set(group, "coveredResources", json_new_array());
    cJSON *flavor = json_add_object(json_edit(group, "flavors"), NULL);
    json_add_string(flavor, "name", name);
    cJSON *resources = json_add_array(flavor, "resources");
    for (char *word; (word = strtok_r(NULL, " ", &text));) {
        cJSON *resource = json_add_object(resources, NULL);
        json_add_string(covered, NULL,
                        json_add_string(resource, "name", strsep(&word, "="))->valuestring);
        const char *const keys[] = {"nominalQuota", "borrowingLimit", "lendingLimit"};
        for (size_t i = 0; i < ARRAY_SIZE(keys) && word; i++) {
            const char *value = strsep(&word, "/");
            json_add_string(resource, keys[i], *value ? value : NULL);
        }
    }
}

static void
apply_with_quotas(cJSON *object, const char *quotas)
{
    cJSON *groups = json_add_array(json_edit(object, "spec"), "resourceGroups");
    char *rest = (char *) sample_keep_text(xstrdup(quotas));
    for (char *text; (text = strsep(&rest, ";")) && *text;) {
        cJSON *group = json_add_object(groups, NULL);
        json_add_array(group, "flavors");
        while (text) {
            add_flavor(group, strsep(&text, ","));
        }
    }
    harness_apply(the_harness, object);
}

void
script_queue(const char *name, const char *quotas, const char *spec)
{
    apply_with_quotas(
        sample("{kind: ClusterQueue, metadata: {name: %s}, spec: {namespaceSelector: {}, %s}}",
               name, spec),
        quotas);
    script_apply(
        "{kind: LocalQueue, metadata: {name: %s, namespace: ns}, spec: {clusterQueue: %s}}", name,
        name);
}

void
script_cohort(const char *name, const char *quotas, const char *spec)
{
    apply_with_quotas(sample("{kind: Cohort, metadata: {name: %s}, spec: {%s}}", name, spec),
                      quotas);
}

struct test_job *
script_submit(const char *name, const char *queue, int priority, const char *requests,
              const char *more)
{
    return harness_submit(the_harness,
                          sample("{name: '%s', queue: %s, priority: %d, requests: {%s}, %s}", name,
                                 queue, priority, requests, more));
}

struct test_job *
script_run(const char *name, const char *queue, int priority, const char *requests)
{
    struct test_job *job = script_submit(name, queue, priority, requests, "");
    script_settle();
    return job;
}

void
script_settle(void)
{
    assert_true(harness_settle(the_harness, STOP_OLDEST_FIRST));
}

void
script_finish(const char *name)
{
    harness_finish(the_harness, harness_job(the_harness, name));
    script_settle();
}

void
script_stop(const char *name)
{
    harness_stop(the_harness, harness_job(the_harness, name));
    script_settle();
}

const char *
script_why(const char *name)
{
    struct buf message = {0};
    const char *reason = sched_explain(the_harness->sched, harness_job(the_harness, name)->entry,
                                       the_harness->now, &message);
    buf_truncate(&answer, 0);
    if (reason) {
        buf_printf(&answer, "%s: %s", reason, buf_string(&message));
    }
    buf_destroy(&message);
    return buf_string(&answer);
}

const char *
script_running(void)
{
    buf_truncate(&answer, 0);
    VEC_FOR_EACH (job, &the_harness->jobs) {
        const struct sched_workload *workload = &(*job)->workload;
        if (workload->admission) {
            buf_separate(&answer, " ");
            buf_printf(&answer, "%s%s", workload->name, workload->evicted ? "!" : "");
        }
    }
    return buf_string(&answer);
}
