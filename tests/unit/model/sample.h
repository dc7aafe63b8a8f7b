/* sample.h: objects for tests of the model and the job kinds. */
#pragma once

#include "unit/test.h"
#include "usher/base/json.h"
#include "usher/model/config.h"

#define SAMPLE_TEST(name) cmocka_unit_test_teardown(name, sample_teardown)

/* Frees what the test handed over, and fails the test if any atom is left. */
int sample_teardown(void **state);

/* Each takes ownership of a value until the test ends, and returns it. */
const void *sample_keep(const void *counted);
cJSON *sample_keep_json(cJSON *json);
const char *sample_keep_text(char *text);

/* Parses one YAML document, which lives until the test ends. */
cJSON *sample(const char *format, ...) PRINTF_LIKE(1, 2);

/* config_load() of a file that has 'text'. */
const struct config *sample_load_config(const char *text, const char *gates, char **error);

/* Like "cpu=1500m memory=1Gi". */
const char *sample_show_amounts(const amount_span *amounts);

/* Applies a JSON Patch as the API server does.  Returns false if a step fails. */
bool sample_apply(cJSON *object, const cJSON *patch);

/* A number below 'limit'.  Every test starts the same sequence afresh. */
uint64_t sample_random(uint64_t limit);

void sample_expect_part(const char *text, const char *part);
void sample_expect_json(const cJSON *actual, const cJSON *expected);
