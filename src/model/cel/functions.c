#include "functions.h"

#include <ctype.h>

#include "pattern.h"
#include "semver.h"

struct call {
    struct evaluation *evaluation;
    const char *name;
    struct cel_value a, b;
};

/* One overload.  Those of one name and number of arguments are adjacent in 'functions'. */
struct cel_function {
    const char *name;
    bool is_method;
    const char *types; /* An enum value_type for each argument, or '*' for any. */
    struct cel_value (*run)(const struct call *call);
};

void *
evaluation_scratch(struct evaluation *evaluation)
{
    if (!evaluation->scratch) {
        evaluation->scratch = rc_new(0);
    }
    return evaluation->scratch;
}

struct cel_value
evaluation_error(struct evaluation *evaluation, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    atom_t message = rc_adopt_string(evaluation_scratch(evaluation), xvasprintf(format, args));
    va_end(args);
    return (struct cel_value){.type = VALUE_ERROR, .text = message};
}

const struct device_property *
cel_find_property(const struct cel_device *device, const struct cel_value *map, const char *name)
{
    size_t length = strlen(map->text);
    bool is_drivers = str_equal(map->text, device->driver);
    VEC_FOR_EACH (property, &device->properties) {
        const char *slash = strchr(property->name, '/');
        bool in_domain =
            slash ? slash == property->name + length && str_has_prefix(property->name, map->text)
                  : is_drivers;
        if (in_domain && (property->type == DEVICE_QUANTITY) == (map->number != 0) &&
            (!name || str_equal(slash ? slash + 1 : property->name, name))) {
            return property;
        }
    }
    return NULL;
}

static struct cel_value
int_result(const struct call *call, quantity_t number)
{
    return number < INT64_MIN || number > INT64_MAX
               ? evaluation_error(call->evaluation, "integer overflow")
               : (struct cel_value){.type = VALUE_INT, .number = number};
}

/* Of two values of one scalar type. */
static int
compare(const struct cel_value *a, const struct cel_value *b)
{
    int order = a->type == VALUE_STRING    ? strcmp(a->text, b->text)
                : a->type == VALUE_VERSION ? semver_compare(a->text, b->text)
                                           : COMPARE(a->number, b->number);
    return COMPARE(order, 0);
}

static bool
is_scalar(const struct cel_value *value)
{
    return strchr("ibsvq", (int) value->type) != NULL;
}

/* Values of two built-in types differ.  Kubernetes' own types can fail instead. */
static struct cel_value
equality(const struct cel_value *a, const struct cel_value *b)
{
    if (a->type == b->type && is_scalar(a)) {
        return cel_bool(!compare(a, b));
    }
    return strchr("ibs", (int) a->type) && is_scalar(b) ? cel_bool(false) : CEL_UNKNOWN_VALUE;
}

static struct cel_value
run_equal(const struct call *call)
{
    struct cel_value equal = equality(&call->a, &call->b);
    equal.number ^= *call->name == '!';
    return equal;
}

static struct cel_value
run_order(const struct call *call)
{
    int order = compare(&call->a, &call->b);
    bool wants_less = *call->name == '<' || str_equal(call->name, "isLessThan");
    return cel_bool(order ? (order < 0) == wants_less : call->name[1] == '=');
}

static struct cel_value
run_compare(const struct call *call)
{
    return int_result(call, compare(&call->a, &call->b));
}

static struct cel_value
run_in_list(const struct call *call)
{
    struct cel_value found = cel_bool(false);
    VEC_FOR_EACH (item, &call->b.items) {
        struct cel_value equal = equality(&call->a, item);
        if (equal.type == VALUE_UNKNOWN) {
            found = equal;
        } else if (equal.number) {
            return equal;
        }
    }
    return found;
}

static struct cel_value
run_in_names(const struct call *call)
{
    return cel_bool(cel_find_property(call->evaluation->device, &call->b, call->a.text));
}

static struct cel_value
run_in_domains(const struct call *call)
{
    struct cel_value domain = {.number = call->b.number, .text = call->a.text};
    return cel_bool(cel_find_property(call->evaluation->device, &domain, NULL));
}

static struct cel_value
run_not(const struct call *call)
{
    return cel_bool(!call->a.number);
}

static struct cel_value
run_negate(const struct call *call)
{
    return int_result(call, -call->a.number);
}

static struct cel_value
run_arithmetic(const struct call *call)
{
    quantity_t a = call->a.number, b = call->b.number;
    switch (*call->name) {
    case '+':
        return int_result(call, a + b);
    case '-':
        return int_result(call, a - b);
    case '*':
        return int_result(call, a * b);
    default:
        return b ? int_result(call, *call->name == '/' ? a / b : a % b)
                 : evaluation_error(call->evaluation, "division by zero");
    }
}

/* Joining strings could double their length with each cel.bind(). */
static struct cel_value
run_unknown(const struct call *call UNUSED)
{
    return CEL_UNKNOWN_VALUE;
}

static struct cel_value
run_size(const struct call *call)
{
    size_t size = call->a.items.n;
    for (const char *at = call->a.text; at && *at; size++) {
        uint32_t code;
        size_t length = utf8_decode(at, &code);
        at += MAX(length, 1);
    }
    return int_result(call, size);
}

static struct cel_value
run_starts_with(const struct call *call)
{
    return cel_bool(str_has_prefix(call->a.text, call->b.text));
}

static struct cel_value
run_ends_with(const struct call *call)
{
    size_t whole = strlen(call->a.text), end = strlen(call->b.text);
    return cel_bool(end <= whole && str_equal(call->a.text + whole - end, call->b.text));
}

static struct cel_value
run_contains(const struct call *call)
{
    return cel_bool(strstr(call->a.text, call->b.text));
}

static struct cel_value
run_matches(const struct call *call)
{
    enum cel_result result = pattern_match(call->b.text, call->a.text);
    return result == CEL_UNKNOWN ? CEL_UNKNOWN_VALUE : cel_bool(result == CEL_TRUE);
}

static struct cel_value
run_change_case(const struct call *call)
{
    int (*change)(int) = str_equal(call->name, "lowerAscii") ? tolower : toupper;
    char *text =
        rc_copy(evaluation_scratch(call->evaluation), call->a.text, strlen(call->a.text) + 1, 1);
    for (char *at = text; *at; at++) {
        *at = (char) (isascii(*at) ? change(*at) : *at);
    }
    return (struct cel_value){.type = VALUE_STRING, .text = text};
}

static struct cel_value
run_quantity(const struct call *call)
{
    struct cel_value value = {.type = VALUE_QUANTITY};
    return quantity_parse(call->a.text, &value.number)
               ? value
               : evaluation_error(call->evaluation, "the argument of quantity() is no quantity");
}

/* Whether Kubernetes can convert a fraction or a huge number depends on how it was spelt. */
static struct cel_value
run_as_integer(const struct call *call)
{
    quantity_t whole = call->a.number / QUANTITY_ONE;
    return call->a.number % QUANTITY_ONE || whole < INT64_MIN || whole > INT64_MAX
               ? CEL_UNKNOWN_VALUE
               : int_result(call, whole);
}

static struct cel_value
run_semver(const struct call *call)
{
    return semver_is_valid(call->a.text)
               ? (struct cel_value){.type = VALUE_VERSION, .text = call->a.text}
               : evaluation_error(call->evaluation,
                                  "the argument of semver() is not like \"1.2.3\"");
}

static struct cel_value
run_version_part(const struct call *call)
{
    static const char *const parts[] = {"major", "minor", "patch"};
    int part = str_index(call->name, parts, ARRAY_SIZE(parts));
    return int_result(call, semver_part(call->a.text, part));
}

static struct cel_value
run_has_value(const struct call *call)
{
    return cel_bool(call->a.items.n);
}

static struct cel_value
run_value(const struct call *call)
{
    return call->a.items.n ? call->a.items.items[0]
           : call->b.type  ? call->b
                           : evaluation_error(call->evaluation, "the optional has no value");
}

static const struct cel_function functions[] = {
    {"==", false, "**", run_equal},
    {"!=", false, "**", run_equal},
    {"<", false, "ii", run_order},
    {"<", false, "ss", run_order},
    {"<", false, "bb", run_order},
    {"<=", false, "ii", run_order},
    {"<=", false, "ss", run_order},
    {"<=", false, "bb", run_order},
    {">", false, "ii", run_order},
    {">", false, "ss", run_order},
    {">", false, "bb", run_order},
    {">=", false, "ii", run_order},
    {">=", false, "ss", run_order},
    {">=", false, "bb", run_order},
    {"in", false, "*l", run_in_list},
    {"in", false, "sn", run_in_names},
    {"in", false, "sm", run_in_domains},
    {"!", false, "b", run_not},
    {"-", false, "i", run_negate},
    {"-", false, "ii", run_arithmetic},
    {"+", false, "ii", run_arithmetic},
    {"+", false, "ss", run_unknown},
    {"*", false, "ii", run_arithmetic},
    {"/", false, "ii", run_arithmetic},
    {"%", false, "ii", run_arithmetic},
    {"size", false, "s", run_size},
    {"size", false, "l", run_size},
    {"size", true, "s", run_size},
    {"size", true, "l", run_size},
    {"startsWith", true, "ss", run_starts_with},
    {"endsWith", true, "ss", run_ends_with},
    {"contains", true, "ss", run_contains},
    {"matches", true, "ss", run_matches},
    {"matches", false, "ss", run_matches},
    {"lowerAscii", true, "s", run_change_case},
    {"upperAscii", true, "s", run_change_case},
    {"quantity", false, "s", run_quantity},
    {"asInteger", true, "q", run_as_integer},
    {"semver", false, "s", run_semver},
    {"major", true, "v", run_version_part},
    {"minor", true, "v", run_version_part},
    {"patch", true, "v", run_version_part},
    {"compareTo", true, "qq", run_compare},
    {"compareTo", true, "vv", run_compare},
    {"isLessThan", true, "qq", run_order},
    {"isLessThan", true, "vv", run_order},
    {"isGreaterThan", true, "qq", run_order},
    {"isGreaterThan", true, "vv", run_order},
    {"hasValue", true, "o", run_has_value},
    {"value", true, "o", run_value},
    {"orValue", true, "o*", run_value},
    {NULL, false, "", NULL},
};

static bool
is_overload(const struct cel_function *function, const char *name, bool is_method, size_t n)
{
    return str_equal(function->name, name) && function->is_method == is_method &&
           strlen(function->types) == n;
}

const struct cel_function *
cel_function_find(const char *name, bool is_method, size_t n_arguments)
{
    for (const struct cel_function *function = functions; function->name; function++) {
        if (is_overload(function, name, is_method, n_arguments)) {
            return function;
        }
    }
    return NULL;
}

static bool
takes(const struct cel_function *function, const struct cel_value *arguments)
{
    for (size_t i = 0; function->types[i]; i++) {
        if (function->types[i] != '*' && function->types[i] != (char) arguments[i].type) {
            return false;
        }
    }
    return true;
}

struct cel_value
cel_function_call(const struct cel_function *function, struct evaluation *evaluation,
                  const struct cel_value *arguments)
{
    size_t n = strlen(function->types);
    for (const struct cel_function *each = function;
         is_overload(each, function->name, function->is_method, n); each++) {
        if (takes(each, arguments)) {
            return each->run(&(struct call){evaluation, each->name, arguments[0],
                                            n > 1 ? arguments[1] : (struct cel_value){0}});
        }
    }
    /* The table has every overload for scalars, but not for lists and maps. */
    return is_scalar(&arguments[0]) && is_scalar(&arguments[n - 1])
               ? evaluation_error(evaluation, "no such overload: %s does not take these types",
                                  function->name)
               : CEL_UNKNOWN_VALUE;
}
