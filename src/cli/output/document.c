#include "document.h"

#include <string.h>

#include "term.h"
#include "usher/base/yaml.h"

static void
add_json(const cJSON *json, int indent, struct buf *out)
{
    if (!json_first(json)) {
        json_print(json, out);
        return;
    }
    bool is_object = json_is_object(json);
    buf_add_char(out, is_object ? '{' : '[');
    JSON_FOR_EACH (item, json) {
        buf_printf(out, "\n%*s", indent + 4, "");
        if (is_object) {
            json_print_string(item->string, out);
            buf_add_string(out, ": ");
        }
        add_json(item, indent + 4, out);
        buf_add_string(out, item->next ? "," : "");
    }
    buf_printf(out, "\n%*s%c", indent, "", is_object ? '}' : ']');
}

/* Prints 'text', and empties it.  What term_line() escapes is inside quotes, where both formats
 * read the escape back. */
static void
print_lines(struct buf *text)
{
    for (char *rest = text->data; rest && *rest;) {
        term_line(stdout, "%s", strsep(&rest, "\n"));
    }
    buf_destroy(text);
}

bool
print_document(const cJSON *json, const char *format)
{
    struct buf text = {0};
    if (str_equal(format, "json")) {
        add_json(json, 0, &text);
    } else if (str_equal(format, "yaml")) {
        yaml_print(json, &text);
    } else {
        return false;
    }
    print_lines(&text);
    return true;
}

static void
print_json_list(const cJSON *list, char *const *items, size_t n)
{
    struct buf text = {0};
    add_json(list, 0, &text);
    buf_truncate(&text, text.length - strlen("]\n}"));
    print_lines(&text);
    for (size_t i = 0; i < n; i++) {
        cJSON *item = json_parse_string(items[i]);
        buf_printf(&text, "%8s", "");
        add_json(item, 8, &text);
        buf_add_string(&text, i + 1 < n ? "," : "\n    ]\n}");
        print_lines(&text);
        json_free(item);
    }
}

static void
print_yaml_list(const cJSON *list, char *const *items, size_t n)
{
    struct buf text = {0};
    yaml_print(list, &text);
    buf_truncate(&text, text.length - strlen(" []\n"));
    print_lines(&text);
    for (size_t i = 0; i < n; i++) {
        cJSON *one = json_new_array();
        json_add(one, NULL, json_parse_string(items[i]));
        print_document(one, "yaml");
        json_free(one);
    }
}

void
print_document_list(cJSON *list, char *const *items, size_t n, const char *format)
{
    json_set(list, "items", json_new_array()); /* This also makes it the last member. */
    if (!n) {
        print_document(list, format);
    } else if (str_equal(format, "json")) {
        print_json_list(list, items, n);
    } else {
        print_yaml_list(list, items, n);
    }
}
