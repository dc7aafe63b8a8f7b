#include "figures.h"

#include <math.h>
#include <stdio.h>

#include "usher/base/util.h"

#define MAX_DECIMALS 12

struct figure
figure_percent(double part, double whole, int decimals)
{
    double steps = pow(10, decimals), full = 100 * steps, n = rint(full * part / whole);
    const char *sign = "";
    if (n == 0 && part > 0) {
        sign = "<";
        n = 1;
    } else if (n == full && part != whole) {
        sign = ">";
        n -= part < whole;
    }
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%s%.*f%%", sign, decimals, n / steps);
    return figure;
}

static double
round_to(double value, int decimals)
{
    double steps = pow(10, decimals);
    return round(value * steps) / steps;
}

struct figure
figure_fixed(double value, int decimals)
{
    while (value != 0 && round_to(value, decimals) == 0 && decimals < MAX_DECIMALS) {
        decimals++;
    }
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.*f", decimals, round_to(value, decimals));
    return figure;
}

static const char *const suffixes[] = {"", "Ki", "Mi", "Gi", "Ti", "Pi", "Ei"};

/* An amount as it is printed: 'number' times 1024 to the 'power'. */
struct rounded {
    double number;
    int power;
};

/* 'more' is how many decimals to add to the usual ones. */
static struct rounded
round_amount(bool is_bytes, double amount, int more)
{
    int power = 0;
    for (; is_bytes && amount >= 1024 && power + 1 < (int) ARRAY_SIZE(suffixes); power++) {
        amount /= 1024;
    }
    return (struct rounded){round_to(amount, (power ? 1 : 3) + more), power};
}

static bool
look_equal(bool is_bytes, double a, double b, int more)
{
    struct rounded x = round_amount(is_bytes, a, more), y = round_amount(is_bytes, b, more);
    return a != b && ldexp(x.number, 10 * x.power) == ldexp(y.number, 10 * y.power);
}

struct figure
figure_amount(const char *resource, double amount, const double *beside, size_t n)
{
    bool is_bytes =
        resource && (str_equal(resource, "memory") || str_equal(resource, "ephemeral-storage") ||
                     str_has_prefix(resource, "hugepages-"));
    int more = 0;
    for (; more < MAX_DECIMALS; more++) {
        bool misleads = look_equal(is_bytes, amount, 0, more);
        for (size_t i = 0; i < n; i++) {
            for (size_t j = i; j < n; j++) {
                misleads |= look_equal(is_bytes, beside[i], i == j ? amount : beside[j], more);
            }
        }
        if (!misleads) {
            break;
        }
    }
    struct rounded rounded = round_amount(is_bytes, amount, more);
    struct figure figure;
    snprintf(figure.text, sizeof figure.text, "%.15g%s", rounded.number, suffixes[rounded.power]);
    return figure;
}
