/* usher explain: why one job waits, until when, and what would start it now. */
#include "cli/command/manifest_files.h"
#include "cli/history/job_life.h"
#include "cli/output/document.h"
#include "dry_apply.h"
#include "explanation.h"

enum {
    OPERAND_JOB = N_DRY_APPLY_FLAGS,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_FILENAME] = FILENAME_FLAG,
    [FLAG_RECURSIVE] = RECURSIVE_FLAG,
    [FLAG_OUTPUT] = {"output", "wide|json|yaml", "wide adds the Workload's conditions", false},
};

static int
show(struct remote *remote, const char *const *values)
{
    if (values[FLAG_FILENAME]) {
        return explain_file(remote, values);
    }
    const char *const query[] = {"name", values[OPERAND_JOB], NULL};
    cJSON *view = views_get(remote, false, "explain", query);
    if (!view) {
        if (remote->status == 404) {
            job_life_explain_gone(remote, values[OPERAND_JOB]);
        }
        return remote_fail(remote);
    }
    if (!print_document(view, values[FLAG_OUTPUT])) {
        explanation_print_workload(view, values[FLAG_OUTPUT]);
        explanation_print_remedies(view);
        job_life_explain_end(remote, json_get(view, "workload"));
    }
    json_free(view);
    return EXIT_SUCCESS;
}

static int
run(const struct command *command, const char *const *values)
{
    if (values[FLAG_FILENAME] && values[OPERAND_JOB]) {
        return command_misused(command, "-f takes the place of a job's name, such as",
                               values[OPERAND_JOB], NULL);
    }
    if (!values[FLAG_FILENAME] && !values[OPERAND_JOB]) {
        return command_misused(command, "missing the argument", "JOB", NULL);
    }
    return remote_run(command, values);
}

const struct command explain_command = {
    .name = "explain",
    .summary = "Say why a job waits, until when, and what would start it now",
    .operand = "[JOB]",
    .details = "JOB is the name of a job or of its Workload, or KIND/NAME as in jobset/train.\n"
               "With -f in place of JOB, it says what would become of the jobs in a file, and\n"
               "submits nothing.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = run,
    .run_remote = show,
};
