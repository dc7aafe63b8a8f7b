/* child_views.h: renders a view of the simulated cluster in a child process, as the daemon does. */
#pragma once

#include <stdio.h>

#pragma GCC diagnostic ignored "-Wunused-function"
#include "unit/control/simulated_cluster.h"
#include "usher/base/log.h"
#include "usher/query/views.h"

struct question {
    const char *view;
    const cJSON *parameters, *scope;
};

static void
render_question(void *question_, struct buf *text)
{
    const struct question *question = question_;
    views_render(control, views_find(question->view), question->parameters, question->scope, text);
}

/* Returns the view, or the message of a refusal as a string. */
static const cJSON *
ask(const char *view, const cJSON *parameters, const cJSON *scope)
{
    struct buf text = {0};
    assert_true(offload_call(VIEW_SEARCH_TIME, render_question,
                             &(struct question){view, parameters, scope}, &text));
    cJSON *answer = json_parse_string(text.data);
    answer = sample_keep_json(answer ? answer : json_add_string(NULL, NULL, text.data));
    buf_destroy(&text);
    return answer;
}
