/* command.h: subcommands and their flags. */
#pragma once

#include <stdio.h>

#include "usher/base/vec.h"

#define EXIT_USAGE 2 /* A wrong command line.  Any other failure is EXIT_FAILURE. */

/* A flag that has a short form in kubectl, such as -n for "namespace", has the same here. */
struct flag {
    const char *name; /* Without the dashes. */

    /* The value's name in --help, which also tells completion what to offer; or the allowed values,
     * like "json|yaml".  NULL if the flag is true or false, and like "[=N]" if its value may be
     * left out. */
    const char *argument;

    const char *help; /* NULL hides the flag from --help. */

    /* Repeated values are joined by commas, or by newlines if 'argument' ends in "...", for values
     * that may hold commas.  If false, the last wins.  With allowed values, it also takes a list of
     * them in any case, which the command gets in lower case. */
    bool accumulates;
};

bool flag_needs_value(const struct flag *flag);

struct remote;

struct command {
    const char *name;
    const char *summary;

    /* Like "JOB" for exactly one, "JOB..." for one or more, or NULL for none.  In brackets, like
     * "[JOB]", it may be left out. */
    const char *operand;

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

/* Whether the program runs as kubectl's plugin.  command_program() is the name that the user
 * typed. */
extern bool command_is_plugin;
const char *command_program(void);

/* Parses the arguments that follow the command's name, runs it, and returns the exit status.  A
 * flag has one dash or two, and its value follows "=" or is the next argument.  Letters may
 * be joined, as in "-Aw". */
int command_execute(const struct command *command, int argc, char **argv);

/* Returns the flag that 'argument' names, or NULL.  Sets '*value' to the value attached to the
 * flag, as in "--output=json" and "-ojson", or to NULL.  Of two flags with one name, the later
 * counts, so that a command can give a connection flag's name a meaning of its own. */
const struct flag *command_flag(const struct command *command, const char *argument,
                                const char **value);

bool command_is_help(const char *argument);

/* Reads the value of --limit, unless 'text' is NULL.  Returns an exit status. */
int command_read_limit(const struct command *command, const char *text, int64_t *limit);

/* These print a message on standard error and return the exit status.  command_fail() frees
 * 'message'.  command_misused() quotes 'word' after 'problem', suggests 'instead' unless it is
 * NULL, and points to the --help of 'command', or of the program if 'command' is NULL. */
int command_fail(char *message);
int command_misused(const struct command *command, const char *problem, const char *word,
                    const char *instead);
