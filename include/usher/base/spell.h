/* spell.h: the known word that a mistyped one most likely stands for. */
#pragma once

#include "usher/base/buf.h"

/* Zero it and set 'typed'. */
struct spelling {
    const char *typed;
    const char *best; /* NULL while no word is near enough. */
    size_t distance;
};

/* Stores 'word', which must outlive 'spelling', in 'best' if it is near and the nearest so far.
 * Case is ignored, and a third of the letters may be wrong, missing, extra or swapped. */
void spell_consider(struct spelling *spelling, const char *word);

/* Adds "; did you mean WORD?", if there is a best word. */
void spell_suggest(const struct spelling *spelling, struct buf *out);
