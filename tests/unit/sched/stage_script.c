#include "stage_script.h"

#include <string.h>

#include "unit/model/sample.h"

struct stage *the_stage;
static struct buf answer;

int
script_setup(void **state UNUSED)
{
    the_stage = stage_create(false);
    return 0;
}

int
script_teardown(void **state)
{
    size_t n_wrong = sched_recount(the_stage->sched);
    stage_destroy(the_stage);
    buf_destroy(&answer);
    return sample_teardown(state) || n_wrong;
}

void
script_apply(const char *format, ...)
{
    va_list args;
    va_start(args, format);
    stage_apply(the_stage, sample("%s", sample_keep_text(xvasprintf(format, args))));
    va_end(args);
}

void
script_patch(const char *kind, const char *name, const char *yaml)
{
    stage_patch(the_stage, kind, name, sample("%s", yaml));
}

void
script_annotate(const char *kind, const char *name, const char *key, const char *value)
{
    stage_patch(the_stage, kind, name, sample("metadata: {annotations: {%s: '%s'}}", key, value));
}

static void
add_flavor(cJSON *group, char *text)
{
    const char *name = strtok_r(text, " ", &text);
    if (!stage_object(the_stage, "ResourceFlavor", name)) {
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
    stage_apply(the_stage, object);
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

struct actor *
script_submit(const char *name, const char *queue, int priority, const char *requests,
              const char *more)
{
    return stage_submit(the_stage,
                        sample("{name: '%s', queue: %s, priority: %d, requests: {%s}, %s}", name,
                               queue, priority, requests, more));
}

struct actor *
script_run(const char *name, const char *queue, int priority, const char *requests)
{
    struct actor *actor = script_submit(name, queue, priority, requests, "");
    script_settle();
    return actor;
}

void
script_settle(void)
{
    assert_true(stage_settle(the_stage, STOP_OLDEST_FIRST));
}

void
script_finish(const char *name)
{
    stage_finish(the_stage, stage_actor(the_stage, name));
    script_settle();
}

void
script_stop(const char *name)
{
    stage_stop(the_stage, stage_actor(the_stage, name));
    script_settle();
}

const char *
script_why(const char *name)
{
    struct buf message = {0};
    const char *reason = sched_explain(the_stage->sched, stage_actor(the_stage, name)->entry,
                                       the_stage->now, &message);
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
    VEC_FOR_EACH (actor, &the_stage->actors) {
        const struct sched_workload *facts = &(*actor)->facts;
        if (facts->admission) {
            buf_separate(&answer, " ");
            buf_printf(&answer, "%s%s", facts->name, facts->evicted ? "!" : "");
        }
    }
    return buf_string(&answer);
}
