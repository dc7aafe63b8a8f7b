/* YAML in block style, for people to edit. */
#include "usher/base/yaml.h"

#include <ctype.h>
#include <string.h>

/* A YAML key of over 1024 characters needs the explicit "?  " form. */
#define MAX_SIMPLE_KEY 1000

/* Whether every YAML reader takes 'text' for this string even without quotes. */
static bool
is_plain(const char *text)
{
    static const char *const words[] = {"y",   "n",    "yes",   "no",  "on",
                                        "off", "true", "false", "null"};
    for (size_t i = 0; i < ARRAY_SIZE(words); i++) {
        if (!strcasecmp(text, words[i])) {
            return false;
        }
    }
    for (const char *c = text; *c; c++) {
        if (!isalnum((unsigned char) *c) && !strchr("-_./", *c)) {
            return false;
        }
    }
    return isalpha((unsigned char) *text);
}

static void
print_string(const char *text, struct buf *out)
{
    if (is_plain(text)) {
        buf_add_string(out, text);
    } else {
        json_print_string(text, out);
    }
}

static void
print_key(const char *key, int indent, struct buf *out)
{
    struct buf text = {0};
    print_string(key, &text);
    if (text.length > MAX_SIMPLE_KEY) {
        buf_printf(out, "? %s\n%*s", text.data, indent, "");
    } else {
        buf_add(out, text.data, text.length);
    }
    buf_destroy(&text);
}

/* The caller has already indented the value's first line. */
static void
print_value(const cJSON *json, int indent, struct buf *out)
{
    if (json_is_string(json)) {
        print_string(json_string(json, ""), out);
    } else if (!json_first(json)) {
        json_print(json, out);
    }
    JSON_FOR_EACH (item, json) {
        if (item != json_first(json)) {
            buf_printf(out, "\n%*s", indent, "");
        }
        int inner = indent + 2;
        if (json_is_array(json)) {
            buf_add_string(out, "- ");
        } else {
            print_key(item->string, indent, out);
            inner = json_is_array(item) ? indent : inner;
            buf_printf(out, json_first(item) ? ":\n%*s" : ": %*s", json_first(item) ? inner : 0,
                       "");
        }
        print_value(item, inner, out);
    }
}

void
yaml_print(const cJSON *json, struct buf *out)
{
    print_value(json, 0, out);
    buf_add_char(out, '\n');
}
