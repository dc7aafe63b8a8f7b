#include "lexer.h"

#include <ctype.h>
#include <errno.h>

#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define WORD_CHARACTERS DIGITS "_abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
#define SPACES " \t\r\n\f"

static void
describe(struct lexer *lexer, enum token_type type, const char *description)
{
    lexer->type = type;
    buf_truncate(&lexer->text, 0);
    buf_add_string(&lexer->text, description);
}

static void
take(struct lexer *lexer, enum token_type type, size_t length)
{
    lexer->type = type;
    buf_add(&lexer->text, lexer->rest, length);
    lexer->rest += length;
}

static void
read_number(struct lexer *lexer)
{
    const char *text = lexer->rest;
    bool is_hex = text[0] == '0' && text[1] == 'x' && isxdigit((unsigned char) text[2]);
    char *end, *fraction_end;
    errno = 0;
    lexer->number = strtoull(text, &end, is_hex ? 16 : 10);
    bool overflows = errno == ERANGE;
    bool is_double = !is_hex && ((*end == '.' && isdigit((unsigned char) end[1])) ||
                                 tolower((unsigned char) *end) == 'e');
    lexer->rest = end;
    lexer->type = TOKEN_INT;
    if (is_double) {
        (void) strtod(text, &fraction_end);
        lexer->rest = fraction_end;
        describe(lexer, TOKEN_OTHER_LITERAL, "a number with a fraction");
    } else if (tolower((unsigned char) *end) == 'u') {
        lexer->rest++;
        describe(lexer, TOKEN_OTHER_LITERAL, "an unsigned number");
    } else if (overflows || lexer->number > INT64_MAX) {
        describe(lexer, TOKEN_OTHER_LITERAL, "a number beyond 2^63 - 1");
    }
}

/* Reads what follows a backslash.  Returns the character's code, or -1 if the escape is invalid. */
static long
read_escape(struct lexer *lexer)
{
    static const char letters[] = "abfnrtv\\?\"'`", meanings[] = "\a\b\f\n\r\t\v\\?\"'`";
    char first = *lexer->rest;
    const char *letter = first ? strchr(letters, first) : NULL;
    if (letter) {
        lexer->rest++;
        return meanings[letter - letters];
    }
    bool is_hex = first && strchr("xXuU", first);
    size_t length = !is_hex ? 3 : first == 'u' ? 4 : first == 'U' ? 8 : 2;
    if (strspn(lexer->rest + is_hex, is_hex ? HEX_DIGITS : "01234567") < length) {
        return -1;
    }
    char digits[9] = {0};
    memcpy(digits, lexer->rest + is_hex, length);
    lexer->rest += length + is_hex;
    return strtol(digits, NULL, is_hex ? 16 : 8);
}

/* 'prefix' is how many letters precede the quote: "r" for a raw string, and "b" for bytes. */
static void
read_string(struct lexer *lexer, size_t prefix)
{
    bool is_raw = strcspn(lexer->rest, "rR") < prefix;
    const char *lacking = strcspn(lexer->rest, "bB") < prefix ? "a literal of bytes" : NULL;
    const char *quote = lexer->rest + prefix;
    size_t n_quotes = quote[1] == *quote && quote[2] == *quote ? 3 : 1;
    lexer->rest = quote + n_quotes;
    while (strncmp(lexer->rest, quote, n_quotes) != 0) {
        char c = *lexer->rest;
        if (!c || (n_quotes == 1 && (c == '\n' || c == '\r'))) {
            describe(lexer, TOKEN_INVALID, "a string that does not end");
            return;
        }
        lexer->rest++;
        if (c == '\\' && !is_raw) {
            long code = read_escape(lexer);
            if (code < 0) {
                describe(lexer, TOKEN_INVALID, "a string with an invalid escape");
                return;
            }
            lacking = code == 0 || code > 0x7f ? "an escape of NUL or beyond ASCII" : lacking;
            c = (char) code;
        }
        buf_add_char(&lexer->text, c);
    }
    lexer->rest += n_quotes;
    lexer->type = TOKEN_STRING;
    if (lacking) {
        describe(lexer, TOKEN_OTHER_LITERAL, lacking);
    }
}

static void
read_symbol(struct lexer *lexer)
{
    static const char *const pairs[] = {"==", "!=", "<=", ">=", "&&", "||"};
    for (size_t i = 0; i < ARRAY_SIZE(pairs); i++) {
        if (str_has_prefix(lexer->rest, pairs[i])) {
            take(lexer, TOKEN_SYMBOL, 2);
            return;
        }
    }
    if (strchr("()[]{}.,:?!<>+-*/%", *lexer->rest)) {
        take(lexer, TOKEN_SYMBOL, 1);
    } else {
        describe(lexer, TOKEN_INVALID, "a character that CEL does not have");
    }
}

void
lexer_advance(struct lexer *lexer)
{
    const char *text = lexer->rest + strspn(lexer->rest, SPACES);
    while (str_has_prefix(text, "//")) {
        text += strcspn(text, "\n");
        text += strspn(text, SPACES);
    }
    lexer->start = lexer->rest = text;
    buf_truncate(&lexer->text, 0);

    size_t prefix = strspn(text, "rRbB");
    if (!*text) {
        lexer->type = TOKEN_END;
    } else if (prefix <= 2 && (text[prefix] == '"' || text[prefix] == '\'')) {
        read_string(lexer, prefix);
    } else if (isdigit((unsigned char) text[*text == '.'])) {
        read_number(lexer);
    } else if (strchr(WORD_CHARACTERS, *text)) {
        take(lexer, TOKEN_WORD, strspn(text, WORD_CHARACTERS));
    } else if (*text == '`' && strchr(text + 1, '`')) {
        /* A field's name may be quoted, for the characters that a word cannot have. */
        lexer->rest++;
        take(lexer, TOKEN_WORD, strcspn(lexer->rest, "`"));
        lexer->rest++;
    } else {
        read_symbol(lexer);
    }
}
