/* A column has a cell for each device, and each cell ends with END.  A cell is a tag and then the
 * value's text, or is empty if the device's cell would equal the one before. */
#include "property_columns.h"

#include <inttypes.h>
#include <stdio.h>

#include "usher/base/json.h"

#define END '\xff' /* No UTF-8 text has this byte. */

enum cell_tag {
    TAG_ABSENT = '-',
    TAG_UNKNOWN = '?',
    TAG_TYPE = '0', /* Plus an enum device_value_type. */
};

struct column_draft {
    const char *name;
    bool is_capacity;
    struct buf values;
    size_t n_cells;
    size_t last_start, last_length; /* Of the last cell that is not empty. */
};

typedef VEC(struct column_draft) draft_vec;

static void
add_cell(struct column_draft *draft, int tag, const char *text)
{
    struct buf *values = &draft->values;
    size_t length = 1 + strlen(text);
    if (length != draft->last_length || values->data[draft->last_start] != tag ||
        memcmp(values->data + draft->last_start + 1, text, length - 1) != 0) {
        draft->last_start = values->length;
        draft->last_length = length;
        buf_add_char(values, (char) tag);
        buf_add_string(values, text);
    }
    buf_add_char(values, END);
    draft->n_cells++;
}

static void
pad(struct column_draft *draft, size_t n_cells)
{
    while (draft->n_cells < n_cells) {
        add_cell(draft, TAG_ABSENT, "");
    }
}

/* Devices mostly list the same names in the same order, so the search starts at '*next'. */
static struct column_draft *
find_draft(draft_vec *drafts, const char *name, bool is_capacity, size_t *next)
{
    for (size_t tried = 0; tried < drafts->n; tried++) {
        struct column_draft *draft = &drafts->items[(*next)++ % drafts->n];
        if (draft->is_capacity == is_capacity && !strcmp(draft->name, name)) {
            return draft;
        }
    }
    VEC_PUSH(drafts, (struct column_draft){.name = name, .is_capacity = is_capacity});
    return &drafts->items[drafts->n - 1];
}

/* Adds a cell, and returns NULL or what is wrong.  A value that cannot be read is unknown and not
 * absent, because kube-scheduler may still allocate its device. */
static const char *
add_capacity(struct column_draft *draft, const cJSON *json)
{
    quantity_t value;
    if (!quantity_decode(json_member(json, "value"), &value)) {
        add_cell(draft, TAG_UNKNOWN, "");
        return "value: must be a quantity";
    }
    const char *text = json_string(json, "value");
    struct amount_text formatted = text ? (struct amount_text){""} : quantity_format(value);
    add_cell(draft, TAG_TYPE + DEVICE_QUANTITY, str_or(text, formatted.text));
    return NULL;
}

/* Likewise.  A later Kubernetes may have further types, so those are no error. */
static const char *
add_attribute(struct column_draft *draft, const cJSON *json)
{
    const char *string = json_string(json, "string");
    const char *text = string ? string : json_string(json, "version");
    if (text && !strchr(text, END)) {
        add_cell(draft, TAG_TYPE + (string ? DEVICE_STRING : DEVICE_VERSION), text);
    } else if (json_is_number(json_member(json, "int"))) {
        char digits[24];
        snprintf(digits, sizeof digits, "%" PRId64, json_int(json, "int", 0));
        add_cell(draft, TAG_TYPE + DEVICE_INT, digits);
    } else if (json_is_bool(json_member(json, "bool"))) {
        add_cell(draft, TAG_TYPE + DEVICE_BOOL, json_bool(json, "bool", false) ? "1" : "0");
    } else {
        add_cell(draft, TAG_UNKNOWN, "");
        return json_get(json, "string") || json_get(json, "version") ? "must be UTF-8 text"
               : json_get(json, "int")                               ? "int: must be an integer"
               : json_get(json, "bool")                              ? "bool: must be true or false"
                                                                     : NULL;
    }
    return NULL;
}

static void
add_device(draft_vec *drafts, const cJSON *device, size_t index, struct buf *error)
{
    size_t next = 0;
    for (int is_capacity = 0; is_capacity < 2; is_capacity++) {
        const char *key = is_capacity ? "capacity" : "attributes";
        const cJSON *map = json_member(device, key);
        JSON_FOR_EACH (json, json_is_object(map) ? map : NULL) {
            struct column_draft *draft = find_draft(drafts, json->string, is_capacity, &next);
            if (draft->n_cells > index) {
                continue; /* The key is repeated. */
            }
            pad(draft, index);
            const char *cause = (is_capacity ? add_capacity : add_attribute)(draft, json);
            if (cause && !error->length) {
                buf_printf(error, "[%zu].%s[%s]: %s", index, key, json->string, cause);
            }
        }
    }
}

column_vec
columns_decode(const cJSON *devices, size_t n_devices, struct buf *error)
{
    draft_vec drafts = {0};
    const cJSON *device = json_first(devices);
    for (size_t i = 0; i < n_devices; i++, device = device->next) {
        add_device(&drafts, device, i, error);
    }
    column_vec columns = {0};
    VEC_FOR_EACH (draft, &drafts) {
        pad(draft, n_devices);
        VEC_PUSH(&columns, (struct column){atom_new(draft->name), atom_new(draft->values.data)});
        buf_destroy(&draft->values);
    }
    VEC_DESTROY(&drafts);
    return columns;
}

struct column_cursor {
    atom_t name;
    char *values;     /* A copy, in which each END that has been passed is a NUL. */
    const char *cell; /* The current device's. */
    char *next;
};

void
column_reader_add(struct column_reader *reader, const struct column *column)
{
    char *values = xstrdup(column->values);
    VEC_PUSH(&reader->cursors, (struct column_cursor){column->name, values, .next = values});
}

void
column_reader_destroy(struct column_reader *reader)
{
    VEC_FOR_EACH (cursor, &reader->cursors) {
        free(cursor->values);
    }
    VEC_DESTROY(&reader->cursors);
    VEC_DESTROY(&reader->properties);
}

static void
read_cell(struct column_reader *reader, const struct column_cursor *cursor)
{
    reader->has_unknown |= *cursor->cell == TAG_UNKNOWN;
    if (*cursor->cell == TAG_UNKNOWN || *cursor->cell == TAG_ABSENT) {
        return;
    }
    struct device_property property = {.name = cursor->name, .type = *cursor->cell - TAG_TYPE};
    const char *text = cursor->cell + 1;
    if (property.type == DEVICE_STRING || property.type == DEVICE_VERSION) {
        property.text = text;
    } else if (property.type != DEVICE_QUANTITY) {
        property.number = strtoll(text, NULL, 10);
    } else if (!quantity_parse(text, &property.number)) {
        reader->has_unknown = true;
    }
    VEC_PUSH(&reader->properties, property);
}

bool
column_reader_next(struct column_reader *reader)
{
    bool differs = false;
    VEC_FOR_EACH (cursor, &reader->cursors) {
        if (*cursor->next != END) {
            differs = true;
            cursor->cell = cursor->next;
            cursor->next = strchr(cursor->next, END);
        }
        *cursor->next++ = '\0';
    }
    if (differs) {
        reader->properties.n = 0;
        reader->has_unknown = false;
        VEC_FOR_EACH (cursor, &reader->cursors) {
            read_cell(reader, cursor);
        }
    }
    return differs;
}
