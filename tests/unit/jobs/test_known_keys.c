#include "unit/test.h"

#include <fnmatch.h>

#include "unit/model/sample.h"
#include "usher/jobs/known_keys.h"

#define K "kueue.x-k8s.io/"
#define LABELS(entries) "labels: {" entries "}, "
#define NOTES(entries) "annotations: {" entries "}, "
#define QUEUE LABELS(K "queue-name: q")
#define RACK NOTES(K "podset-required-topology: rack")
#define PODS(metadata) "{metadata: {" metadata "}, spec: {containers: []}}"
#define OBJECT(version, kind, metadata, spec)                                                      \
    "{apiVersion: " version ", kind: " kind ", metadata: {" metadata "}, spec: {" spec "}}"
#define JOB(metadata, template) OBJECT("batch/v1", "Job", metadata, "template: " PODS(template))
#define APP(kind, metadata, template) OBJECT("apps/v1", kind, metadata, "template: " PODS(template))
#define POD(metadata) OBJECT("v1", "Pod", metadata, "")
#define OWN(kind, metadata, spec) OBJECT(K "v1beta2", kind, metadata, spec)
#define REPLICATED(job, template)                                                                  \
    "{name: a, template: {metadata: {" job "}, spec: {template: " PODS(template) "}}}"
#define JOB_SET(metadata, jobs)                                                                    \
    OBJECT("jobset.x-k8s.io/v1alpha2", "JobSet", metadata, "replicatedJobs: [" jobs "]")
#define RAY(metadata)                                                                              \
    OBJECT("ray.io/v1", "RayCluster", metadata,                                                    \
           "headGroupSpec: {template: " PODS("") "},"                                              \
                                                 "workerGroupSpecs: [{template: " PODS("") "}]")
#define WRAPPER(wrapped)                                                                           \
    OBJECT("workload.codeflare.dev/v1beta2", "AppWrapper", QUEUE,                                  \
           "components: [{template: " wrapped "}]")

static cJSON *
warnings_of(const cJSON *object, const cJSON *old)
{
    const struct job_kind *kind =
        job_kind_find(json_string(object, "apiVersion"), json_string(object, "kind"));
    return known_keys_warnings(kind, object, old);
}

/* 'pattern' is a shell pattern for the only warning, or NULL if there must be none. */
static void
expect_on_update(const char *old, const char *yaml, const char *pattern)
{
    cJSON *warnings = warnings_of(sample("%s", yaml), old ? sample("%s", old) : NULL);
    if (json_count(warnings) != (pattern != NULL) ||
        (pattern && fnmatch(pattern, json_string(json_first(warnings), ""), 0))) {
        fail_msg("%s\ngot %s\nnot %s", yaml, json_to_string(warnings), str_or(pattern, "none"));
    }
    json_free(warnings);
}

static void
expect(const char *yaml, const char *pattern)
{
    expect_on_update(NULL, yaml, pattern);
}

TEST(an_unknown_key_gets_the_nearest_name)
{
    expect(JOB(LABELS(K "queue-nmae: q"), ""),
           "metadata.labels?" K "queue-nmae?: * mean " K "queue-name?");
    expect(JOB(LABELS(K "queue: q"), ""), "* mean " K "queue-name?");
    expect(JOB(LABELS(K "priority: p"), ""), "* mean " K "priority-class?");
    expect(JOB(LABELS("usher/queue-name: q"), ""), "* mean " K "queue-name?");
    expect(JOB(NOTES("usher/runtime: 1h"), ""), "* mean usher/expected-runtime?");
    expect(OWN("Cohort", NOTES("usher/runtime: 1h"), ""), "* mean usher/min-runtime?");
    expect(OWN("LocalQueue", NOTES("usher/backfil: 'true'"), ""), "* mean usher/backfill?");
    expect(JOB("", NOTES(K "required-topology: r")),
           "spec.template.* mean " K "podset-required-topology?");
    expect(JOB(LABELS(K "team: a"), ""), "*: means nothing to Usher");
    expect(JOB(NOTES("usher/: a"), ""), "*: means nothing to Usher");
}

TEST(a_misspelt_prefix_is_found_but_other_projects_keys_are_left_alone)
{
    expect(POD(LABELS("kueue.k8s.io/queue-name: q")), "* mean " K "queue-name?");
    expect(POD(LABELS("queue.x-k8s.io/queue-name: q")), "* mean " K "queue-name?");
    expect(POD(NOTES("usher.hold: 'true'")), "* mean usher/hold?");
    expect(POD(NOTES("scheduling.volcano.sh/queue-name: q, hold: a, provreq." K "ttl: '1'")), NULL);
    expect(POD(NOTES("simulator.usher/exit: '1', usher.example.com/threshold: '1'")), NULL);
}

TEST(a_topology_annotation_belongs_on_a_pod_template)
{
    expect(JOB(QUEUE RACK, ""), "metadata.annotations* in spec.template.metadata.annotations");
    expect(APP("Deployment", RACK, ""), "* in spec.template.metadata.annotations");
    expect(RAY(RACK), "* in spec.headGroupSpec.template.metadata.annotations");
    expect(JOB_SET(QUEUE, REPLICATED("", "") "," REPLICATED(RACK, "")),
           "spec.replicatedJobs?1?.template.metadata.* in "
           "spec.replicatedJobs?1?.template.spec.template.metadata.annotations");
    expect(WRAPPER(RAY(RACK)), "spec.components?0?.template.metadata.* in "
                               "spec.components?0?.template.spec.headGroupSpec.template.*");
    expect(OWN("Workload", "", "podSets: [{template: " PODS(RACK) "}]"), "* a topologyRequest");
    expect(OWN("Workload", "", "podSets: [{topologyRequest: {}, template: " PODS(RACK) "}]"), NULL);
    expect(JOB(QUEUE, RACK), NULL);
    expect(POD(QUEUE RACK), NULL);
}

TEST(a_jobs_key_belongs_on_the_job_and_in_its_own_form)
{
    expect(JOB(QUEUE, LABELS(K "priority-class: p")),
           "spec.* on the Job itself, in metadata.labels");
    expect(JOB(QUEUE, LABELS(K "queue-name: other")), "spec.* on the Job itself, *");
    expect(JOB("", QUEUE), "spec.template.* does not queue the Job as a whole; *");
    expect(JOB_SET("", REPLICATED(QUEUE, "")), "* does not queue the JobSet as a whole; *");
    expect(APP("StatefulSet", QUEUE, LABELS(K "priority-class: p")),
           "* on the StatefulSet itself*");
    expect(JOB(NOTES(K "queue-name: q"), ""), "* only as a label");
    expect(JOB(LABELS("usher/expected-runtime: 1h"), ""), "* only as an annotation");
    expect(JOB(NOTES("usher/max-runtime: 1h"), ""), "* only on a ClusterQueue");
    expect(RAY(NOTES(K "job-min-parallelism: '1'")), "* only on a batch/v1 Job *");
    expect(OWN("ClusterQueue", NOTES("usher/preemption-fence: 'true'"), ""), "* only on a Cohort");
}

TEST(a_key_that_has_its_effect_gets_no_warning)
{
    expect(JOB(QUEUE RACK, QUEUE RACK), NULL);
    expect(JOB(QUEUE NOTES(K "queue-name: q"), ""), NULL);
    expect(JOB(NOTES(K "prebuilt-workload-name: w, " K "job-min-parallelism: '1'"), ""), NULL);
    expect(JOB(NOTES("usher/queued-at: t, " K "priority-boost: '1'"), LABELS(K "podset: m")), NULL);
    expect(APP("Deployment", QUEUE, LABELS(K "priority-class: p")), NULL);
    expect(APP("StatefulSet", QUEUE, LABELS(K "queue-name: earlier")), NULL);
    expect(APP("StatefulSet", "", QUEUE NOTES("usher/expected-runtime: 1h")), NULL);
    expect(JOB("", LABELS(K "queue-name: q, " K "pod-group-name: g")), NULL);
}

TEST(a_mistake_is_told_once_and_not_to_a_controller)
{
    expect_on_update(POD(NOTES("usher/hodl: a")), POD(QUEUE NOTES("usher/hodl: a")), NULL);
    expect_on_update(POD(NOTES("usher/hodl: a")), POD(NOTES("usher/hodl: a, usher/x: b")),
                     "*usher/x*");
    expect(POD(NOTES("usher/hodl: a") "ownerReferences: [{controller: true, kind: Job}]"), NULL);
}

TEST(the_warnings_of_one_object_are_bounded)
{
    cJSON *pod = sample(POD("")), *labels = json_ensure(pod, "metadata.labels");
    for (int i = 0; i < 1000; i++) {
        json_add_string(labels, sample_keep_text(xasprintf("usher/key-%d", i)), "a");
    }
    cJSON *warnings = warnings_of(pod, NULL);
    assert_int_equal(json_count(warnings), 32);
    json_free(warnings);
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(an_unknown_key_gets_the_nearest_name),
        SAMPLE_TEST(a_misspelt_prefix_is_found_but_other_projects_keys_are_left_alone),
        SAMPLE_TEST(a_topology_annotation_belongs_on_a_pod_template),
        SAMPLE_TEST(a_jobs_key_belongs_on_the_job_and_in_its_own_form),
        SAMPLE_TEST(a_key_that_has_its_effect_gets_no_warning),
        SAMPLE_TEST(a_mistake_is_told_once_and_not_to_a_controller),
        SAMPLE_TEST(the_warnings_of_one_object_are_bounded),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
