/* sort_order.h: --sort-by, which takes the name of a column or a JSONPath into a row. */
#pragma once

#include "cli/plugin/view_client.h"

/* clang-format off */
#define SORT_BY_FLAG(example) {"sort-by", "FIELD", "A column or a JSONPath, like " example, false}
/* clang-format on */

/* Keys are compared by their members, in this order.  So those that are absent come last. */
struct sort_key {
    bool absent;
    double numbers[3];
    char *text; /* Owned, or NULL. */
};

/* 'path' is that of the field. */
typedef struct sort_key sort_key_fn(const cJSON *view, const cJSON *row, const char *path);

struct sort_field {
    /* A column like "PRIORITY", or a JSONPath like ".priority".  One that ends in a dot, like
     * ".requests.", stands for each member of that map. */
    const char *name;
    const char *path; /* Of the value in a row.  NULL if 'name' says it. */
    sort_key_fn *key; /* NULL for the value itself. */
};

struct sort_order {
    const struct sort_field *field; /* NULL to keep the list's own order. */
    char *member;                   /* Of the field's map, or NULL. */
};

/* Finds 'text', which may be NULL, among 'fields', which end with a NULL name.  Returns an exit
 * status, after a message if there is no such field.  Destroy 'order' in any case. */
int sort_order_init(struct sort_order *order, const struct command *command, const char *text,
                    const struct sort_field *fields);
void sort_order_destroy(struct sort_order *order);

/* Returns an exit status, after a message if the order is by a member that none of 'rows' has. */
int sort_order_check(const struct sort_order *order, const struct command *command,
                     const row_texts *rows);

/* Sorts from least to greatest.  Equal rows keep their order. */
void sort_order_apply(const struct sort_order *order, const cJSON *view, row_texts *rows);

/* The key of the number, boolean or string at 'path'.  Times sort rightly as strings. */
sort_key_fn sort_key_of_value;

/* Counts an amount in a key that orders by devices, such as GPUs, then by cores, then by memory. */
void sort_key_add_amount(struct sort_key *key, const char *resource, double amount);
