/* The part of an explanation that says what last stopped the job. */
#include <inttypes.h>

#include "cli/output/term.h"
#include "explanation.h"
#include "usher/model/eviction_words.h"

static void
add_count(struct buf *text, const cJSON *count)
{
    const char *words = eviction_reason_words(count->string);
    int64_t n = json_int(count, "", 0);
    buf_printf(text, words ? "%s " : "evicted for %s ", str_or(words, count->string));
    if (n == 1) {
        buf_add_string(text, "once");
    } else {
        buf_printf(text, "%" PRId64 " times", n);
    }
}

static void
add_preemptor(struct buf *text, const cJSON *preemptor)
{
    const char *queue = json_string(preemptor, "clusterQueue");
    if (json_get(preemptor, "namespace")) {
        /* A preemption that an earlier release stored gives the job's name, but not its kind. */
        bool name_only = json_get(preemptor, "job") && !json_get(preemptor, "job.kind");
        char *name =
            name_only ? xstrdup(views_text(preemptor, "job.name")) : views_job_name(preemptor);
        buf_printf(text, ", by %s in namespace %s", name, views_text(preemptor, "namespace"));
        free(name);
    } else {
        buf_add_string(text, ", by a job");
    }
    if (queue) {
        buf_printf(text, " of ClusterQueue %s", queue);
    }
}

static void
add_sentence(struct buf *text, const char *sentence)
{
    if (*sentence) {
        buf_printf(text, " %s", sentence);
        buf_add_string(text, text->data[text->length - 1] == '.' ? "" : ".");
    }
}

void
explanation_print_eviction(const cJSON *view)
{
    const cJSON *eviction = json_get(view, "lastEviction");
    if (!eviction) {
        return;
    }
    struct buf text = {0};
    buf_printf(&text, "%s ago, at %s", explanation_ago(view, eviction, "time").text,
               views_text(eviction, "time"));
    if (json_get(eviction, "preemptor")) {
        add_preemptor(&text, json_get(eviction, "preemptor"));
    }
    if (json_int(eviction, "ranSeconds", 0)) {
        buf_printf(&text, ", %s after its admission",
                   term_duration(json_double(eviction, "ranSeconds", 0)).text);
    }
    buf_add_char(&text, '.');
    add_sentence(&text, views_text(eviction, "message"));
    add_sentence(&text, views_text(eviction, "pods"));
    const char *separator = " It has been ";
    JSON_FOR_EACH (count, json_get(eviction, "counts")) {
        buf_add_string(&text, separator);
        add_count(&text, count);
        separator = count->next && count->next->next ? ", " : ", and ";
    }
    bool preempted = str_equal(json_string(eviction, "reason"), "Preempted");
    term_field(preempted ? "Preempted:" : "Evicted:", "%s.", text.data);
    buf_destroy(&text);
}
