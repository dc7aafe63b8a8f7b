/* functions.h: the subset's functions and operators, whose arguments are all evaluated first. */
#pragma once

#include "tree.h"

/* The most arguments of any of them, with a method's receiver. */
#define MAX_ARGUMENTS 2

/* One evaluation of an expression. */
struct evaluation {
    const struct cel_device *device;
    void *scratch; /* Owns the values that are made on the way.  NULL until there is one. */
};

/* Returns the owner for a new part of a value. */
void *evaluation_scratch(struct evaluation *evaluation);

struct cel_value evaluation_error(struct evaluation *evaluation, const char *format, ...)
    PRINTF_LIKE(2, 3);

/* Returns NULL if the subset has no such function. */
const struct cel_function *cel_function_find(const char *name, bool is_method, size_t n_arguments);

/* None of 'arguments' may be unknown or an error. */
struct cel_value cel_function_call(const struct cel_function *function,
                                   struct evaluation *evaluation,
                                   const struct cel_value *arguments);

/* The property that has 'name' in the domain that the VALUE_NAMES 'map' stands for, or NULL.  A
 * NULL 'name' finds any. */
const struct device_property *cel_find_property(const struct cel_device *device,
                                                const struct cel_value *map, const char *name);
