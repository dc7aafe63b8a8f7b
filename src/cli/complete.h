/* complete.h: what the shell offers for Tab. */
#pragma once

#define COMPLETE_WORD "__complete"

/* Prints the choices for the last of 'words' in the form that kubectl reads from a plugin: one to
 * a line, with any description after a tab, and then a line that says whether files will do.  It
 * keeps silent about failures.  Returns the exit status. */
int complete(int n_words, char **words);
