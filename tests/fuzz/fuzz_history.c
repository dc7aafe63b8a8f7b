/* Stored usage history.  The input lacks the checksum, which no mutation would get right. */
#include <inttypes.h>

#include "fuzz.h"
#include "sched/history/record_text.h"

const bool fuzz_takes_documents = false;

static enum history_verdict
load(struct sched *sched, const char *text, struct history_span *span)
{
    const char *problem = NULL;
    enum history_verdict verdict = sched_history_load(sched, text, span, &problem);
    REQUIRE((verdict == HISTORY_SOUND) == !problem);
    return verdict;
}

void
fuzz_one(char *text, size_t size UNUSED)
{
    static const struct sched_listener deaf;
    struct sched *sched = sched_create(&fuzz_config()->sched, &deaf, NULL);
    struct history_span span, again;
    load(sched, text, &span);
    struct buf record = {0};
    buf_printf(&record, "%ssum %016" PRIx64 "\n", text, record_checksum(text, strlen(text)));
    if (load(sched, record.data, &span) == HISTORY_SOUND) {
        sched_pass(sched, span.end + USEC_MINUTE, SIZE_MAX);
        buf_truncate(&record, 0);
        if (sched_history_record(sched, span.track, 0, &again, &record)) {
            REQUIRE(load(sched, record.data, &again) == HISTORY_SOUND);
        }
    }
    buf_destroy(&record);
    sched_destroy(sched);
}
