/* The text of a segment or of a page of sums.  What is read must be read back once it is written.
 */
#include "control/job_history/record_line.h"
#include "control/job_history/segment.h"
#include "control/job_history/sums_page.h"
#include "fuzz.h"

const bool fuzz_takes_documents = false;

static void
check_record(void *sums, const struct past_job *job)
{
    json_free(past_job_to_json(job));
    past_job_usage(job, MAX(job->ended - 3 * USEC_DAY, 0), job->ended, usage_sums_add, sums);
    struct buf line = {0};
    record_line_print(job, &line);
    struct past_job again;
    REQUIRE(record_line_parse(line.data, &again));
    REQUIRE(past_job_revision(&again) == past_job_revision(job));
    past_job_destroy(&again);
    buf_destroy(&line);
}

void
fuzz_one(char *text, size_t size UNUSED)
{
    char *copy = xstrdup(text);
    struct usage_sums sums = {0};
    struct segment segment = {0};
    segment_decode(&segment, copy, 0, check_record, &sums);
    segment_destroy(&segment);
    usage_sums_destroy(&sums);
    free(copy);
    sums_page_decode(&(struct sums_page){0}, text);
}
