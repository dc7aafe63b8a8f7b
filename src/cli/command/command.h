/* command.h: subcommands and their flags. */
#pragma once

#include <stdio.h>

#include "usher/base/vec.h"

#define EXIT_USAGE 2 /* A wrong command line.  Any other failure is EXIT_FAILURE. */

/* One that kubectl gives a letter, such as "namespace", has that letter here too. */
struct flag {
    const char *name; /* Without the dashes. */

    /* What --help calls its value, which also tells the shell what to complete; or the only values
     * that it takes, like "json|yaml".  NULL if it needs none. */
    const char *argument;

    const char *help; /* NULL keeps it out of --help. */
    bool accumulates; /* If it is repeated, the values are joined by commas.  Else the last wins. */
};

struct remote;

struct command {
    const char *name;
    const char *summary;
    const char *operand; /* Like "JOB" for exactly one, "JOB..." for one or more, or NULL. */
    const char *details; /* More lines for --help, or NULL. */
    const struct flag *flags;
    size_t n_flags;

    /* Returns the exit status.  'values' has each flag's value, in the order of 'flags': NULL for
     * one that was not given, and "true" for one that was given without a value.  The operands
     * follow, and then NULL. */
    int (*run)(const struct command *command, const char *const *values);

    /* For a command that talks to a cluster: what remote_run() calls once it has connected. */
    int (*run_remote)(struct remote *remote, const char *const *values);
};

/* Whether the program runs as kubectl's plugin, and so what the user typed to run it. */
extern bool command_is_plugin;
const char *command_program(void);

/* Parses the arguments that follow the command's name, runs it, and returns the exit status.  A
 * flag has one dash or two, and its value follows "=" or is the next argument. */
int command_execute(const struct command *command, int argc, char **argv);

/* The flag that 'argument' gives, or NULL.  '*value' is what the argument has after the flag, as
 * in "--output=json" and "-ojson", or NULL. */
const struct flag *command_flag(const struct command *command, const char *argument,
                                const char **value);

bool command_is_help(const char *argument);

/* Print a message on standard error, and return the exit status.  command_fail() takes 'message'.
 * command_misused() quotes 'word' after 'problem', suggests 'instead' unless it is NULL, and
 * points to the --help of 'command', or of the program if that is NULL. */
int command_fail(char *message);
int command_misused(const struct command *command, const char *problem, const char *word,
                    const char *instead);
