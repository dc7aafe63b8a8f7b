#include "sweep_rows.h"

#include <inttypes.h>

#include "usher/base/rc.h"
#include "usher/base/table.h"

#define SEVERAL "(several)"

struct sweep {
    size_t index; /* Of its row in the folded list. */
    int64_t n_jobs, least_limit, greatest_limit;
    cJSON *row, *states;
    char *reason; /* Why the first of its waiting jobs waits, or NULL. */
};

/* Returns NULL unless the row is of a sweep.  Most are not, and are spared the parsing. */
static cJSON *
parse_member(const char *text)
{
    cJSON *row = strstr(text, "\"sweep\"") ? json_parse_string(text) : NULL;
    if (!json_string(row, "sweep")) {
        json_free(row);
        return NULL;
    }
    return row;
}

bool
sweep_rows_present(const row_texts *rows)
{
    bool found = false;
    for (size_t i = 0; i < rows->n && !found; i++) {
        cJSON *row = parse_member(rows->items[i]);
        found = row != NULL;
        json_free(row);
    }
    return found;
}

static void
add_number(cJSON *sums, const cJSON *number)
{
    if (number) {
        double sum = json_double(json_member(sums, number->string), "", 0);
        json_set(sums, number->string,
                 json_add_double(NULL, NULL, sum + json_double(number, "", 0)));
    }
}

static void
merge_row(cJSON *folded, const cJSON *row)
{
    add_number(folded, json_get(row, "pods"));
    JSON_FOR_EACH (request, json_get(row, "requests")) {
        add_number(json_ensure(folded, "requests"), request);
    }
    const char *const *key = STRINGS("user", "localQueue", "clusterQueue", "priority");
    for (; *key; key++) {
        if (!json_equal(json_get(folded, *key), json_get(row, *key))) {
            json_set_string(folded, *key, SEVERAL);
        }
    }
}

static void
add_member(struct sweep *sweep, const cJSON *row)
{
    int64_t limit = json_int(row, "sweepLimit", 0);
    if (sweep->n_jobs++) {
        merge_row(sweep->row, row);
    } else {
        sweep->row = json_copy(row);
        sweep->states = json_new_object();
    }
    if (limit) {
        sweep->least_limit = sweep->least_limit ? MIN(sweep->least_limit, limit) : limit;
        sweep->greatest_limit = MAX(sweep->greatest_limit, limit);
    }
    json_increment(sweep->states, views_text(row, "state"));
    if (!sweep->reason && str_equal(json_string(row, "state"), "Pending")) {
        sweep->reason = str_copy_nonempty(json_string(row, "message"));
    }
}

/* Like "20 Running, 180 Pending; limit 20. Next: ...". */
static char *
describe(const struct sweep *sweep)
{
    struct buf text = {0};
    JSON_FOR_EACH (count, sweep->states) {
        buf_separate(&text, ", ");
        buf_printf(&text, "%" PRId64 " %s", json_int(count, "", 0), count->string);
    }
    if (sweep->least_limit) {
        buf_printf(&text, "; limit %" PRId64, sweep->least_limit);
    }
    if (sweep->greatest_limit != sweep->least_limit) {
        buf_printf(&text, " to %" PRId64, sweep->greatest_limit);
    }
    if (sweep->reason) {
        buf_printf(&text, ". Next: %s", sweep->reason);
    }
    return buf_steal(&text);
}

static char *
print_row(const struct sweep *sweep)
{
    cJSON *job = json_set(sweep->row, "job", json_new_object());
    json_add_string(job, "kind", "Sweep");
    json_add_string(job, "name", json_string(sweep->row, "sweep"));
    json_set_string(sweep->row, "name", SEVERAL);
    json_set(sweep->row, "message", json_adopt_string(NULL, NULL, describe(sweep)));
    /* These would be taken for the end of the whole sweep. */
    json_remove(sweep->row, "deadline");
    json_remove(sweep->row, "expectedEnd");
    json_remove(sweep->row, "timeLimitSeconds");
    return json_to_string(sweep->row);
}

void
sweep_rows_fold(row_texts *rows)
{
    void *owner = rc_new(0);
    struct table sweeps = {0};
    size_t n_kept = 0;
    VEC_FOR_EACH (text, rows) {
        cJSON *row = parse_member(*text);
        atom_t namespace = atom_find(json_string(row, "namespace"));
        struct sweep *sweep = table_find(&sweeps, namespace, atom_find(json_string(row, "sweep")));
        if (sweep) {
            free(*text);
        } else {
            rows->items[n_kept++] = *text;
        }
        if (row && !sweep) {
            sweep = rc_copy(owner, &(struct sweep){.index = n_kept - 1}, 1, sizeof *sweep);
            table_put(&sweeps, rc_atom(owner, json_string(row, "namespace")),
                      rc_atom(owner, json_string(row, "sweep")), sweep);
        }
        if (row) {
            add_member(sweep, row);
        }
        json_free(row);
    }
    rows->n = n_kept;
    TABLE_FOR_EACH (struct sweep, sweep, &sweeps) {
        if (sweep->n_jobs > 1) {
            free(rows->items[sweep->index]);
            rows->items[sweep->index] = print_row(sweep);
        }
        json_free(sweep->row);
        json_free(sweep->states);
        free(sweep->reason);
    }
    table_destroy(&sweeps);
    rc_unref(owner);
}
