/* usher simulate: loads the cluster and the trace, replays the trace, and prints a summary. */
#include <errno.h>
#include <string.h>

#include "cli/command/command.h"
#include "cli/output/term.h"
#include "csv_cells.h"
#include "summary.h"
#include "trace_load.h"

enum {
    FLAG_QUEUES,
    FLAG_TRACE,
    FLAG_CONFIG,
    FLAG_OUTPUT,
    FLAG_ESTIMATES,
    FLAG_JOBS,
    FLAG_INTERVAL,
    FLAG_RESOURCE,
    FLAG_COLUMN,
    FLAG_ROUTE_BY,
    FLAG_ROUTE,
    FLAG_START,
};

static const struct flag flags[] = {
    [FLAG_QUEUES] = {"queues", "FILE", "Queues and policies, as for kubectl apply (required)",
                     false},
    [FLAG_TRACE] = {"trace", "FILE",
                    "Jobs, as CSV, SWF or from sacct -P; - is standard input (required)", false},
    [FLAG_CONFIG] = {"config", "FILE", "A Configuration, as for usher run", false},
    [FLAG_OUTPUT] = {"output", "FORMAT", "table (the default) or json", false},
    [FLAG_ESTIMATES] = {"estimates", "[=N]", "Measure start estimates; with N, for one job in N",
                        false},
    [FLAG_JOBS] = {"jobs", "FILE", "Also write each job's start and wait there, as CSV", false},
    [FLAG_INTERVAL] = {"interval", "DURATION", "The period of the shares over time, like 1d",
                       false},
    [FLAG_RESOURCE] = {"resource", "NAME", "What they are shares of; default: the busiest", false},
    [FLAG_COLUMN] = {"column", "NAME=HEADER", "What a CSV column means, like memory=mem:Gi", true},
    [FLAG_ROUTE_BY] = {"route-by", "FIELD", "user (the default), group, account, partition or qos",
                       false},
    [FLAG_ROUTE] = {"route", "WHO=QUEUE", "Like ana=vision/main; * stands for all others", true},
    [FLAG_START] = {"start", "TIME", "When the trace begins, for Budgets and Reservations", false},
};

struct simulation {
    const char *const *values;
    struct trace_options trace;
    struct summary_options summary;
    int64_t estimate_every;
    bool json;
};

static char *
write_jobs(const struct replay *replay, const char *path)
{
    struct buf text = {0};
    summary_print_jobs(replay, &text);
    char *error = NULL;
    bool written = buf_write_file(&text, path, &error);
    buf_destroy(&text);
    return written ? NULL : error;
}

static char *
report(const struct simulation *simulation, const struct replay *replay)
{
    char *error = NULL;
    cJSON *summary = summary_create(replay, &simulation->summary, &error);
    if (!summary) {
        return error;
    }
    struct buf text = {0};
    if (simulation->json) {
        json_print(summary, &text);
        buf_add_char(&text, '\n');
    } else {
        summary_print(summary, &text);
    }
    if (fputs(text.data, stdout) == EOF || fflush(stdout)) {
        error = xasprintf("standard output: %s", strerror(errno));
    } else if (simulation->values[FLAG_JOBS]) {
        error = write_jobs(replay, simulation->values[FLAG_JOBS]);
    }
    buf_destroy(&text);
    json_free(summary);
    return error;
}

static void
print_notes(const char *notes)
{
    while (*notes) {
        int length = (int) strcspn(notes, "\n");
        term_line(stderr, "usher: note: %.*s", length, notes);
        notes += length + 1;
    }
}

/* Returns NULL, or what went wrong. */
static char *
simulate(const struct simulation *simulation)
{
    const char *const *values = simulation->values;
    char *error = NULL;
    const struct config *config = config_load(values[FLAG_CONFIG], NULL, &error);
    struct simulated_cluster *cluster =
        config ? simulated_cluster_load(values[FLAG_QUEUES], config, &error) : NULL;
    struct trace *trace = cluster ? trace_load(cluster, &simulation->trace, &error) : NULL;
    if (trace) {
        VEC_FOR_EACH (warning, &config->warnings) {
            fprintf(stderr, "usher: note: %s\n", *warning);
        }
        print_notes(buf_string(&cluster->notes));
        print_notes(buf_string(&trace->notes));
        struct replay *replay = replay_run(cluster, trace, (size_t) simulation->estimate_every);
        error = report(simulation, replay);
        replay_destroy(replay);
    }
    trace_destroy(trace);
    simulated_cluster_destroy(cluster);
    rc_unref(config);
    return error;
}

static int
run(const struct command *command, const char *const *values)
{
    const char *output = str_or(values[FLAG_OUTPUT], "table");
    const char *route_by = str_or(values[FLAG_ROUTE_BY], "user"), *interval = values[FLAG_INTERVAL];
    int route_field = str_index(route_by, route_field_names, N_ROUTE_FIELDS);
    struct simulation simulation = {
        .values = values,
        .trace = {values[FLAG_TRACE], values[FLAG_COLUMN], values[FLAG_ROUTE],
                  (enum route_field) route_field},
        .summary.resource = values[FLAG_RESOURCE],
        .json = str_equal(output, "json"),
    };
    if (!values[FLAG_QUEUES] || !values[FLAG_TRACE]) {
        return command_misused(command, "missing the flag",
                               values[FLAG_QUEUES] ? "--trace" : "--queues", NULL);
    }
    if (!simulation.json && !str_equal(output, "table")) {
        return command_misused(command, "the output is table or json, not", output, NULL);
    }
    if (route_field < 0) {
        return command_misused(command, "--route-by is user, group, account, partition or qos, not",
                               route_by, NULL);
    }
    if (interval && (!usec_parse_duration(interval, &simulation.summary.interval) ||
                     simulation.summary.interval <= 0)) {
        return command_misused(command, "--interval is a duration like 6h or 7d, not", interval,
                               NULL);
    }
    const char *start = values[FLAG_START];
    bool is_date;
    if (start && (!cell_time(start, NULL, &simulation.trace.start, &is_date) || !is_date ||
                  !simulation.trace.start)) {
        return command_misused(
            command, "--start is a time like 2026-03-01 or 2026-03-01T09:00:00+01:00, not", start,
            NULL);
    }
    const char *every = str_equal(values[FLAG_ESTIMATES], "true") ? "1" : values[FLAG_ESTIMATES];
    if (every &&
        (!str_to_int64(every, &simulation.estimate_every) || simulation.estimate_every < 1)) {
        return command_misused(command, "--estimates takes a whole number from 1, not", every,
                               NULL);
    }
    char *error = simulate(&simulation);
    return error ? command_fail(error) : EXIT_SUCCESS;
}

const struct command simulate_command = {
    .name = "simulate",
    .summary = "Play a trace of jobs against queues and policies, with no cluster",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
};
