/* The stored texts of job history. */
#include "control/job_history/record_line.h"
#include "control/job_history/segment.h"
#include "control/job_history/sums_page.h"
#include "unit/model/sample.h"
#include "usher/base/gzip.h"

static char *
frozen(const char *path)
{
    struct buf text = {0};
    char *error = NULL;
    assert_true(buf_add_file(&text, path, 1, &error));
    return (char *) sample_keep_text(buf_steal(&text));
}

static void
add_json(void *array, const struct past_job *job)
{
    json_add(array, NULL, past_job_to_json(job));
}

static void
add_row(void *rows, const struct daily_usage *usage)
{
    buf_printf(rows, "%.10s %s %s %g\n", usec_format(usage->day).text,
               str_or(usage->keys[USAGE_USER], "?"), usage->keys[USAGE_RESOURCE], usage->hours);
}

TEST(a_segment_of_version_1_opens_whole)
{
    struct segment segment = {0};
    cJSON *jobs = sample_keep_json(json_new_array());
    assert_null(segment_decode(&segment, frozen("tests/samples/jobs-v1.txt"), 0, add_json, jobs));
    assert_true(segment.full && segment.n_jobs == 2 && !segment.n_damaged);
    sample_expect_json(
        json_first(jobs),
        sample(
            "{namespace: vision, name: train, kind: Job, uid: uid-1, workload: job-train-4f2a1,"
            " workloadUID: uid-2, user: ana lee, localQueue: main, clusterQueue: gpus,"
            " priority: -5, submitted: '2026-03-02T08:00:00.250000Z', result: Succeeded,"
            " ended: '2026-03-02T12:00:00Z', requests: {nvidia.com/gpu: 8}, pods: 2,"
            " timeLimitSeconds: 86400, expectedSeconds: 7200, waitSeconds: 3600, runSeconds: 10800,"
            " runs: [{start: '2026-03-02T08:00:00Z', admitted: '2026-03-02T08:00:10Z',"
            " end: '2026-03-02T09:00:00Z', clusterQueue: gpus, flavors: [a100], nodes: [n1, n2],"
            " held: [{flavor: a100, resource: nvidia.com/gpu, amount: 8}], reason: Preempted,"
            " cause: InCohortReclamation,"
            " preemptor: {namespace: speech, kind: Job, name: big, clusterQueue: speech}},"
            " {start: '2026-03-02T10:00:00Z', admitted: '2026-03-02T10:00:00Z',"
            " end: '2026-03-02T12:00:00Z', clusterQueue: gpus, flavors: [h100],"
            " held: [{flavor: h100, resource: nvidia.com/gpu, amount: 6.5}]}]}"));
    assert_int_equal(segment_find(&segment, segment_key("uid-3"))->revision, 1);
    assert_null(segment_find(&segment, segment_key("uid-1")));
    segment_destroy(&segment);
}

TEST(a_page_of_version_1_opens_whole_and_is_written_back_the_same)
{
    const char *path = "tests/samples/sums-v1.txt";
    struct sums_page page = {0};
    assert_null(sums_page_decode(&page, frozen(path)));
    assert_true(page.state.through == 41 && page.state.horizon == 1772452800999999);
    struct buf text = {0}, packed = {0}, rows = {0};
    buf_add_string(&text, frozen(path));
    gzip_pack(&text, &packed);
    page.map = (struct log_map){.packed = packed.data, .size = packed.length};
    sums_page_read(&page, 0, USEC_NEVER, add_row, &rows);
    assert_string_equal(rows.data, "2026-02-27 ? cpu 0.5\n"
                                   "2026-02-28 ana lee nvidia.com/gpu 192\n"
                                   "2026-03-02 ana lee nvidia.com/gpu 21\n");

    struct usage_sums sums = {0};
    sums_page_read(&page, 0, USEC_NEVER, usage_sums_add, &sums);
    buf_truncate(&packed, 0);
    sums_page_pack(3, &page.state, &sums, &packed);
    assert_true(gzip_unpack(packed.data, packed.length, SIZE_MAX, &text));
    assert_string_equal(text.data, frozen(path));
    assert_false(gzip_unpack(packed.data, packed.length - 1, SIZE_MAX, &text));
    usage_sums_destroy(&sums);
    buf_destroy(&text);
    buf_destroy(&packed);
    buf_destroy(&rows);
}

TEST(any_text_survives_as_a_word)
{
    static const char *const texts[] = {"-", "--", "%", "%2D", "a b\tc\nd", " ", "żółw", NULL};
    struct buf line = {0};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        words_add(&line, texts[i]);
    }
    assert_null(strchr(line.data, '\n'));
    struct word_reader reader = {.rest = line.data};
    for (size_t i = 0; i < ARRAY_SIZE(texts); i++) {
        assert_true(str_equal(words_next(&reader), texts[i]));
    }
    assert_true(words_are_done(&reader));
    buf_destroy(&line);
}

TEST(a_line_that_is_cut_at_any_word_is_no_record)
{
    char *text = frozen("tests/samples/jobs-v1.txt");
    words_next_line(&text);
    const char *line = words_next_line(&text);
    for (const char *space = line; (space = strchr(space + 1, ' '));) {
        struct past_job job;
        char *cut = xstrndup(line, (size_t) (space - line));
        assert_false(record_line_parse(cut, &job));
        past_job_destroy(&job);
        free(cut);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        SAMPLE_TEST(a_segment_of_version_1_opens_whole),
        SAMPLE_TEST(a_page_of_version_1_opens_whole_and_is_written_back_the_same),
        SAMPLE_TEST(any_text_survives_as_a_word),
        SAMPLE_TEST(a_line_that_is_cut_at_any_word_is_no_record),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
