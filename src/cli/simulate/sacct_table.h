/* sacct_table.h: the header of sacct's output, and the cells of its rows.
 *
 * sacct neither quotes nor escapes.  So a job's name or constraints may hold the delimiter, and
 * such a row is split in the one way that gives every other cell the form of its field. */
#pragma once

#include "cli/output/csv.h"

enum sacct_field {
    FIELD_OTHER,
    FIELD_JOB_ID,
    FIELD_JOB_ID_RAW,
    FIELD_JOB_NAME,
    FIELD_CLUSTER,
    FIELD_USER,
    FIELD_UID,
    FIELD_ACCOUNT,
    FIELD_GROUP,
    FIELD_PARTITION,
    FIELD_QOS,
    FIELD_PRIORITY,
    FIELD_STATE,
    FIELD_SUBMIT,
    FIELD_ELIGIBLE,
    FIELD_START,
    FIELD_END,
    FIELD_ELAPSED,
    FIELD_ELAPSED_RAW,
    FIELD_LIMIT,
    FIELD_LIMIT_RAW,

    /* The fields that give a job's size.  What it was given comes before what it asked for. */
    FIELD_ALLOC_TRES,
    FIELD_ALLOC_NODES,
    FIELD_N_NODES,
    FIELD_ALLOC_CPUS,
    FIELD_N_CPUS,
    FIELD_ALLOC_GRES,
    FIELD_REQ_TRES,
    FIELD_REQ_NODES,
    FIELD_REQ_CPUS,
    FIELD_REQ_GRES,
    FIELD_REQ_MEM,
    N_FIELDS,
};

struct sacct_column {
    enum sacct_field field;
    int form; /* What its cells look like. */
};

/* A zeroed table has no header yet. */
struct sacct_table {
    char delimiter[16]; /* " " for a table that was printed without --parsable2. */
    bool ends_in_delimiter;
    VEC(struct sacct_column) columns;
    size_t numbers[N_FIELDS]; /* The column of each field, from 1, or 0. */

    struct buf text; /* Holds the cells. */
    csv_row cells;   /* Of the header or row that was read last. */
};

void sacct_table_destroy(struct sacct_table *table);

/* The field that sacct calls 'name', in any case, or FIELD_OTHER. */
enum sacct_field sacct_field_find(const char *name);
const char *sacct_field_name(enum sacct_field field);

/* If 'line' names at least two fields, makes it the table's header and returns true. */
bool sacct_table_read_header(struct sacct_table *table, const char *line);

enum sacct_split {
    SPLIT_DONE,
    SPLIT_SHORT,   /* There are too few cells. */
    SPLIT_UNCLEAR, /* There are too many, and no single way to join them. */
};

enum sacct_split sacct_table_read_row(struct sacct_table *table, const char *line);

/* The row's cell, or "" if the table has no such field. */
const char *sacct_table_cell(const struct sacct_table *table, enum sacct_field field);

/* Whether each of the row's cells looks like a value of its field. */
bool sacct_table_is_sound(const struct sacct_table *table);
