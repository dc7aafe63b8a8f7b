/* JSON to and from text.
 *
 * cJSON cannot hold two things that Kubernetes objects can.  A NUL in a string is kept as the
 * overlong pair C0 80, and an integer too long for a double is kept as text in a raw node. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

#include "usher/base/json.h"

#define EXACT_DIGITS 15
#define NUL_ESCAPE "\\u0000"
#define NUL_STAND_IN "\xc0\x80"
#define BIG_MARK '\xff' /* Starts a string that stands for a long integer.  Never in UTF-8. */

static size_t
count_digits(const char *text, const char *end)
{
    const char *next = text;
    while (next < end && *next >= '0' && *next <= '9') {
        next++;
    }
    return (size_t) (next - text);
}

/* Whether 'text' may hold a long integer or a NUL escape; a false positive is harmless.  Only every
 * 16th byte is checked for digits, because a run of 16 digits covers one such byte. */
static bool
needs_stand_ins(const char *text, size_t size)
{
    for (size_t i = 0; i < size; i += EXACT_DIGITS + 1) {
        size_t start = i;
        while (start && isdigit((unsigned char) text[start]) &&
               isdigit((unsigned char) text[start - 1])) {
            start--;
        }
        if (count_digits(text + start, text + size) > EXACT_DIGITS) {
            return true;
        }
    }
    return memmem(text, size, NUL_ESCAPE, strlen(NUL_ESCAPE)) != NULL;
}

/* Copies the string literal at 'text' and returns what follows it. */
static const char *
substitute_in_string(const char *text, const char *end, struct buf *out)
{
    buf_add_char(out, *text++);
    while (text < end && *text != '"') {
        size_t left = (size_t) (end - text);
        if (left >= strlen(NUL_ESCAPE) && !memcmp(text, NUL_ESCAPE, strlen(NUL_ESCAPE))) {
            buf_add_string(out, NUL_STAND_IN);
            text += strlen(NUL_ESCAPE);
        } else {
            size_t size = *text == '\\' && left > 1 ? 2 : 1;
            buf_add(out, text, size);
            text += size;
        }
    }
    if (text < end) {
        buf_add_char(out, *text++);
    }
    return text;
}

/* Copies the number at 'text' and returns what follows it. */
static const char *
substitute_in_number(const char *text, const char *end, struct buf *out)
{
    const char *digits = text + (*text == '-');
    size_t n_digits = count_digits(digits, end);
    const char *next = digits + n_digits;
    while (next < end && *next && strchr("+-.eE0123456789", *next)) {
        next++;
    }
    int length = (int) (next - text);
    if (n_digits > EXACT_DIGITS && next == digits + n_digits && *digits != '0') {
        buf_printf(out, "\"%c%.*s\"", BIG_MARK, length, text);
    } else {
        buf_add(out, text, (size_t) length);
    }
    return next;
}

static void
substitute_stand_ins(const char *text, const char *end, struct buf *out)
{
    while (text < end) {
        if (*text == '"') {
            text = substitute_in_string(text, end, out);
        } else if (*text == '-' || isdigit((unsigned char) *text)) {
            text = substitute_in_number(text, end, out);
        } else {
            buf_add_char(out, *text++);
        }
    }
}

static bool
is_integer_stand_in(const cJSON *json)
{
    if (!json_is_string(json) || json->valuestring[0] != BIG_MARK) {
        return false;
    }
    const char *digits = json->valuestring + 1 + (json->valuestring[1] == '-');
    size_t length = strlen(digits);
    return length && count_digits(digits, digits + length) == length;
}

static void
restore_integers(cJSON *json)
{
    if (is_integer_stand_in(json)) {
        memmove(json->valuestring, json->valuestring + 1, strlen(json->valuestring));
        json->type = cJSON_Raw;
    }
    for (cJSON *child = json->child; child; child = child->next) {
        restore_integers(child);
    }
}

static cJSON *
parse_whole(const char *text, size_t size, char **error)
{
    const char *end = text;
    cJSON *json = cJSON_ParseWithLengthOpts(text, size, &end, false);
    while (json && end < text + size && isspace((unsigned char) *end)) {
        end++;
    }
    if (json && end == text + size) {
        return json;
    }
    if (error) {
        *error = xasprintf("malformed or too deeply nested JSON near byte %td", end - text);
    }
    json_free(json);
    return NULL;
}

cJSON *
json_parse(const char *text, size_t size, char **error)
{
    if (!size || !needs_stand_ins(text, size)) {
        return parse_whole(size ? text : "", size, error);
    }
    struct buf safe = {0};
    substitute_stand_ins(text, text + size, &safe);
    cJSON *json = parse_whole(safe.data, safe.length, error);
    buf_destroy(&safe);
    if (json) {
        restore_integers(json);
    }
    return json;
}

cJSON *
json_parse_string(const char *text)
{
    return text ? json_parse(text, strlen(text), NULL) : NULL;
}

/* Prints the character at 'text', which is not plain ASCII, and returns its length. */
static size_t
print_special(const char *text, struct buf *out)
{
    unsigned char c = (unsigned char) *text;
    uint32_t code;
    size_t length = utf8_decode(text, &code);
    /* Terminals obey the controls below U+00A0, like the ones below a space.  yaml_print() uses
     * this function too, and YAML takes U+2028 and U+2029 for line breaks and forbids U+FFFE and
     * U+FFFF. */
    if (length > 1 && (code < 0xa0 || code == 0x2028 || code == 0x2029 || (code | 1) == 0xffff)) {
        buf_printf(out, "\\u%04x", code);
        return length;
    }
    if (length > 1) {
        buf_add(out, text, length);
        return length;
    }
    if (str_has_prefix(text, NUL_STAND_IN)) {
        buf_add_string(out, NUL_ESCAPE);
        return strlen(NUL_STAND_IN);
    }
    if (c == '"' || c == '\\' || c == '\n') {
        buf_printf(out, "\\%c", c == '\n' ? 'n' : c);
    } else {
        buf_printf(out, "\\u%04x", c < 0x80 ? c : 0xfffd);
    }
    return 1;
}

void
json_print_string(const char *string, struct buf *out)
{
    buf_add_char(out, '"');
    while (*string) {
        const char *plain = string;
        while (*string >= ' ' && *string <= '~' && *string != '"' && *string != '\\') {
            string++;
        }
        buf_add(out, plain, (size_t) (string - plain));
        if (*string) {
            string += print_special(string, out);
        }
    }
    buf_add_char(out, '"');
}

void
json_print_shortened(const char *string, size_t limit, struct buf *out)
{
    size_t length = utf8_prefix_length(string, limit);
    char *shown = xasprintf("%.*s%s", (int) length, string, string[length] ? "..." : "");
    json_print_string(shown, out);
    free(shown);
}

static void
print_number(double value, struct buf *out)
{
    if (!isfinite(value)) {
        buf_add_string(out, "null");
        return;
    }
    if (fabs(value) < 0x1p63 && value == trunc(value)) {
        buf_printf(out, "%" PRId64, (int64_t) value);
        return;
    }
    /* Fifteen digits give back what a person wrote; seventeen are always exact. */
    size_t start = out->length;
    buf_printf(out, "%.15g", value);
    if (strtod(out->data + start, NULL) != value) {
        buf_truncate(out, start);
        buf_printf(out, "%.17g", value);
    }
}

static void
print_container(const cJSON *json, struct buf *out)
{
    bool is_object = json_is_object(json);
    buf_add_char(out, is_object ? '{' : '[');
    JSON_FOR_EACH (item, json) {
        if (is_object) {
            json_print_string(item->string, out);
            buf_add_char(out, ':');
        }
        json_print(item, out);
        if (item->next) {
            buf_add_char(out, ',');
        }
    }
    buf_add_char(out, is_object ? '}' : ']');
}

void
json_print(const cJSON *json, struct buf *out)
{
    if (!json || json_is_null(json)) {
        buf_add_string(out, "null");
    } else if (json_is_string(json)) {
        json_print_string(json->valuestring, out);
    } else if (json_is_bool(json)) {
        buf_add_string(out, cJSON_IsTrue(json) ? "true" : "false");
    } else if (cJSON_IsRaw(json)) {
        buf_add_string(out, json->valuestring);
    } else if (json_is_number(json)) {
        print_number(json->valuedouble, out);
    } else {
        print_container(json, out);
    }
}

char *
json_to_string(const cJSON *json)
{
    struct buf text = {0};
    json_print(json, &text);
    return buf_steal(&text);
}
