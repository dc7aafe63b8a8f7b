#include "command.h"

#include <stdlib.h>
#include <string.h>

#include "usher/base/json.h"
#include "usher/base/spell.h"

#define HELP_COLUMN 27

int
command_fail(char *message)
{
    fprintf(stderr, "usher: %s\n", message);
    free(message);
    return EXIT_FAILURE;
}

int
command_misused(const struct command *command, const char *problem, const char *word,
                const char *instead)
{
    struct buf text = {0};
    buf_printf(&text, "%s ", problem);
    json_print_string(word, &text);
    spell_suggest(&(struct spelling){.best = instead}, &text);
    buf_printf(&text, "\nSee 'usher %s%s--help'.", command ? command->name : "",
               command ? " " : "");
    command_fail(buf_steal(&text));
    return EXIT_USAGE;
}

bool
command_is_help(const char *argument)
{
    return str_equal(argument, "--help") || str_equal(argument, "-help") ||
           str_equal(argument, "-h");
}

static void
print_help(const struct command *command)
{
    printf("%s.\n\nUsage: usher %s [flags]\n\nFlags:\n", command->summary, command->name);
    for (size_t i = 0; i < command->n_flags; i++) {
        const struct flag *flag = &command->flags[i];
        if (flag->help) {
            int width = printf("  --%s %s", flag->name, str_or(flag->argument, ""));
            printf("%*s %s\n", MAX(HELP_COLUMN - width, 0), "", flag->help);
        }
    }
}

/* The flag that an argument like "--name=value" gives, or NULL after saying that there is none. */
static const struct flag *
find_flag(const struct command *command, const char *argument)
{
    char *typed = xstrndup(argument, strcspn(argument, "="));
    struct spelling spelling = {.typed = typed + 1 + (typed[1] == '-')};
    const struct flag *found = NULL;
    for (size_t i = 0; i < command->n_flags; i++) {
        if (str_equal(command->flags[i].name, spelling.typed)) {
            found = &command->flags[i];
        }
        spell_consider(&spelling, command->flags[i].name);
    }
    if (!found) {
        char *instead = spelling.best ? xasprintf("--%s", spelling.best) : NULL;
        command_misused(command, "unknown flag", typed, instead);
        free(instead);
    }
    free(typed);
    return found;
}

static void
set_value(const struct flag *flag, const char *value, char **slot)
{
    char *old = *slot;
    *slot = old && flag->accumulates ? xasprintf("%s,%s", old, value) : xstrdup(value);
    free(old);
}

static int
parse_and_run(const struct command *command, int argc, char **argv, char **values)
{
    for (int i = 0; i < argc; i++) {
        const char *argument = argv[i];
        if (command_is_help(argument)) {
            print_help(command);
            return EXIT_SUCCESS;
        }
        if (*argument != '-') {
            return command_misused(command, "unexpected argument", argument, NULL);
        }
        const struct flag *flag = find_flag(command, argument);
        if (!flag) {
            return EXIT_USAGE;
        }
        const char *equals = strchr(argument, '=');
        if (!equals && flag->argument && i + 1 == argc) {
            return command_misused(command, "a value must follow", argument, NULL);
        }
        const char *value = equals ? equals + 1 : flag->argument ? argv[++i] : "true";
        set_value(flag, value, &values[flag - command->flags]);
    }
    return command->run((const char *const *) values);
}

int
command_execute(const struct command *command, int argc, char **argv)
{
    char **values = xcalloc(command->n_flags, sizeof *values);
    int status = parse_and_run(command, argc, argv, values);
    for (size_t i = 0; i < command->n_flags; i++) {
        free(values[i]);
    }
    free(values);
    return status;
}
