/* policy_cases.h: the words for tables of cases about policies.  Cases begin on Tuesday, 14
 * November 2023, at 22:13:20 UTC. */
#pragma once

#include "query/metrics/policy_gauges.h"
#include "unit/control/cases.h"

/* Job history has whole seconds, so a job of 4 CPUs may be counted wrong by this many hours. */
#define TOLERANCE 0.003

static size_t counted_from; /* The first change in the journal that WRITES counts. */
static char events_sent[256];

static void
on_event(const char *reason)
{
    if (str_has_prefix(reason, "Budget")) {
        size_t length = strlen(events_sent);
        snprintf(events_sent + length, sizeof events_sent - length, "%s%s", length ? " " : "",
                 reason);
    }
}

static UNUSED void
do_begin_counting(const struct action *action)
{
    counted_from = journal.n;
    events_sent[0] = '\0';
    note_event = on_event;
}

static UNUSED void
expect_events(const struct action *action)
{
    assert_string_equal(events_sent, action->yaml);
    events_sent[0] = '\0';
}

/* The objects of a kind have changed at least 'class' times, and at most 'seconds' times. */
static UNUSED void
expect_writes(const struct action *action)
{
    size_t n = 0;
    for (; counted_from < journal.n; counted_from++) {
        n += str_equal(journal.items[counted_from].plural, action->target);
    }
    assert_in_range(n, action->class, action->seconds);
}

/* The value of the first sample that matches a shell pattern, or -1. */
static double
gauge(const char *pattern)
{
    struct buf text = {0};
    policy_gauges_render(control, &(struct exposition){.text = &text});
    double value = -1;
    for (char *rest = text.data, *line; value < 0 && (line = strsep(&rest, "\n")) && *line;) {
        char *space = strrchr(line, ' ');
        *space = '\0';
        value = fnmatch(pattern, line, 0) ? -1 : atof(space + 1);
    }
    buf_destroy(&text);
    return value;
}

static UNUSED void
expect_gauge(const struct action *action)
{
    double value = gauge(action->target);
    if (value < action->seconds - TOLERANCE || value > action->seconds + TOLERANCE) {
        fail_msg("action %zu: %s is %f, and not %f", action_number, action->target, value,
                 action->seconds);
    }
}

/* Time passes, and no replica runs.  RESTART must come before the controller next runs. */
static UNUSED void
do_stay_down(const struct action *action)
{
    now += (usec_t) (action->seconds * USEC_SECOND);
}

static UNUSED void
do_lead(const struct action *action)
{
    control_lead(control);
}

/* clang-format off */
#define COUNTING {do_begin_counting}
#define EVENTS(reasons) {expect_events, .yaml = (reasons)}
#define WRITES(plural, least, most) {expect_writes, plural, .class = (least), .seconds = (most)}
#define GAUGE(pattern, value) {expect_gauge, "usher_" pattern, .seconds = (value)}
#define DOWN_FOR(duration) {do_stay_down, .seconds = (duration)}
#define TAKES_OVER {do_lead}
/* clang-format on */

#define CLUSTER_WIDE "{metadata: {namespace: null}}"
#define OF_QUEUE "target: {kind: ClusterQueue, name: q}"
#define OF_COHORT "target: {kind: Cohort, name: c}"
#define POLICY(target, spec) CREATE(target, "{spec: {" spec "}}", CLUSTER_WIDE, NULL)
#define BUDGET(spec) POLICY("budgets/b", spec)
#define CPU_BUDGET(hours) BUDGET(OF_QUEUE ", hours: {cpu: " hours "}")
#define SPENT(hours) GAUGE("budget_spent_hours{budget=\"b\",resource=\"cpu\"}", hours)
#define STATUS_IS(target, yaml) STORED(target, "{status: {" yaml "}}")
#define IN_COHORT(name) PATCH("clusterqueues/q", "{spec: {cohortName: " name "}}"), SETTLE
#define STARTED(job) STORED("jobs/" job, "{spec: {suspend: false}}")
#define WAITS(job, words)                                                                          \
    STORED("workloads/*-" job "-*",                                                                \
           WITH_CONDITION("QuotaReserved", "False", "message: '*" words "*'"))

/* The Job "j" has held 4 CPUs for half an hour, and goes on or has ended. */
#define TWO_HOURS_USED RUNNING_JOB, RUN(1794.5)
#define ENDS PATCH("pods/p", POD_ENDED), PATCH("jobs/j", JOB_COMPLETE), RUN(5)
