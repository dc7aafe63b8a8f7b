/* The text and the arithmetic of quantities.  All of it is in integers. */
#include <string.h>

#include "byte_resources.h"
#include "usher/base/json.h"
#include "usher/model/resources.h"

#define DIGITS "0123456789"
#define NANO_DIGITS 9
#define NANOS_PER_MILLI 1000000

/* Larger than any text's length, so that clamping an exponent to it does not change the result. */
#define MAX_EXPONENT INT64_C(1000000000000)

/* From 10^-9 in steps of 1000, and from 2^0 in steps of 1024. */
static const char *const decimal_suffixes[] = {"n", "u", "m", "", "k", "M", "G", "T", "P", "E"};
static const char *const binary_suffixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

/* The digits of a number without its point, and the factor 10^exponent * 2^shift. */
struct numeral {
    const char *whole, *fraction;
    int64_t n_whole, n_fraction;
    int64_t exponent;
    unsigned shift;
};

static bool
parse_exponent(const char *text, int64_t *exponent)
{
    bool negative = *text == '-';
    text += negative || *text == '+';
    if (!*text || text[strspn(text, DIGITS)]) {
        return false;
    }
    int64_t value = 0;
    for (; *text; text++) {
        value = MIN(10 * value + (*text - '0'), MAX_EXPONENT);
    }
    *exponent = negative ? -value : value;
    return true;
}

static bool
parse_suffix(const char *suffix, struct numeral *numeral)
{
    for (unsigned i = 0; i < ARRAY_SIZE(binary_suffixes); i++) {
        if (!strcmp(suffix, binary_suffixes[i])) {
            numeral->shift = 10 * i;
            return true;
        }
    }
    for (unsigned i = 0; i < ARRAY_SIZE(decimal_suffixes); i++) {
        if (!strcmp(suffix, decimal_suffixes[i])) {
            numeral->exponent = 3 * (int64_t) i - NANO_DIGITS;
            return true;
        }
    }
    return (*suffix == 'e' || *suffix == 'E') && parse_exponent(suffix + 1, &numeral->exponent);
}

/* Returns digit 'i' of the numeral, or 0 for a position before the first or after the last. */
static unsigned
digit_at(const struct numeral *numeral, int64_t i)
{
    if (i < 0 || i >= numeral->n_whole + numeral->n_fraction) {
        return 0;
    }
    const char *digit =
        i < numeral->n_whole ? &numeral->whole[i] : &numeral->fraction[i - numeral->n_whole];
    return (unsigned) (*digit - '0');
}

static quantity_t
evaluate(const struct numeral *numeral)
{
    int64_t n_digits = numeral->n_whole + numeral->n_fraction;
    int64_t point = numeral->n_whole + numeral->exponent + NANO_DIGITS;

    quantity_t nanos = 0;
    for (int64_t i = 0; i < point && (i < n_digits || nanos) && nanos < QUANTITY_MAX; i++) {
        nanos = 10 * nanos + digit_at(numeral, i);
    }
    if (nanos > QUANTITY_MAX >> numeral->shift) {
        return QUANTITY_MAX;
    }

    /* Multiplies the digits below a billionth by 2^shift, keeping only the carry into 'nanos'. */
    uint64_t carry = 0;
    bool inexact = false;
    for (int64_t i = n_digits - 1; i >= point && (i >= 0 || carry); i--) {
        carry += (uint64_t) digit_at(numeral, i) << numeral->shift;
        inexact |= carry % 10 != 0;
        carry /= 10;
    }
    return quantity_add(nanos << numeral->shift, (quantity_t) carry + inexact);
}

bool
quantity_parse(const char *text, quantity_t *quantity)
{
    if (!text) {
        return false;
    }
    bool negative = *text == '-';
    struct numeral numeral = {.whole = text + (negative || *text == '+')};
    numeral.n_whole = (int64_t) strspn(numeral.whole, DIGITS);
    numeral.fraction = numeral.whole + numeral.n_whole;
    numeral.fraction += *numeral.fraction == '.';
    numeral.n_fraction = (int64_t) strspn(numeral.fraction, DIGITS);
    if (!(numeral.n_whole + numeral.n_fraction) ||
        !parse_suffix(numeral.fraction + numeral.n_fraction, &numeral)) {
        return false;
    }
    quantity_t magnitude = evaluate(&numeral);
    *quantity = negative ? -magnitude : magnitude;
    return true;
}

bool
quantity_decode(const cJSON *string_or_number, quantity_t *quantity)
{
    if (!json_is_number(string_or_number)) {
        return quantity_parse(json_string(string_or_number, ""), quantity);
    }
    char *text = json_to_string(string_or_number);
    bool ok = quantity_parse(text, quantity);
    free(text);
    return ok;
}

quantity_t
quantity_add(quantity_t a, quantity_t b)
{
    return MAX(-QUANTITY_MAX, MIN(a + b, QUANTITY_MAX));
}

static quantity_t
magnitude_of(quantity_t quantity)
{
    return quantity < 0 ? -quantity : quantity;
}

quantity_t
quantity_multiply(quantity_t a, quantity_t b)
{
    quantity_t whole = magnitude_of(a) / QUANTITY_ONE, part = magnitude_of(a) % QUANTITY_ONE;
    quantity_t factor = magnitude_of(b);
    quantity_t product =
        whole && factor > QUANTITY_MAX / whole
            ? QUANTITY_MAX
            : quantity_add(whole * factor, (part * factor + QUANTITY_ONE - 1) / QUANTITY_ONE);
    return (a < 0) != (b < 0) ? -product : product;
}

static quantity_t
unit_of(const char *resource)
{
    return str_equal(resource, "cpu") ? NANOS_PER_MILLI : QUANTITY_ONE;
}

int64_t
quantity_to_amount(const char *resource, quantity_t quantity)
{
    quantity_t unit = unit_of(resource);
    quantity_t units = (magnitude_of(quantity) + unit - 1) / unit;
    int64_t amount = (int64_t) MIN(units, AMOUNT_MAX);
    return quantity < 0 ? -amount : amount;
}

/* Prints 'value' with the last of 'suffixes', each 'base' times the one before, that is exact. */
static struct amount_text
format_scaled(quantity_t value, int base, const char *const *suffixes, size_t n_suffixes)
{
    if (!value) {
        return (struct amount_text){"0"};
    }
    size_t scale = 0;
    for (; scale + 1 < n_suffixes && value % base == 0; scale++) {
        value /= base;
    }

    struct amount_text out = {""};
    char digits[sizeof out.text];
    size_t n_digits = 0, length = 0;
    for (quantity_t rest = magnitude_of(value); rest; rest /= 10) {
        digits[n_digits++] = DIGITS[rest % 10];
    }
    if (value < 0) {
        out.text[length++] = '-';
    }
    while (n_digits) {
        out.text[length++] = digits[--n_digits];
    }
    memcpy(out.text + length, suffixes[scale], strlen(suffixes[scale]) + 1);
    return out;
}

struct amount_text
quantity_format(quantity_t quantity)
{
    return format_scaled(quantity, 1000, decimal_suffixes, ARRAY_SIZE(decimal_suffixes));
}

struct amount_text
amount_format(const char *resource, int64_t amount)
{
    bool is_bytes = str_equal(resource, "memory") || str_equal(resource, "ephemeral-storage") ||
                    str_has_prefix(resource, "hugepages-") || byte_resources_contain(resource);
    return is_bytes && amount % 1024 == 0
               ? format_scaled(amount, 1024, binary_suffixes, ARRAY_SIZE(binary_suffixes))
               : quantity_format(amount * unit_of(resource));
}
