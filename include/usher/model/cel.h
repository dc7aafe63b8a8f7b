/* cel.h: the subset of the Common Expression Language that device selectors use.
 *
 * An expression reads one variable, 'device'.  Valid CEL outside the subset is no error: its value
 * is unknown, and the caller assumes whatever is safe. */
#pragma once

#include "usher/model/resources.h"

#define CEL_MAX_SIZE 10240 /* As in the API server. */

enum device_value_type {
    DEVICE_INT,
    DEVICE_BOOL,
    DEVICE_STRING,
    DEVICE_VERSION,
    DEVICE_QUANTITY, /* Of a capacity.  The others are of attributes. */
};

struct device_property {
    const char *name; /* As published: with "<domain>/", or else in the driver's domain. */
    enum device_value_type type;
    const char *text;  /* Of a string or a version. */
    quantity_t number; /* An int, 0 or 1, or a quantity in billionths. */
};

/* The variable 'device'. */
struct cel_device {
    const char *driver;
    bool allows_multiple_allocations;
    SPAN(struct device_property) properties;
};

/* Interned by its text. */
struct cel_program {
    atom_t text;
    atom_t error;       /* Why the text is certainly not a valid selector, or NULL. */
    atom_t unsupported; /* The first part that is outside the subset, in words, or NULL. */
    const struct cel_node *root;
    atom_span keys;     /* Those that it looks up in any map. */
    bool reads_any_key; /* 'keys' may not be all. */
};

enum cel_result {
    CEL_FALSE,
    CEL_TRUE,
    CEL_UNKNOWN, /* The value depends on a part that is outside the subset. */
    CEL_FAILED,  /* As for an attribute that the device lacks. */
};

/* Returns a new reference, whatever 'text' is. */
const struct cel_program *cel_compile(const char *text);

/* Whether the program's value can depend on a property that is published as 'name'. */
bool cel_may_read(const struct cel_program *program, const char *name);

/* For CEL_FAILED, appends the cause to 'error' unless that is NULL. */
struct buf;
enum cel_result cel_evaluate(const struct cel_program *program, const struct cel_device *device,
                             struct buf *error);
