#include "unit/test.h"

#include "unit/model/validation.h"
#include "usher/jobs/validate_job.h"

#define K "kueue.x-k8s.io/"
#define QUEUE K "queue-name: q, "
#define JOB(labels, annotations, spec)                                                             \
    "{metadata: {labels: {" labels "}, annotations: {" annotations "}}, spec: {" spec "}}"
#define WAITING(labels) JOB(labels, "", "suspend: true")
#define RUNNING(labels) JOB(labels, "", "")

static void
validate_job(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    /* validation_expect() also tries no-op updates, which keep old errors only if managed. */
    struct job_context context = {.topology_aware = true, .manages_unlabelled = true};
    job_validate(job_kind_find("batch/v1", "Job"), object, old, &context, errors);
}

static void
validate_job_by_default_queue(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    struct job_context context = {.has_default_queue = true};
    job_validate(job_kind_find("batch/v1", "Job"), object, old, &context, errors);
}

static void
validate_job_set(const cJSON *object, const cJSON *old, struct field_errors *errors)
{
    struct job_context context = {.topology_aware = true, .manages_unlabelled = true};
    job_validate(job_kind_find("jobset.x-k8s.io/v1alpha2", "JobSet"), object, old, &context,
                 errors);
}

TEST(labels_and_annotations_have_their_syntax)
{
    VALIDATION_EXPECT(
        validate_job, {WAITING(K "queue-name: a.b-c")},
        {WAITING(K "queue-name: A"), "metadata.labels[" K "queue-name]: Invalid value: \"A\""},
        {WAITING(K "queue-name: ''"), "RFC 1123"}, {WAITING(K "queue-name: a-.b"), "RFC 1123"},
        {WAITING(K "prebuilt-workload-name: a_b"), "RFC 1123"},
        {WAITING(K "max-exec-time-seconds: '2147483647'")},
        {WAITING(K "max-exec-time-seconds: '2147483648'"), "whole number of seconds"},
        {WAITING(K "max-exec-time-seconds: '0'"), "whole number of seconds"},
        {JOB("", "usher/hold: 'false'", "")}, {JOB("", "usher/hold: 'yes'", ""), "usher/hold"},
        {JOB("", K "admission-gated-by: x", ""), "domain-prefixed"},
        {JOB("", K "elastic-job: 'false'", "")},
        {JOB("", K "elastic-job: 'true'", ""), "does not support elastic jobs"});
}

#define LEAST(n) K "job-min-parallelism: '" n "'"
#define EQUAL K "job-completions-equal-parallelism: 'true'"

TEST(partial_admission_needs_room_below_the_count)
{
    VALIDATION_EXPECT(
        validate_job, {JOB("", LEAST("3"), "parallelism: 4")},
        {JOB("", LEAST("4"), "parallelism: 4"), "less than the job's 4 pod(s)"},
        {JOB("", LEAST("2"), "parallelism: 4, completions: 2"), "less than the job's 2 pod(s)"},
        {JOB("", LEAST("0"), "parallelism: 4"), "at least 1"},
        {JOB("", LEAST("2"), "parallelism: 2"), NULL,
         JOB("", LEAST("2"), "parallelism: 4, suspend: true")},
        {JOB("", LEAST("2"), "parallelism: 4"), "spec.parallelism: Forbidden",
         JOB("", LEAST("2"), "parallelism: 3")},
        {JOB("", EQUAL, "completionMode: Indexed, parallelism: 4, completions: 4")},
        {JOB("", EQUAL, "parallelism: 4, completions: 4"), "to be Indexed"},
        {JOB("", EQUAL, "completionMode: Indexed, completions: 4"), "equal to parallelism"},
        {JOB("", EQUAL, "completionMode: Indexed"), "immutable",
         JOB("", "", "completionMode: Indexed")});
}

#define CLASS(name) K "priority-class: " name
#define LIMIT K "max-exec-time-seconds: '5'"

TEST(a_running_job_keeps_its_terms)
{
    VALIDATION_EXPECT(
        validate_job, {WAITING(K "queue-name: r"), NULL, WAITING(QUEUE)},
        {WAITING(""), NULL, WAITING(QUEUE)}, {RUNNING(""), "immutable", WAITING(QUEUE)},
        {RUNNING(K "queue-name: r"), "immutable", RUNNING(QUEUE)},
        {RUNNING(QUEUE), "immutable", RUNNING("")},
        {JOB("", K "stopping: 'true'", "suspend: true"), "immutable", RUNNING(QUEUE)},
        {WAITING(LIMIT), NULL, WAITING("")}, {WAITING(LIMIT), "immutable", RUNNING("")},
        {RUNNING(K "prebuilt-workload-name: a"), "immutable", RUNNING("")},
        {WAITING(CLASS("a")), NULL, WAITING("")},
        {RUNNING(CLASS("a")), "cannot be added", RUNNING("")},
        {RUNNING(CLASS("a")), NULL, RUNNING(CLASS("b"))},
        {WAITING(""), "cannot be removed", WAITING(CLASS("a"))});
}

#define PLACE(year) JOB(QUEUE, "usher/queued-at: '" year "-01-01T00:00:00.000000Z'", "")

TEST(a_job_cannot_leave_a_default_queue_or_choose_its_place)
{
    VALIDATION_EXPECT(
        validate_job_by_default_queue, {WAITING(""), "LocalQueue named default", WAITING(QUEUE)},
        {PLACE("2001"), "only Usher sets", PLACE("2026")}, {RUNNING(QUEUE), NULL, PLACE("2026")});
}

TEST(old_errors_are_forgiven_only_in_a_job_that_was_managed)
{
    VALIDATION_EXPECT(validate_job_by_default_queue,
                      {JOB(QUEUE, "usher/hold: x", "suspend: true"), "usher/hold",
                       JOB("", "usher/hold: x", "suspend: true")},
                      {JOB(QUEUE "a: b", "usher/hold: x", "suspend: true"), NULL,
                       JOB(QUEUE, "usher/hold: x", "suspend: true")});
}

#define PODS(annotations) "template: {spec: {}, metadata: {annotations: {" annotations "}}}"
#define EIGHT(annotations) JOB("", "", "parallelism: 8, " PODS(annotations))
#define REQUIRED(level) K "podset-required-topology: " level ", "
#define PREFERRED(level) K "podset-preferred-topology: " level ", "
#define SLICE K "podset-slice-required-topology: rack, "
#define SIZE(n) K "podset-slice-size: '" n "', "
#define LAYERS(json) K "podset-slice-required-topology-constraints: '" json "', "
#define LAYER(level, size) "{\"topology\": \"" level "\", \"size\": " size "}"
#define GROUP(name) K "podset-group-name: '" name "', "

TEST(a_template_has_one_mode_and_slices_that_it_can_fill)
{
    VALIDATION_EXPECT(
        validate_job,
        {EIGHT(REQUIRED("a") PREFERRED("a")),
         "spec.template.metadata.annotations: Invalid value: must not contain more"},
        {EIGHT(PREFERRED("a b")), "name part must"},
        {EIGHT(REQUIRED("a-domain-that-is-long-enough.example.com/and-a-name-to-make-it-64")),
         "no more than 63"},
        {EIGHT(K "podset-unconstrained-topology: 'T'")},
        {EIGHT(K "podset-unconstrained-topology: 'yes'"), "must be a boolean value"},
        {EIGHT(SLICE SIZE("8"))}, {EIGHT(SLICE SIZE("3"))},
        {EIGHT(SLICE SIZE("9")), "spec.template.metadata.annotations[" K "podset-slice-size]: "
                                 "Invalid value: \"9\": must not be greater than pod set count 8"},
        {EIGHT(SLICE SIZE("0")), "greater than or equal to 1"},
        {EIGHT(SLICE SIZE("4294967297")), "must be a numeric value"},
        {EIGHT(SLICE), "Required value"}, {EIGHT(SIZE("2")), "Forbidden"});
}

TEST(nested_slices_divide_each_other)
{
    VALIDATION_EXPECT(
        validate_job, {EIGHT(LAYERS("[" LAYER("a", "6") "," LAYER("b", "2") "]"))},
        {EIGHT(LAYERS("[" LAYER("a", "6") "," LAYER("b", "4") "]")),
         "constraints][1].size: Invalid value: 4: must evenly divide the parent layer size 6"},
        {EIGHT(LAYERS("[" LAYER("a", "6") "," LAYER("b", "0") "]")), "greater than or equal to 1"},
        {EIGHT(LAYERS("[" LAYER("a", "2") "," LAYER("a", "2") "]")), "also at index 0"},
        {EIGHT(LAYERS("[" LAYER("a", "9") "]")), "pod set count 8"},
        {EIGHT(LAYERS("[" LAYER("a", "1.5") "]")), "must be a numeric value"},
        {EIGHT(LAYERS("[" LAYER("a", "1") "]") SLICE SIZE("1")), "may not be set when"},
        {EIGHT(LAYERS("[7]")), "topology: Required value"},
        {EIGHT(LAYERS("[]")), "between 1 and 3"}, {EIGHT(LAYERS("[1,2,3,4]")), "between 1 and 3"},
        {EIGHT(LAYERS("{}")), "valid JSON array"}, {EIGHT(LAYERS("[")), "valid JSON array"});
}

#define SET(name, replicas, annotations)                                                           \
    "{name: " name ", replicas: " replicas ", template: {spec: {" PODS(annotations) "}}}, "
#define JOB_SET(sets) JOB("", "", "replicatedJobs: [" sets "]")
#define PAIRED REQUIRED("rack") GROUP("g")

TEST(a_group_is_one_leader_and_its_workers_at_one_level)
{
    VALIDATION_EXPECT(validate_job, {EIGHT(PAIRED)},
                      {EIGHT(REQUIRED("a") GROUP("12")), "must not be a number"},
                      {EIGHT(GROUP("g")), "when neither"},
                      {EIGHT(PAIRED SLICE SIZE("2")), "group-name]: Forbidden"});
    VALIDATION_EXPECT(
        validate_job_set, {JOB_SET(SET("a", "1", PAIRED) SET("b", "4", PAIRED) SET("c", "2", ""))},
        {JOB_SET(SET("a", "1", PAIRED)), "exactly 2 pod sets, got: 1"},
        {JOB_SET(SET("a", "1", PAIRED) SET("b", "1", PAIRED) SET("c", "1", PAIRED)), "got: 3"},
        {JOB_SET(SET("a", "2", PAIRED) SET("b", "4", PAIRED)), "got: 2 replica(s) and 4"},
        {JOB_SET(SET("a", "1", PAIRED) SET("b", "4", PREFERRED("rack") GROUP("g"))),
         "consistent with 'spec.replicatedJobs[1].template.spec.template.metadata.annotations'"});
}

#define THREE(name) SET(name "a", "1", "") SET(name "b", "1", "") SET(name "c", "1", "")
#define SIX(name) THREE(name "a") THREE(name "b")
#define EIGHTEEN SIX("a") SIX("b") SIX("c")

TEST(a_job_set_counts_the_pods_of_all_replicas_and_has_at_most_18_sets)
{
    VALIDATION_EXPECT(validate_job_set, {JOB_SET(SET("a", "4", SLICE SIZE("4")))},
                      {JOB_SET(SET("a", "4", SLICE SIZE("5"))), "pod set count 4"},
                      {JOB_SET(EIGHTEEN)}, {JOB_SET(EIGHTEEN "{}"), "at most 18"});
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(labels_and_annotations_have_their_syntax),
        cmocka_unit_test(partial_admission_needs_room_below_the_count),
        cmocka_unit_test(a_running_job_keeps_its_terms),
        cmocka_unit_test(a_job_cannot_leave_a_default_queue_or_choose_its_place),
        cmocka_unit_test(old_errors_are_forgiven_only_in_a_job_that_was_managed),
        cmocka_unit_test(a_template_has_one_mode_and_slices_that_it_can_fill),
        cmocka_unit_test(nested_slices_divide_each_other),
        cmocka_unit_test(a_group_is_one_leader_and_its_workers_at_one_level),
        cmocka_unit_test(a_job_set_counts_the_pods_of_all_replicas_and_has_at_most_18_sets),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
