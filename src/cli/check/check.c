/* usher check: its flags and its output.  audit.h has the checks. */
#include "audit.h"
#include "cli/command/command.h"
#include "cli/command/manifest_files.h"
#include "cli/output/document.h"
#include "cli/output/term.h"

enum {
    FLAG_FILENAME,
    FLAG_RECURSIVE,
    FLAG_PARTIAL,
    FLAG_OUTPUT,
};

static const struct flag flags[] = {
    [FLAG_FILENAME] = FILENAME_FLAG,
    [FLAG_RECURSIVE] = RECURSIVE_FLAG,
    [FLAG_PARTIAL] = {"partial", NULL, "Assume that what the files name but lack exists", false},
    [FLAG_OUTPUT] = {"output", "json|yaml", "Print the findings for a program", false},
};

static const char *const severities[] = {
    [SEVERITY_ERROR] = "error", [SEVERITY_WARNING] = "warning", [SEVERITY_NOTE] = "note"};

static cJSON *
encode(const struct audit *audit)
{
    cJSON *json = json_new_object();
    json_add_int(json, "objects", (int64_t) audit->objects.n);
    cJSON *findings = json_add_array(json, "findings");
    VEC_FOR_EACH (finding, &audit->findings) {
        cJSON *item = json_add_object(findings, NULL);
        json_add_string(item, "file", finding->file);
        json_add_int(item, "line", finding->line);
        json_add_string(item, "severity", severities[finding->severity]);
        json_add_string(item, "object", finding->object);
        json_add_string(item, "field", finding->path);
        json_add_string(item, "message", finding->message);
    }
    return json;
}

/* Uses a compiler's format, so that editors can jump to the line. */
static void
print_finding(const struct finding *finding)
{
    struct buf place = {0};
    buf_add_string(&place, finding->file);
    if (finding->line) {
        buf_printf(&place, ":%d", finding->line);
    }
    buf_printf(&place, ": %s", severities[finding->severity]);
    if (finding->object) {
        buf_printf(&place, ": %s: %s", finding->object, finding->path);
    }
    term_line(stdout, "%s: %s", place.data, finding->message);
    buf_destroy(&place);
}

static void
add_count(struct buf *text, size_t n, const char *noun)
{
    buf_separate(text, ", ");
    buf_printf(text, "%zu %s%s", n, noun, n == 1 ? "" : "s");
}

static void
print_text(const struct audit *audit, const size_t counts[N_SEVERITIES])
{
    struct buf objects = {0}, tally = {0};
    VEC_FOR_EACH (finding, &audit->findings) {
        print_finding(finding);
    }
    for (size_t i = 0; i < N_SEVERITIES; i++) {
        if (counts[i]) {
            add_count(&tally, counts[i], severities[i]);
        }
    }
    add_count(&objects, audit->objects.n, "object");
    buf_add_string(&objects, audit->config ? " and a Configuration" : "");
    if (audit->n_skipped) {
        buf_printf(&objects, ", and passed over %zu of other kinds", audit->n_skipped);
    }
    printf("Checked %s: %s.\n", objects.data, str_or(tally.data, "nothing to mend"));
    buf_destroy(&tally);
    buf_destroy(&objects);
}

static int
report(const struct audit *audit, const char *format)
{
    size_t counts[N_SEVERITIES] = {0};
    VEC_FOR_EACH (finding, &audit->findings) {
        counts[finding->severity]++;
    }
    cJSON *json = format ? encode(audit) : NULL;
    if (!print_document(json, format)) {
        print_text(audit, counts);
    }
    json_free(json);
    return counts[SEVERITY_ERROR] || counts[SEVERITY_WARNING] ? EXIT_FAILURE : EXIT_SUCCESS;
}

static int
run(const struct command *command, const char *const *values)
{
    if (!values[FLAG_FILENAME] || !*values[FLAG_FILENAME]) {
        return command_misused(command, "missing the flag", "-f", NULL);
    }
    path_vec paths = {0};
    char *error = manifest_files_list(values[FLAG_FILENAME], values[FLAG_RECURSIVE], &paths);
    if (error) {
        return command_fail(error);
    }
    struct schemas *schemas = schemas_create();
    struct audit *audit = audit_create(schemas, values[FLAG_PARTIAL]);
    VEC_FOR_EACH (path, &paths) {
        audit_add_file(audit, *path);
    }
    audit_finish(audit);
    int status = report(audit, values[FLAG_OUTPUT]);
    VEC_DESTROY_WITH(&paths, free);
    audit_destroy(audit);
    schemas_destroy(schemas);
    return status;
}

const struct command check_command = {
    .name = "check",
    .summary = "Find mistakes in queue YAML, with no cluster",
    .details = "Repeat -f to check files together. An error is what a cluster would refuse, and a\n"
               "warning is legal but useless; either makes the exit status 1. A note does not.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
};
