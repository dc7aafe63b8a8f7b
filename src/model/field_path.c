#include "usher/model/field_path.h"

#include <stdlib.h>
#include <string.h>

#define DIGITS "0123456789"

/* One step of a path.  'text' points into the path, so it is not NUL-terminated. */
struct path_step {
    const char *text;
    size_t length;
};

/* Takes the first step off '*path'.  Returns false at the path's end, or if it is malformed. */
static bool
next_step(const char **path, struct path_step *step)
{
    bool bracketed = **path == '[';
    step->text = *path + bracketed;
    step->length = strcspn(step->text, bracketed ? "[]" : ".[]");
    const char *end = step->text + step->length;
    if (!step->length || (bracketed && *end++ != ']') || (*end && !strchr(".[", *end)) ||
        (*end == '.' && (!end[1] || end[1] == '['))) {
        return false;
    }
    *path = end + (*end == '.');
    return true;
}

static bool
is_star(const struct path_step *step)
{
    return step->length == 1 && *step->text == '*';
}

static bool
is_index(const struct path_step *step)
{
    return strspn(step->text, DIGITS) == step->length;
}

static const cJSON *
take_step(const cJSON *json, const struct path_step *step)
{
    if (json_is_array(json) && !is_index(step)) {
        return NULL;
    }
    unsigned long index = strtoul(step->text, NULL, 10);
    JSON_FOR_EACH (item, json) {
        if (json_is_array(json)
                ? index-- == 0
                : !strncmp(item->string, step->text, step->length) && !item->string[step->length]) {
            return item;
        }
    }
    return NULL;
}

bool
field_path_is_valid(const char *path, bool allow_stars)
{
    struct path_step step;
    do {
        if (!next_step(&path, &step) || (is_star(&step) && !allow_stars) ||
            memchr(step.text, ' ', step.length)) {
            return false;
        }
    } while (*path);
    return true;
}

const cJSON *
field_path_get(const cJSON *json, const char *path)
{
    for (struct path_step step; path && json && next_step(&path, &step);) {
        json = take_step(json, &step);
    }
    return path && !*path && !json_is_null(json) ? json : NULL;
}

bool
field_path_any(const cJSON *json, const char *path, field_path_test *test, const void *aux)
{
    struct path_step step;
    if (!json || json_is_null(json)) {
        return false;
    }
    if (!next_step(&path, &step)) {
        return !*path && test(json, aux);
    }
    if (!is_star(&step)) {
        return field_path_any(take_step(json, &step), path, test, aux);
    }
    JSON_FOR_EACH (item, json) {
        if (field_path_any(item, path, test, aux)) {
            return true;
        }
    }
    return false;
}

void
field_path_to_pointer(const char *path, struct buf *pointer)
{
    for (struct path_step step; next_step(&path, &step);) {
        json_pointer_add(pointer, step.text, step.length);
    }
}

void
field_path_from_pointer(const char *pointer, struct buf *path)
{
    while (*pointer++ == '/') {
        struct path_step step = {pointer, strcspn(pointer, "/")};
        bool bracketed = is_index(&step) || memchr(step.text, '.', step.length);
        buf_add_string(path, bracketed ? "[" : path->length ? "." : "");
        for (; pointer < step.text + step.length; pointer++) {
            bool escaped = *pointer == '~' && (pointer[1] == '0' || pointer[1] == '1');
            buf_add(path, !escaped ? pointer : *++pointer == '0' ? "~" : "/", 1);
        }
        buf_add_string(path, bracketed ? "]" : "");
    }
}
