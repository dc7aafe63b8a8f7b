#include "pattern.h"

#include <ctype.h>
#include <regex.h>

#include "usher/base/buf.h"

#define MAX_PATTERN 256
#define MAX_TEXT 256 /* An attribute has at most 64 bytes. */

/* The C library can take exponential time on repeats of what may be empty, so only "?" may follow a
 * group.  Its automaton can double with each choice, which is a group or a set of characters, and
 * with each copy that "{m,n}" makes. */
#define MAX_CHOICES 10
#define MAX_REPEATS 16

struct rewriter {
    const char *rest;
    struct buf posix;
    const char *repeats; /* The quantifiers that may follow what was read last. */
    long n_choices;
    int n_repeats, n_open;
};

static bool
is_printable(const char *text)
{
    while (isascii(*text) && isprint(*text)) {
        text++;
    }
    return !*text;
}

static bool
rewrite_escape(struct rewriter *rewriter)
{
    static const char letters[] = "dDwWsS";
    static const char *const classes[] = {"[0-9]",         "[^0-9]", "[0-9A-Za-z_]",
                                          "[^0-9A-Za-z_]", "[ ]",    "[^ ]"};
    char c = *rewriter->rest;
    if (!c || (!strchr(letters, c) && !ispunct(c))) {
        return false;
    }
    rewriter->rest++;
    if (strchr(letters, c)) {
        rewriter->n_choices++;
        buf_add_string(&rewriter->posix, classes[strchr(letters, c) - letters]);
    } else {
        /* A backslash gives some other characters a meaning. */
        buf_printf(&rewriter->posix, "%s%c", strchr("\\.[]{}()*+?|^$", c) ? "\\" : "", c);
    }
    return true;
}

/* The two dialects differ in what a backslash and a "[" mean between brackets. */
static bool
rewrite_class(struct rewriter *rewriter)
{
    const char *members = rewriter->rest + (*rewriter->rest == '^');
    const char *end = members + strcspn(members, "[]\\");
    if (end == members || *end != ']') {
        return false;
    }
    buf_printf(&rewriter->posix, "[%.*s]", (int) (end - rewriter->rest), rewriter->rest);
    rewriter->rest = end + 1;
    return true;
}

static bool
rewrite_bounds(struct rewriter *rewriter)
{
    const char *bounds = rewriter->rest;
    size_t length = strspn(bounds, "0123456789,");
    if (!isdigit(*bounds) || bounds[length] != '}' || length > 5) {
        return false;
    }
    char *end;
    long least = strtol(bounds, &end, 10), most = strtol(end + (*end == ','), NULL, 10);
    rewriter->n_choices += MAX(MAX(least, most), 1) - 1;
    buf_printf(&rewriter->posix, "%.*s}", (int) length, bounds);
    rewriter->rest += length + 1;
    /* RE2 reads braces as text if a number in them has a leading zero. */
    return !(*bounds == '0' && isdigit(bounds[1])) &&
           !(*end == ',' && end[1] == '0' && isdigit(end[2]));
}

static bool
rewrite_next(struct rewriter *rewriter)
{
    char c = *rewriter->rest++;
    const char *allowed = rewriter->repeats;
    rewriter->repeats = c == ')' ? "?" : strchr("*+?{(|^$", c) ? "" : "*+?{";
    rewriter->n_choices += strchr(".[(", c) != NULL;
    if (c == '\\' || c == '[') {
        return c == '[' ? rewrite_class(rewriter) : rewrite_escape(rewriter);
    }
    buf_add_char(&rewriter->posix, c);
    switch (c) {
    case '*':
    case '+':
    case '?':
    case '{':
        return strchr(allowed, c) && ++rewriter->n_repeats <= MAX_REPEATS &&
               (c != '{' || rewrite_bounds(rewriter));
    case '(':
        rewriter->rest += str_has_prefix(rewriter->rest, "?:") ? 2 : 0;
        rewriter->n_open++;
        return true;
    case ')':
        return rewriter->n_open-- > 0;
    case '^':
    case '$':
        return ++rewriter->n_repeats <= MAX_REPEATS; /* An anchor costs as much to compile. */
    default:
        return true;
    }
}

static bool
compile(const char *pattern, regex_t *regex)
{
    bool ignores_case = str_has_prefix(pattern, "(?i)");
    struct rewriter rewriter = {.rest = pattern + (ignores_case ? 4 : 0), .repeats = ""};
    bool supported = strlen(pattern) <= MAX_PATTERN && is_printable(pattern);
    while (supported && *rewriter.rest) {
        supported = rewrite_next(&rewriter) && rewriter.n_choices <= MAX_CHOICES;
    }
    supported = supported && !regcomp(regex, buf_string(&rewriter.posix),
                                      REG_EXTENDED | REG_NOSUB | (ignores_case ? REG_ICASE : 0));
    buf_destroy(&rewriter.posix);
    return supported;
}

/* Returns NULL if 'pattern' is not supported.  The result is valid until the next call. */
static const regex_t *
find_compiled(const char *pattern)
{
    static struct compiled {
        char *pattern;
        regex_t regex;
        bool supported;
    } cache[MAX_PATTERNS];
    static size_t oldest;

    struct compiled *entry = cache;
    while (entry < cache + MAX_PATTERNS && !str_equal(entry->pattern, pattern)) {
        entry++;
    }
    if (entry == cache + MAX_PATTERNS) {
        entry = &cache[oldest++ % MAX_PATTERNS];
        if (entry->supported) {
            regfree(&entry->regex);
        }
        free(entry->pattern);
        entry->pattern = xstrdup(pattern);
        entry->supported = compile(pattern, &entry->regex);
    }
    return entry->supported ? &entry->regex : NULL;
}

bool
pattern_is_supported(const char *pattern)
{
    return pattern && find_compiled(pattern);
}

enum cel_result
pattern_match(const char *pattern, const char *text)
{
    const regex_t *regex = find_compiled(pattern);
    if (!regex || strlen(text) > MAX_TEXT || !is_printable(text)) {
        return CEL_UNKNOWN;
    }
    return regexec(regex, text, 0, NULL, 0) ? CEL_FALSE : CEL_TRUE;
}
