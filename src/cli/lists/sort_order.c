#include "sort_order.h"

#include <string.h>
#include <strings.h>

#include "usher/base/spell.h"

static bool
is_path(const struct sort_field *field)
{
    return *field->name == '.';
}

static const char *
bare_name(const struct sort_field *field)
{
    return field->name + is_path(field);
}

/* Turns each of kubectl's spellings, like "{.a.b\.c}" and "$.a['b.c']", into one like ".a.b.c". */
static char *
normalize(const char *text)
{
    struct buf plain = {0};
    for (; *text; text++) {
        if (!strchr("{}$\\]'\" ", *text)) {
            buf_add(&plain, *text == '[' ? "." : text, 1);
        }
    }
    return buf_steal(&plain);
}

static bool
match(struct sort_order *order, const struct sort_field *field, const char *typed)
{
    const char *name = bare_name(field);
    size_t length = strlen(name);
    if (name[length - 1] != '.') {
        order->field = strcasecmp(name, typed) ? NULL : field;
    } else if (!strncasecmp(name, typed, length) && typed[length]) {
        order->field = field;
        order->member = xstrdup(typed + length);
    }
    return order->field;
}

static int
refuse(const struct command *command, const char *text, const struct spelling *spelling,
       const struct sort_field *fields)
{
    struct buf columns = {0};
    const char *instead = NULL;
    for (const struct sort_field *field = fields; field->name; field++) {
        instead = bare_name(field) == spelling->best ? field->name : instead;
        if (!is_path(field)) {
            buf_separate(&columns, ", ");
            buf_add_string(&columns, field->name);
        }
    }
    char *problem = instead ? xstrdup("--sort-by knows no field")
                            : xasprintf("--sort-by takes a field of -o json or one of %s, not",
                                        buf_string(&columns));
    int status = command_misused(command, problem, text, instead);
    free(problem);
    buf_destroy(&columns);
    return status;
}

int
sort_order_init(struct sort_order *order, const struct command *command, const char *text,
                const struct sort_field *fields)
{
    *order = (struct sort_order){0};
    if (!str_nonempty(text)) {
        return EXIT_SUCCESS;
    }
    char *plain = normalize(text);
    bool dotted = *plain == '.';
    struct spelling spelling = {.typed = plain + dotted};

    /* A column and a path can have one name, as NAME and .name do.  The dot then decides. */
    for (int round = 0; round < 2; round++) {
        for (const struct sort_field *field = fields; field->name && !order->field; field++) {
            if ((is_path(field) == dotted) == !round && !match(order, field, spelling.typed)) {
                spell_consider(&spelling, bare_name(field));
            }
        }
    }
    int status = order->field ? EXIT_SUCCESS : refuse(command, text, &spelling, fields);
    free(plain);
    return status;
}

void
sort_order_destroy(struct sort_order *order)
{
    free(order->member);
}

int
sort_order_check(const struct sort_order *order, const struct command *command,
                 const row_texts *rows)
{
    cJSON *members = json_new_object();
    bool found = !order->member || !rows->n;
    for (size_t i = 0; !found && i < rows->n; i++) {
        cJSON *row = json_parse_string(rows->items[i]);
        JSON_FOR_EACH (member, json_get(row, order->field->path)) {
            json_set_string(members, member->string, "");
            found |= str_equal(member->string, order->member);
        }
        json_free(row);
    }
    int status = EXIT_SUCCESS;
    if (!found) {
        struct spelling spelling = {.typed = order->member};
        JSON_FOR_EACH (member, members) {
            spell_consider(&spelling, member->string);
        }
        char *problem = xasprintf("--sort-by: no row's %s have", order->field->path);
        status = command_misused(command, problem, order->member, spelling.best);
        free(problem);
    }
    json_free(members);
    return status;
}

struct sort_key
sort_key_of_value(const cJSON *view UNUSED, const cJSON *row, const char *path)
{
    const char *text = json_string(row, path);
    return (struct sort_key){
        .absent = !json_get(row, path),
        .numbers = {json_double(row, path, json_bool(row, path, false))},
        .text = text ? xstrdup(text) : NULL,
    };
}

void
sort_key_add_amount(struct sort_key *key, const char *resource, double amount)
{
    if (views_is_device(resource)) {
        key->numbers[0] += amount;
    } else if (str_equal(resource, "cpu")) {
        key->numbers[1] += amount;
    } else if (str_equal(resource, "memory")) {
        key->numbers[2] += amount;
    }
}

static struct sort_key
key_of(const struct sort_order *order, const cJSON *view, const cJSON *row)
{
    const struct sort_field *field = order->field;
    const char *path = str_or(field->path, bare_name(field));
    if (order->member) {
        /* A row that lacks a resource has none of it, so it comes first. */
        struct sort_key key =
            sort_key_of_value(view, json_member(json_get(row, path), order->member), "");
        key.absent = false;
        return key;
    }
    return (field->key ? field->key : sort_key_of_value)(view, row, path);
}

struct keyed_row {
    struct sort_key key;
    size_t index;
    char *text;
};

static int
compare_rows(const void *a_, const void *b_)
{
    const struct keyed_row *a = a_, *b = b_;
    int order = COMPARE(a->key.absent, b->key.absent);
    for (size_t i = 0; !order && !a->key.absent && i < ARRAY_SIZE(a->key.numbers); i++) {
        order = COMPARE(a->key.numbers[i], b->key.numbers[i]);
    }
    order = order ? order : strcmp(str_or(a->key.text, ""), str_or(b->key.text, ""));
    return order ? order : COMPARE(a->index, b->index);
}

void
sort_order_apply(const struct sort_order *order, const cJSON *view, row_texts *rows)
{
    VEC(struct keyed_row) keyed = {0};
    for (size_t i = 0; order->field && i < rows->n; i++) {
        cJSON *row = json_parse_string(rows->items[i]);
        VEC_PUSH(&keyed, (struct keyed_row){key_of(order, view, row), i, rows->items[i]});
        json_free(row);
    }
    VEC_SORT(&keyed, compare_rows);
    for (size_t i = 0; i < keyed.n; i++) {
        rows->items[i] = keyed.items[i].text;
        free(keyed.items[i].key.text);
    }
    VEC_DESTROY(&keyed);
}
