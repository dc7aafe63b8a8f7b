/* main.c: picks the command.  One binary is usher, kubectl-usher and kubectl_complete-usher. */
#include <errno.h>
#include <string.h>

#include "commands.h"
#include "complete.h"
#include "usher/base/spell.h"

static void
print_help(FILE *out)
{
    const char *program = command_program();
    fprintf(out,
            "Usher queues Kubernetes jobs and starts them when their quota allows.\n\n"
            "Usage: %s COMMAND [flags]\n"
            "       %s --version\n\n"
            "Commands:\n",
            program, program);
    for (const struct command *const *command = commands; *command; command++) {
        fprintf(out, "  %-11s %s\n", (*command)->name, (*command)->summary);
    }
    fprintf(out, "\n'%s COMMAND --help' lists a command's flags.\n", program);
}

static int
execute(int n_words, char **words)
{
    const struct command *found = commands_find(n_words, words);
    if (found) {
        return command_execute(found, n_words - 1, words + 1);
    }
    struct spelling spelling = {.typed = *words};
    for (const struct command *const *command = commands; *command; command++) {
        spell_consider(&spelling, (*command)->name);
    }
    return command_misused(NULL, **words == '-' ? "a command must come before" : "unknown command",
                           *words, spelling.best);
}

static int
dispatch(int n_words, char **words)
{
    if (n_words < 1) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    if (str_equal(*words, COMPLETE_WORD)) {
        return complete(n_words - 1, words + 1);
    }
    if (str_equal(*words, "help") && n_words > 1) {
        return execute(2, (char *[]){words[1], "--help"});
    }
    if (str_equal(*words, "help") || command_is_help(*words)) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (str_equal(*words, "version") || str_equal(*words, "--version")) {
        puts("usher " USHER_VERSION);
        return EXIT_SUCCESS;
    }
    return execute(n_words, words);
}

int
main(int argc, char **argv)
{
    const char *name = program_invocation_short_name;
    command_is_plugin = str_has_prefix(name, "kubectl-");
    int status = str_has_prefix(name, "kubectl_complete-") ? complete(argc - 1, argv + 1)
                                                           : dispatch(argc - 1, argv + 1);
    if (!status && (fflush(stdout) || ferror(stdout))) {
        return command_fail(xasprintf("standard output: %s", strerror(errno)));
    }
    return status;
}
