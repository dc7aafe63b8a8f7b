/* usher explain: why one job waits, until when, and what would start it now. */
#include "cli/output/document.h"
#include "explanation.h"

enum {
    FLAG_OUTPUT = N_REMOTE_FLAGS,
    OPERAND_JOB,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_OUTPUT] = {"output", "wide|json|yaml", "wide adds the Workload's conditions", false},
};

static int
show(struct remote *remote, const char *const *values)
{
    const char *const query[] = {"name", values[OPERAND_JOB], NULL};
    cJSON *view = views_get(remote, false, "explain", query);
    if (!view) {
        return remote_fail(remote);
    }
    if (!print_document(view, values[FLAG_OUTPUT])) {
        explanation_print_workload(view, values[FLAG_OUTPUT]);
        explanation_print_remedies(view);
    }
    json_free(view);
    return EXIT_SUCCESS;
}

const struct command explain_command = {
    .name = "explain",
    .summary = "Say why a job waits, until when, and what would start it now",
    .operand = "JOB",
    .details = "JOB is the name of a job or of its Workload, or KIND/NAME as in jobset/train.",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = show,
};
