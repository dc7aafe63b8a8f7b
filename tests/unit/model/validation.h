/* validation.h: tables of objects and what validation must say about them. */
#pragma once

#include "usher/model/validate_field.h"

typedef void validation_fn(const cJSON *object, const cJSON *old, struct field_errors *errors);

struct validation_case {
    const char *object;   /* YAML. */
    const char *expected; /* A part of the message, or NULL if there must be no error. */
    const char *old;      /* YAML, for an update. */
};

#define VALIDATION_EXPECT(validate, ...)                                                           \
    do {                                                                                           \
        static const struct validation_case cases[] = {__VA_ARGS__};                               \
        validation_expect(validate, cases, ARRAY_SIZE(cases));                                     \
    } while (0)

/* Checks each case.  For each it also checks that an update which changes nothing is allowed, and
 * that validation survives any one value being replaced by one of another type. */
void validation_expect(validation_fn *validate, const struct validation_case *cases, size_t n);
