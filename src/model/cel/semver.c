#include "semver.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"
#define IDENTIFIER DIGITS "-abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define N_PARTS 3

static bool
is_number(const char *identifier, size_t length)
{
    return strspn(identifier, DIGITS) >= length;
}

/* Skips identifiers between dots.  Returns how many, or 0 if one is invalid. */
static int
skip_identifiers(const char **text, const char *alphabet, bool allows_leading_zeros)
{
    for (int n = 1;; n++) {
        size_t length = strspn(*text, alphabet);
        if (!length ||
            (!allows_leading_zeros && length > 1 && **text == '0' && is_number(*text, length))) {
            return 0;
        }
        *text += length;
        if (**text != '.') {
            return n;
        }
        ++*text;
    }
}

bool
semver_is_valid(const char *text)
{
    bool valid = text && skip_identifiers(&text, DIGITS, false) == N_PARTS;
    if (valid && *text == '-') {
        text++;
        valid = skip_identifiers(&text, IDENTIFIER, false);
    }
    if (valid && *text == '+') {
        text++;
        valid = skip_identifiers(&text, IDENTIFIER, true);
    }
    return valid && !*text;
}

/* Compares lists of identifiers, and moves past them if they are equal.  Numbers come before
 * words, and a list before those that it begins. */
static int
compare_identifiers(const char **a, const char **b, const char *alphabet)
{
    for (;;) {
        size_t m = strspn(*a, alphabet), n = strspn(*b, alphabet);
        bool a_is_number = is_number(*a, m), b_is_number = is_number(*b, n);
        int order = COMPARE(b_is_number, a_is_number);
        order = order || !a_is_number ? order : COMPARE(m, n);
        order = order ? order : memcmp(*a, *b, MIN(m, n));
        order = order ? order : COMPARE(m, n);
        *a += m;
        *b += n;
        if (order || **a != '.' || **b != '.') {
            return order ? order : COMPARE(**a == '.', **b == '.');
        }
        ++*a;
        ++*b;
    }
}

int
semver_compare(const char *a, const char *b)
{
    int order = compare_identifiers(&a, &b, DIGITS);
    if (order || *a != '-' || *b != '-') {
        /* A pre-release comes before its release. */
        return order ? order : COMPARE(*b == '-', *a == '-');
    }
    a++;
    b++;
    return compare_identifiers(&a, &b, IDENTIFIER);
}

uint64_t
semver_part(const char *version, int part)
{
    while (part-- > 0) {
        version += strspn(version, DIGITS) + 1;
    }
    return strtoull(version, NULL, 10);
}
