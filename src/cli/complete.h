/* complete.h: shell completion, for the Tab key. */
#pragma once

#define COMPLETE_WORD "__complete"

/* Prints the choices for the last of 'words' in the form that kubectl reads from a plugin: one per
 * line, with any description after a tab, then a line that says whether to offer file names.
 * Prints no errors.  Returns the exit status. */
int complete(int n_words, char **words);
