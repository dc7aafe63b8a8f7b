/* The order of a queue after usher/top. */
#include "unit/control/cases.h"

#define OF(job) "workloads/job-" job "-*"
#define BY(user, job) JOB(job, "{metadata: {annotations: {usher/user: " user "}}}"), SETTLE

/* The jobs of the user "a" are named "a1" and so on. */
#define QUEUE                                                                                      \
    JOB("first", "{}"), SETTLE, BY("b", "b1"), BY("a", "a1"), BY("b", "b2"), BY("a", "a2"),        \
        BY("b", "b3"), BY("a", "a3"), BY("a", "a4")

/* 'yaml' is the request's time, or NULL for the present. */
static void
do_top(const struct action *action)
{
    struct change *entry = require(action->target);
    const char *uid = json_string(entry->object, "metadata.uid");
    const char *request = sample_keep_text(action->yaml ? xasprintf("%s %s", action->yaml, uid)
                                                        : top_request_encode(now, uid));
    patch_object(entry, KUBE_MERGE_PATCH,
                 sample("{metadata: {annotations: {usher/top: '%s'}}}", request));
}

static void
expect_order(const struct action *action)
{
    struct buf text = {0}, names = {0};
    views_render(control, views_find("pending"), sample("{}"), NULL, &text);
    JSON_FOR_EACH (row, json_get(sample_keep_json(json_parse_string(text.data)), "items")) {
        buf_separate(&names, " ");
        buf_add_string(&names, json_string(row, "job.name"));
    }
    buf_destroy(&text);
    assert_string_equal(sample_keep_text(buf_steal(&names)), action->target);
}

/* clang-format off */
#define TOP(target) {do_top, target}
#define ORDER(names) {expect_order, names}
/* clang-format on */

#define MOVES(job)                                                                                 \
    SENDS(KUBE_CREATE, "PATCH " OF(job), "{metadata: {annotations: {usher/place: '*'}}}")

static const struct table_case cases[] = {
    {"a user's jobs rotate through their places, and stay there after a restart",
     {QUEUE, TOP("jobs/a4"), RUN(2), ORDER("b1 a4 b2 a1 b3 a2 a3"), RESTART, RUN(2),
      ORDER("b1 a4 b2 a1 b3 a2 a3"), TOP("jobs/a2"), RUN(2), ORDER("b1 a2 b2 a4 b3 a1 a3"),
      SENDS_NOTHING_FOR(5)}},
    {"the job moves last, and after a crash no other moves twice",
     {QUEUE, RUN(5), TOP("jobs/a4"), MOVES("a1"), LANDS, RESTART, RUN(2),
      ORDER("b1 a4 b2 a1 b3 a2 a3")}},
    {"an admin's request passes everyone's jobs of that priority, and the latest goes first",
     {QUEUE, TOP(OF("a3")), RUN(2), TOP(OF("b3")), RUN(2), RESTART, RUN(2),
      ORDER("b3 a3 b1 a1 b2 a2 a4"), STORED("jobs/first", "{spec: {suspend: false}}")}},
    {"a user's other jobs do not get the place that an admin gave to one",
     {QUEUE, TOP(OF("a3")), RUN(2), TOP("jobs/a4"), RUN(2), ORDER("a3 b1 a4 b2 a1 b3 a2")}},
    {"an admin's place holds only at the priority that the job had",
     {JOB("first", HIGH_PRIORITY), SETTLE, JOB("urgent", HIGH_PRIORITY), SETTLE, BY("a", "a1"),
      BY("a", "a2"), TOP(OF("a2")), RUN(2), ORDER("urgent a2 a1"), PATCH("jobs/a2", HIGH_PRIORITY),
      RUN(2), ORDER("urgent a2 a1")}},
    {"a request and a place that come with a new object have no effect",
     {QUEUE,
      JOB("a5", "{metadata: {annotations: {usher/user: a, usher/top: '2023-11-14T22:00:00Z',"
                " usher/place: '{\"v\":1,\"time\":\"2000-01-01T00:00:00Z\"}'}}}"),
      RUN(2), ORDER("b1 a1 b2 a2 b3 a3 a4 a5")}},
    {"a request for a job that runs is answered, and moves nothing",
     {JOB("first", "{}"), SETTLE, TOP("jobs/first"), RUN(2),
      STORED(OF("first"), "{metadata: {annotations: {usher/place: '*uid-?\",\"jobRequest*'}}}")}},
    {"times that cannot be stored hold up no other request",
     {QUEUE,
      WORKLOAD("old", NULL, "{metadata: {annotations: {usher/queued-at: '1960-01-01T00:00:00Z'}}}"),
      SETTLE,
      TOP("workloads/old"),
      {do_top, "jobs/b3", "9999-12-31T23:59:59-10:00"},
      RUN(2),
      TOP("jobs/a4"),
      RUN(5),
      STORED(OF("a4"), "{metadata: {annotations: {usher/place: '*time*'}}}"),
      SENDS_NOTHING_FOR(5)}},
    {"a job that goes in the middle holds up no other request",
     {QUEUE, RUN(5), TOP("jobs/a4"), MOVES("a1"), DELETE("jobs/a4"), DELETE(OF("a4")),
      TOP("jobs/b3"), RUN(3), ORDER("b3 b1 a1 b2 a2 a3")}},
};

int
main(void)
{
    return run_cases(cases, ARRAY_SIZE(cases));
}
