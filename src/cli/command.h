/* command.h: subcommands and their flags. */
#ifndef USHER_CLI_COMMAND_H
#define USHER_CLI_COMMAND_H

#include <stdio.h>

#include "usher/base/util.h"

#define EXIT_USAGE 2 /* A wrong command line.  Any other failure is EXIT_FAILURE. */

struct flag {
    const char *name;     /* Without the dashes. */
    const char *argument; /* What --help calls its value.  NULL if it needs none. */
    const char *help;     /* NULL keeps it out of --help. */
    bool accumulates; /* If it is repeated, the values are joined by commas.  Else the last wins. */
};

struct command {
    const char *name;
    const char *summary;
    const struct flag *flags;
    size_t n_flags;

    /* Returns the exit status.  'values' has each flag's value, in the order of 'flags': NULL for
     * one that was not given, and "true" for one that was given without a value. */
    int (*run)(const char *const *values);
};

extern const struct command run_command, dashboard_command, simulate_command, export_command;

/* Parses the arguments that follow the command's name, runs it, and returns the exit status.  A
 * flag has one dash or two, and its value follows "=" or is the next argument. */
int command_execute(const struct command *command, int argc, char **argv);

bool command_is_help(const char *argument);

/* Print "usher: MESSAGE" on standard error, and return the exit status.  command_fail() takes
 * 'message'.  command_misused() quotes 'word' after 'problem', suggests 'instead' unless it is
 * NULL, and points to the --help of 'command', or of the program if that is NULL. */
int command_fail(char *message);
int command_misused(const struct command *command, const char *problem, const char *word,
                    const char *instead);

#endif
