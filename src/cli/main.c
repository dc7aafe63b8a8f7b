#include <stdlib.h>

#include "command.h"
#include "usher/base/spell.h"

static const struct command *const commands[] = {&run_command, &dashboard_command,
                                                 &simulate_command, &export_command};

static void
print_help(FILE *out)
{
    fputs("Usher queues Kubernetes jobs and starts them when their quota allows.\n\n"
          "Usage: usher COMMAND [flags]\n"
          "       usher --version\n\n"
          "Commands:\n",
          out);
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        fprintf(out, "  %-10s %s\n", commands[i]->name, commands[i]->summary);
    }
    fputs("\n'usher COMMAND --help' lists a command's flags.\n", out);
}

static int
execute(const char *name, int argc, char **argv)
{
    struct spelling spelling = {.typed = name};
    for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
        if (str_equal(commands[i]->name, name)) {
            return command_execute(commands[i], argc, argv);
        }
        spell_consider(&spelling, commands[i]->name);
    }
    return command_misused(NULL, *name == '-' ? "a command must come before" : "unknown command",
                           name, spelling.best);
}

int
main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_USAGE;
    }
    const char *first = argv[1];
    if (str_equal(first, "help") && argc > 2) {
        return execute(argv[2], 1, (char *[]){"--help"});
    }
    if (str_equal(first, "help") || command_is_help(first)) {
        print_help(stdout);
        return EXIT_SUCCESS;
    }
    if (str_equal(first, "version") || str_equal(first, "--version")) {
        puts("usher " USHER_VERSION);
        return EXIT_SUCCESS;
    }
    return execute(first, argc - 2, argv + 2);
}
