#include "commands.h"

#include <string.h>

extern const struct command run_command, dashboard_command, simulate_command, queues_command,
    jobs_command, pending_command, explain_command, diff_command, history_command, usage_command,
    hold_command, resume_command, readmit_command, top_command, policies_command, check_command,
    export_command, handback_command, cleanup_command, completion_command;

const struct command *const commands[] = {
    &queues_command,    &jobs_command,       &pending_command,
    &policies_command,  &explain_command,    &diff_command,
    &history_command,   &usage_command,      &hold_command,
    &resume_command,    &readmit_command,    &top_command,
    &dashboard_command, &check_command,      &simulate_command,
    &export_command,    &run_command,        &handback_command,
    &cleanup_command,   &completion_command, NULL,
};

/* The index of the first word that is neither a flag nor its value. */
static int
skip_flags(const struct command *command, int n_words, char **words)
{
    int i = 0;
    const char *value;
    for (const struct flag *flag;
         i < n_words && (flag = command_flag(command, words[i], &value));) {
        i += flag_needs_value(flag) && !value ? 2 : 1;
    }
    return i;
}

const struct command *
commands_find(int n_words, char **words)
{
    for (const struct command *const *command = commands; *command; command++) {
        int i = skip_flags(*command, n_words, words);
        if (i < n_words && str_equal(words[i], (*command)->name)) {
            char *name = words[i];
            memmove(words + 1, words, (size_t) i * sizeof *words);
            words[0] = name;
            return *command;
        }
    }
    return NULL;
}
