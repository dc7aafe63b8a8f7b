/* csv_columns.h: what the columns of a CSV trace mean. */
#pragma once

#include "cli/output/csv.h"
#include "trace.h"

enum column_role {
    ROLE_NAME,
    ROLE_SUBMIT,
    ROLE_START,
    ROLE_END,
    ROLE_RUNTIME,
    ROLE_LIMIT,
    ROLE_EXPECTED,
    ROLE_NAMESPACE,
    ROLE_QUEUE,
    ROLE_USER,
    ROLE_GROUP,
    ROLE_PRIORITY,
    ROLE_PODS,
    ROLE_REQUIRED_TOPOLOGY,
    ROLE_PREFERRED_TOPOLOGY,
    ROLE_POD_SETS,
    ROLE_AFTER,
    ROLE_SWEEP,
    ROLE_SWEEP_LIMIT,
    N_ROLES,
};

struct csv_column {
    size_t number;      /* From 1; 0 if the trace has no such column. */
    const char *header; /* As in the file. */
    const char *meaning;
    const char *unit; /* The suffix of bare numbers, or NULL. */
};

typedef VEC(struct csv_column) column_vec;

struct csv_columns {
    struct csv_column roles[N_ROLES];
    column_vec resources; /* Each one's 'meaning' is a resource's name. */
};

/* The enum column_role that is called 'meaning', or -1 for a resource. */
int columns_role(const char *meaning);

/* The values of --column, as columns with no number.  The caller destroys the vector. */
column_vec columns_choices(struct trace *trace);

/* Whether one of those has a known meaning and a header.  If not, sets 'trace->error'. */
bool columns_check_choice(struct trace *trace, const struct csv_column *choice);

/* What 'header' means, with or without regard to --column; or NULL. */
const char *columns_meaning(struct trace *trace, const char *header, bool as_chosen);

/* Whether 'row' names a column of submit times, and so is the header. */
bool columns_is_header(struct trace *trace, const csv_row *row);

/* Fills in the zeroed 'columns', or sets 'trace->error'.  Destroy its 'resources' either way. */
bool columns_parse(struct trace *trace, int line, const csv_row *header,
                   struct csv_columns *columns);
