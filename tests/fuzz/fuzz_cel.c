/* Device selectors.  Any text compiles or says why not, and the logical operators keep their
 * laws. */
#include "fuzz.h"
#include "usher/base/buf.h"
#include "usher/model/cel.h"

const bool fuzz_takes_documents = false;

static const struct device_property properties[] = {
    {"s", DEVICE_STRING, "NVIDIA A100-SXM4-40GB", 0},
    {"i", DEVICE_INT, NULL, INT64_MIN},
    {"b", DEVICE_BOOL, NULL, 1},
    {"v", DEVICE_VERSION, "1.0.0-rc.2+build", 0},
    {"e/v", DEVICE_VERSION, "1.", 0},
    {"q", DEVICE_QUANTITY, NULL, QUANTITY_MAX},
};

static enum cel_result
evaluate(const struct cel_program *program)
{
    struct buf error = {0};
    enum cel_result result = cel_evaluate(
        program, &(struct cel_device){"d", false, {properties, ARRAY_SIZE(properties)}}, &error);
    REQUIRE((result == CEL_FAILED) == (error.length > 0));
    buf_destroy(&error);
    return result;
}

static bool
is_past_limit(const struct cel_program *program)
{
    const char *what = str_or(program->unsupported, "");
    return strlen(program->text) > CEL_MAX_SIZE || str_has_prefix(what, "nesting") ||
           str_has_prefix(what, "more than");
}

/* 'result' is that of 'text' between 'before' and a bracket, unless that passes a limit. */
static void
require_result(const char *before, const char *text, enum cel_result result)
{
    char *longer = xasprintf("%s(%s\n)", before, text);
    const struct cel_program *program = cel_compile(longer);
    REQUIRE(evaluate(program) == result || is_past_limit(program));
    rc_unref(program);
    free(longer);
}

void
fuzz_one(char *text, size_t size UNUSED)
{
    const struct cel_program *program = cel_compile(text);
    enum cel_result result = evaluate(program);
    if (!program->error && !is_past_limit(program)) {
        require_result("true && ", text, result);
        require_result("false && ", text, CEL_FALSE);
        if (result == CEL_TRUE || result == CEL_FALSE) {
            require_result("!", text, result == CEL_TRUE ? CEL_FALSE : CEL_TRUE);
        }
    }
    rc_unref(program);
}
