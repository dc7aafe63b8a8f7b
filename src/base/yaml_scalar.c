#include "yaml_scalar.h"

#include <errno.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <yaml.h>

static bool
is_one_of(const char *text, const char *const *words)
{
    while (*words && !str_equal(text, *words)) {
        words++;
    }
    return *words != NULL;
}

static bool
consists_of(const char *text, const char *characters)
{
    return *text && !text[strspn(text, characters)];
}

static const char *
skip_sign(const char *text)
{
    return text + (*text == '-' || *text == '+');
}

/* Decimal, or with one of the prefixes 0x, 0b, 0o and 0. */
static cJSON *
read_integer(const char *text)
{
    const char *digits = skip_sign(text);
    int base = *digits == '0' ? 8 : 10;
    if (*digits == '0' && digits[1] && strchr("xXbBoO", digits[1])) {
        base = strchr("xX", digits[1]) ? 16 : strchr("bB", digits[1]) ? 2 : 8;
        digits += 2;
    }
    if (!consists_of(digits, base == 16 ? "0123456789abcdefABCDEF" : "0123456789")) {
        return NULL;
    }
    char *end;
    errno = 0;
    uint64_t magnitude = strtoull(digits, &end, base);
    bool negative = *text == '-';
    if (errno || *end || magnitude > (uint64_t) INT64_MAX + negative) {
        return NULL;
    }
    return json_add_int(NULL, NULL, (int64_t) (negative ? 0 - magnitude : magnitude));
}

static cJSON *
read_float(const char *text)
{
    if (!consists_of(text, "0123456789+-.eE")) {
        return NULL;
    }
    char *end;
    double value = strtod(text, &end);
    return !*end && isfinite(value) ? json_add_double(NULL, NULL, value) : NULL;
}

/* Underscores may group the digits. */
static cJSON *
read_number(const char *text)
{
    if (!*text || !strchr("+-.0123456789", *text)) {
        return NULL;
    }
    struct buf bare = {0};
    for (; *text; text++) {
        buf_add(&bare, text, *text != '_');
    }
    cJSON *number = read_integer(buf_string(&bare));
    number = number ? number : read_float(buf_string(&bare));
    buf_destroy(&bare);
    return number;
}

cJSON *
yaml_scalar_plain(const char *text)
{
    if (is_one_of(text, STRINGS("", "~", "null", "Null", "NULL"))) {
        return json_add_null(NULL, NULL);
    }
    if (is_one_of(text, STRINGS("true", "True", "TRUE", "yes", "Yes", "YES", "y", "Y", "on", "On",
                                "ON"))) {
        return json_add_bool(NULL, NULL, true);
    }
    if (is_one_of(text, STRINGS("false", "False", "FALSE", "no", "No", "NO", "n", "N", "off", "Off",
                                "OFF"))) {
        return json_add_bool(NULL, NULL, false);
    }
    if (is_one_of(skip_sign(text), STRINGS(".inf", ".Inf", ".INF")) ||
        is_one_of(text, STRINGS(".nan", ".NaN", ".NAN"))) {
        return NULL;
    }
    cJSON *number = read_number(text);
    return number ? number : json_add_string(NULL, NULL, text);
}

cJSON *
yaml_scalar_tagged(const char *tag, const char *text)
{
    if (is_one_of(tag, STRINGS("!", YAML_STR_TAG, YAML_TIMESTAMP_TAG))) {
        return json_add_string(NULL, NULL, text);
    }
    cJSON *value = yaml_scalar_plain(text);
    if ((json_is_null(value) && str_equal(tag, YAML_NULL_TAG)) ||
        (json_is_bool(value) && str_equal(tag, YAML_BOOL_TAG)) ||
        (json_is_number(value) && is_one_of(tag, STRINGS(YAML_INT_TAG, YAML_FLOAT_TAG)))) {
        return value;
    }
    json_free(value);
    return NULL;
}
