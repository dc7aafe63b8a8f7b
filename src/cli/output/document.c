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

/* Prints what comes before the first item. */
static void
print_head(cJSON *head, bool is_json)
{
    struct buf text = {0};
    if (is_json) {
        add_json(head, 0, &text);
    } else {
        yaml_print(head, &text);
    }
    buf_truncate(&text, text.length - strlen(is_json ? "]\n}" : " []\n"));
    print_lines(&text);
}

void
document_list_begin(struct document_list *list, cJSON *head, const char *format)
{
    json_set(head, "items", json_new_array()); /* This also makes it the last member. */
    *list = (struct document_list){.head = head, .format = format};
}

void
document_list_add(struct document_list *list, const cJSON *item)
{
    bool is_json = str_equal(list->format, "json");
    if (!list->n++) {
        print_head(list->head, is_json);
    }
    if (is_json) {
        buf_separate(&list->last, ",");
        print_lines(&list->last);
        buf_printf(&list->last, "%8s", "");
        add_json(item, 8, &list->last);
    } else {
        cJSON *one = json_new_array();
        json_add(one, NULL, json_copy(item));
        print_document(one, "yaml");
        json_free(one);
    }
}

void
document_list_end(struct document_list *list)
{
    if (!list->n) {
        print_document(list->head, list->format);
    } else if (list->last.length) {
        buf_add_string(&list->last, "\n    ]\n}");
        print_lines(&list->last);
    }
}

void
document_list_destroy(struct document_list *list)
{
    buf_destroy(&list->last);
}

void
print_document_list(cJSON *head, char *const *items, size_t n, const char *format)
{
    struct document_list list;
    document_list_begin(&list, head, format);
    for (size_t i = 0; i < n; i++) {
        cJSON *item = json_parse_string(items[i]);
        document_list_add(&list, item);
        json_free(item);
    }
    document_list_end(&list);
    document_list_destroy(&list);
}
