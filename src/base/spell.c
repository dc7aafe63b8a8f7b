#include "usher/base/spell.h"

#include <ctype.h>
#include <string.h>

#define LONGEST_WORD 100 /* Bounds the quadratic cost of edit_distance(). */

static bool
same_letter(char a, char b)
{
    return tolower((unsigned char) a) == tolower((unsigned char) b);
}

static size_t
edit_distance(const char *a, size_t n_a, const char *b, size_t n_b)
{
    size_t rows[3][LONGEST_WORD + 1] = {0};
    for (size_t j = 0; j <= n_b; j++) {
        rows[0][j] = j;
    }
    for (size_t i = 1; i <= n_a; i++) {
        size_t *row = rows[i % 3], *above = rows[(i - 1) % 3], *two_above = rows[(i + 1) % 3];
        row[0] = i;
        for (size_t j = 1; j <= n_b; j++) {
            size_t replace = above[j - 1] + !same_letter(a[i - 1], b[j - 1]);
            size_t add_or_drop = MIN(above[j], row[j - 1]) + 1;
            row[j] = MIN(replace, add_or_drop);
            if (i > 1 && j > 1 && same_letter(a[i - 1], b[j - 2]) &&
                same_letter(a[i - 2], b[j - 1])) {
                row[j] = MIN(row[j], two_above[j - 2] + 1);
            }
        }
    }
    return rows[n_a % 3][n_b];
}

void
spell_consider(struct spelling *spelling, const char *word)
{
    size_t n_typed = strnlen(spelling->typed, LONGEST_WORD + 1), n_word = strlen(word);
    size_t longer = MAX(n_typed, n_word);
    if (longer > LONGEST_WORD) {
        return;
    }
    size_t distance = edit_distance(spelling->typed, n_typed, word, n_word);
    if (3 * distance <= longer && (!spelling->best || distance < spelling->distance)) {
        spelling->best = word;
        spelling->distance = distance;
    }
}

void
spell_suggest(const struct spelling *spelling, struct buf *out)
{
    if (spelling->best) {
        buf_printf(out, "; did you mean %s?", spelling->best);
    }
}
