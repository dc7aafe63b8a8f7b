#include "json_scan.h"

#include <string.h>

static char *
skip_space(char *text, const char *end)
{
    while (text < end && (*text == ' ' || *text == '\n' || *text == '\r' || *text == '\t')) {
        text++;
    }
    return text;
}

/* 'text' is at the opening quote. */
static char *
skip_string(char *text, const char *end)
{
    for (text++; text < end && *text != '"'; text++) {
        text += *text == '\\' && text + 1 < end;
    }
    return text + (text < end);
}

static char *
skip_value(char *text, const char *end)
{
    for (size_t depth = 0; text < end;) {
        char c = *text;
        if (!depth && (c == ',' || c == '}' || c == ']')) {
            break;
        }
        text = c == '"' ? skip_string(text, end) : text + 1;
        if (c == '{' || c == '[') {
            depth++;
        } else if (c == '}' || c == ']' ? !--depth : c == '"' && !depth) {
            break;
        }
    }
    return text;
}

/* Expects 'lead', then a key and its colon, and leaves 'rest' at the value. */
static bool
enter_member(struct slice *rest, char lead, struct slice *key)
{
    char *text = skip_space(rest->start, rest->end);
    if (text == rest->end || *text != lead) {
        return false;
    }
    text = skip_space(text + 1, rest->end);
    if (text == rest->end || *text != '"') {
        return false;
    }
    *key = (struct slice){text, skip_string(text, rest->end)};
    text = skip_space(key->end, rest->end);
    if (text == rest->end || *text != ':') {
        return false;
    }
    rest->start = skip_space(text + 1, rest->end);
    return true;
}

bool
scan_is(struct slice value, const char *plain)
{
    size_t length = strlen(plain);
    return value.start && (size_t) (value.end - value.start) >= length + 2 &&
           value.start[0] == '"' && value.start[length + 1] == '"' &&
           !memcmp(value.start + 1, plain, length);
}

struct slice
scan_find(struct slice object, const char *key)
{
    struct slice found;
    for (char lead = '{'; object.start && enter_member(&object, lead, &found); lead = ',') {
        if (scan_is(found, key)) {
            return object;
        }
        object.start = skip_value(object.start, object.end);
    }
    return (struct slice){0};
}

cJSON *
scan_parse(struct slice value)
{
    const char *end = value.start ? skip_value(value.start, value.end) : NULL;
    return end ? json_parse(value.start, (size_t) (end - value.start), NULL) : NULL;
}

static uint64_t
read_version(struct slice value)
{
    if (value.end - value.start < 3 || value.end - value.start > 21 || *value.start != '"') {
        return 0;
    }
    uint64_t version = 0;
    for (const char *digit = value.start + 1; digit < value.end - 1; digit++) {
        if (*digit < '0' || *digit > '9') {
            return 0;
        }
        version = 10 * version + (uint64_t) (*digit - '0');
    }
    return version;
}

static void
nullify(struct slice value)
{
    static const char null[] = {'n', 'u', 'l', 'l'};
    size_t size = (size_t) (value.end - value.start);
    if (size >= sizeof null) {
        memset(value.start, ' ', size);
        memcpy(value.start, null, sizeof null);
    }
}

struct scanned_meta
scan_metadata(struct slice object)
{
    struct scanned_meta meta = {.whole = scan_find(object, "metadata")};
    struct slice rest = meta.whole, key;
    for (char lead = '{'; rest.start && enter_member(&rest, lead, &key); lead = ',') {
        struct slice value = {rest.start, skip_value(rest.start, rest.end)};
        if (scan_is(key, "name")) {
            meta.name = value;
        } else if (scan_is(key, "namespace")) {
            meta.namespace = value;
        } else if (scan_is(key, "resourceVersion")) {
            meta.version = read_version(value);
        } else if (scan_is(key, "managedFields")) {
            nullify(value);
        }
        rest.start = value.end;
    }
    return meta;
}

static void
keep(struct list_splitter *splitter, struct buf *buf, const char *start, const char *end)
{
    size_t size = (size_t) (end - start);
    if (buf->length + size > SCAN_MAX_SIZE) {
        splitter->overflowed = true;
    } else {
        buf_add(buf, start, size);
    }
}

/* Steps to just past the next bracket outside a string, and returns it, or 0 at 'end'. */
static char
next_mark(struct list_splitter *splitter, const char **bytes, const char *end)
{
    const char *text = *bytes;
    bool in_string = splitter->in_string, escaped = splitter->escaped;
    char mark = 0;
    while (text < end && !mark) {
        char c = *text++;
        if (in_string) {
            in_string = escaped || c != '"';
            escaped = !escaped && c == '\\';
        } else if (c == '"') {
            in_string = true;
        } else if (c == '{' || c == '[') {
            splitter->depth++;
            mark = c;
        } else if (c == '}' || c == ']') {
            splitter->depth -= splitter->depth > 0;
            mark = c;
        }
    }
    splitter->in_string = in_string;
    splitter->escaped = escaped;
    *bytes = text;
    return mark;
}

/* The items are the objects in the list's one array.  The envelope gets that array empty. */
/* Whether 'envelope', which ends inside an array, ends inside "items". */
static bool
ends_in_items(const struct buf *envelope)
{
    static const char key[] = "\"items\"";
    size_t end = envelope->length;
    while (end && strchr("[: \t\r\n", envelope->data[end - 1])) {
        end--;
    }
    return end >= strlen(key) && str_has_prefix(envelope->data + end - strlen(key), key);
}

bool
list_splitter_next(struct list_splitter *splitter, const char **bytes, const char *end)
{
    const char *unkept = *bytes;
    for (char mark; (mark = next_mark(splitter, bytes, end));) {
        if (splitter->in_item) {
            if (splitter->depth == 2) {
                keep(splitter, &splitter->item, unkept, *bytes);
                splitter->in_item = false;
                return true;
            }
        } else if (splitter->in_array && mark == '{' && splitter->depth == 3) {
            buf_truncate(&splitter->item, 0);
            splitter->in_item = true;
            splitter->overflowed = false;
            unkept = *bytes - 1;
        } else if (splitter->in_array && splitter->depth == 1) {
            splitter->in_array = false;
            unkept = *bytes - 1;
        } else if (!splitter->in_array && mark == '[' && splitter->depth == 2) {
            keep(splitter, &splitter->envelope, unkept, *bytes);
            unkept = *bytes;
            splitter->in_array = ends_in_items(&splitter->envelope);
        }
    }
    if (splitter->in_item || !splitter->in_array) {
        keep(splitter, splitter->in_item ? &splitter->item : &splitter->envelope, unkept, end);
    }
    return false;
}

void
list_splitter_reset(struct list_splitter *splitter)
{
    buf_destroy(&splitter->envelope);
    buf_destroy(&splitter->item);
    *splitter = (struct list_splitter){0};
}
