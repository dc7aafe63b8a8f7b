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
    /* What term_line() escapes is inside quotes, where both formats read the escape back. */
    for (char *rest = text.data; rest && *rest;) {
        term_line(stdout, "%s", strsep(&rest, "\n"));
    }
    buf_destroy(&text);
    return true;
}
