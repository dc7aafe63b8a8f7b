#include "usage_rows.h"

#include <strings.h>

#include "hours.h"
#include "period.h"
#include "usher/base/rc.h"
#include "usher/base/table.h"

static const struct usage_column keys[MAX_USAGE_KEYS] = {
    {"USER", "user"},
    {"NAMESPACE", "namespace"},
    {"LOCALQUEUE", "localQueue"},
    {"CLUSTERQUEUE", "clusterQueue"},
    {"FLAVOR", "flavor"},
};

void
usage_grouping_init(struct usage_grouping *grouping, const char *by, const char *per)
{
    *grouping = (struct usage_grouping){.per = per};
    bool taken[MAX_USAGE_KEYS] = {0};
    char *words = xstrdup(by);
    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, ",");
        for (size_t i = 0; i < MAX_USAGE_KEYS; i++) {
            if (!taken[i] &&
                !strcasecmp(keys[i].name, str_equal(word, "queue") ? "localqueue" : word)) {
                grouping->keys[grouping->n_keys++] = &keys[i];
                taken[i] = true;
            }
        }
    }
    free(words);
}

/* A key that the rows lack stands for their name. */
static struct sort_key
key_or_name(const cJSON *view, const cJSON *row, const char *path)
{
    return sort_key_of_value(view, row, json_get(row, path) ? path : "name");
}

const struct sort_field usage_sort_fields[] = {
    {"USER", "user", key_or_name},
    {"NAMESPACE", "namespace", key_or_name},
    {"LOCALQUEUE", "localQueue", key_or_name},
    {"CLUSTERQUEUE", "clusterQueue", key_or_name},
    {"FLAVOR", "flavor", key_or_name},
    {"DAY", "period", NULL},
    {"WEEK", "period", NULL},
    {"MONTH", "period", NULL},
    {"GPU-HOURS", "gpuHours", NULL},
    {"CORE-HOURS", "coreHours", NULL},
    {"GIB-HOURS", "gibHours", NULL},
    {.name = ".name"},
    {.name = ".user"},
    {.name = ".namespace"},
    {.name = ".localQueue"},
    {.name = ".clusterQueue"},
    {.name = ".flavor"},
    {.name = ".period"},
    {.name = ".gpuHours"},
    {.name = ".coreHours"},
    {.name = ".gibHours"},
    {".metadata.name", "name", NULL},
    {0},
};

struct usage_row {
    atom_t period, name, values[MAX_USAGE_KEYS];
    struct hours hours;
};

struct summation {
    const struct usage_grouping *grouping;
    void *owner;       /* Of the rows and their atoms. */
    struct table rows; /* By period and name. */
};

/* Usage that the user may not see names only its ClusterQueue and flavor. */
static atom_t
value_of(void *owner, const char *key, const cJSON *item, bool is_others)
{
    const char *value = json_string(item, key);
    if (!value && is_others) {
        return rc_printf(owner, "(others in %s)", views_text(item, "clusterQueue"));
    }
    value = str_or(value, "<none>");
    return str_equal(key, "localQueue")
               ? rc_printf(owner, "%s/%s", views_text(item, "namespace"), value)
               : rc_atom(owner, value);
}

static void
add_item(struct summation *sum, const cJSON *item, bool is_others)
{
    struct usage_row new = {.period = rc_atom(sum->owner, views_text(item, "period"))};
    struct buf name = {0};
    for (size_t i = 0; i < sum->grouping->n_keys; i++) {
        new.values[i] = value_of(sum->owner, sum->grouping->keys[i]->name, item, is_others);
        buf_printf(&name, "%s%s", i ? ", " : "", new.values[i]);
    }
    new.name = rc_adopt_string(sum->owner, buf_steal(&name));
    struct usage_row *row = table_find(&sum->rows, new.period, new.name);
    if (!row) {
        row = rc_copy(sum->owner, &new, 1, sizeof *row);
        table_put(&sum->rows, row->period, row->name, row);
    }
    hours_add(&row->hours, views_text(item, "resource"), json_double(item, "hours", 0));
}

static int
compare_rows(const void *a_, const void *b_)
{
    const struct usage_row *a = a_, *b = b_;
    int order = strcmp(a->period, b->period);
    for (size_t i = 0; !order && i < N_MEASURES; i++) {
        order = COMPARE(b->hours.of[i], a->hours.of[i]);
    }
    return order ? order : strcmp(a->name, b->name);
}

/* The first and the last period may be covered only in part. */
static void
add_days(cJSON *json, const cJSON *view, const char *per, const char *period)
{
    const char *from = views_text(view, "from"), *to = views_text(view, "to");
    struct usec_text last = period_last_day(per, period);
    json_add_string(json, "period", per ? period : NULL);
    json_add_string(json, "from", per && strcmp(period, from) > 0 ? period : from);
    json_add_string(json, "to", per && strcmp(last.text, to) < 0 ? last.text : to);
}

static char *
encode_row(const struct usage_grouping *grouping, const cJSON *view, const struct usage_row *row)
{
    cJSON *json = json_new_object();
    json_add_string(json, "name", row->name);
    for (size_t i = 0; i < grouping->n_keys; i++) {
        json_add_string(json, grouping->keys[i]->name, row->values[i]);
    }
    add_days(json, view, grouping->per, row->period);
    for (size_t i = 0; i < N_MEASURES; i++) {
        json_add_double(json, measure_names[i].key, row->hours.of[i]);
    }
    char *text = json_to_string(json);
    json_free(json);
    return text;
}

void
usage_rows_sum(const struct usage_grouping *grouping, const cJSON *view, const row_texts *items,
               row_texts *rows)
{
    struct summation sum = {.grouping = grouping, .owner = rc_new(0)};
    VEC_FOR_EACH (text, items) {
        cJSON *item = json_parse_string(*text);
        add_item(&sum, item, false);
        json_free(item);
    }
    JSON_FOR_EACH (item, json_get(view, "others")) {
        add_item(&sum, item, true);
    }
    VEC(struct usage_row) sorted = {0};
    TABLE_FOR_EACH (struct usage_row, row, &sum.rows) {
        VEC_PUSH(&sorted, *row);
    }
    VEC_SORT(&sorted, compare_rows);
    VEC_FOR_EACH (row, &sorted) {
        VEC_PUSH(rows, encode_row(grouping, view, row));
    }
    VEC_DESTROY(&sorted);
    table_destroy(&sum.rows);
    rc_unref(sum.owner);
}
