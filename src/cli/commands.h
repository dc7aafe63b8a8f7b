/* commands.h: the table of commands. */
#pragma once

#include "cli/command/command.h"

/* In the order of --help.  Ends with NULL. */
extern const struct command *const commands[];

/* Returns the command that 'words' name, or NULL.  If its flags come before its name, moves the
 * name to the front. */
const struct command *commands_find(int n_words, char **words);
