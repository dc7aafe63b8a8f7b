/* Which requests of a claim its constraints tie together. */
#include "unit/model/sample.h"
#include "usher/model/device_claims.h"

/* For each request "-", or the first of its tie, its attributes, "~" if partial and "?" if unknown.
 */
static const char *
describe(const char *constraints)
{
    const struct claim_spec *spec = sample_keep(claim_spec_decode(
        sample("{devices: {constraints: [%s], requests: [{name: a, exactly: {deviceClassName: c}},"
               " {name: ab, exactly: {deviceClassName: c}},"
               " {name: c, firstAvailable: [{name: x, deviceClassName: c}]}]}}",
               constraints)));
    struct buf text = {0};
    VEC_FOR_EACH (request, &spec->requests) {
        const struct device_constraint *constraint = request->constraint;
        buf_separate(&text, " ");
        if (!constraint) {
            buf_add_string(&text, "-");
            continue;
        }
        buf_printf(&text, "%zu", constraint->first_request);
        VEC_FOR_EACH (attribute, &constraint->attributes) {
            buf_add_string(&text, *attribute);
        }
        buf_printf(&text, "%s%s", constraint->partial ? "~" : "", constraint->unknown ? "?" : "");
    }
    return sample_keep_text(buf_steal(&text));
}

TEST(constraints_tie_the_requests_that_they_name)
{
    static const char *const cases[][2] = {
        {"", "- - -"},
        {"{matchAttribute: p}, {matchAttribute: q}", "0pq 0pq 0pq"},
        {"{matchAttribute: p, requests: [ab, c]}", "- 1p 1p"},
        {"{matchAttribute: p, requests: [a]}, {matchAttribute: q, requests: [c]}", "0p - 2q"},
        {"{matchAttribute: p, requests: [ab, c]}, {matchAttribute: q, requests: [a, c]}",
         "0pq~ 0pq~ 0pq~"},
        {"{matchAttribute: p, requests: [c/x]}", "- - 2p~"},
        {"{distinctAttribute: p, requests: [a]}", "0? - -"},
    };
    for (size_t i = 0; i < ARRAY_SIZE(cases); i++) {
        assert_string_equal(describe(cases[i][0]), cases[i][1]);
    }
}

int
main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_teardown(constraints_tie_the_requests_that_they_name, sample_teardown),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
