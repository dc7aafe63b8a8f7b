#include "config_reader.h"

#include <ctype.h>
#include <stdlib.h>

#include "usher/base/yaml.h"

#define LONGEST_SHOWN 100

void
config_print_word(const char *word, struct buf *out)
{
    size_t length = utf8_prefix_length(word, LONGEST_SHOWN), n_plain = 0;
    while (n_plain < length && isgraph((unsigned char) word[n_plain])) {
        n_plain++;
    }
    if (n_plain && !word[n_plain]) {
        buf_add_string(out, word);
    } else {
        json_print_shortened(word, LONGEST_SHOWN, out);
    }
}

/* Appends the path from 'from' down to 'target' to 'path', or returns false if there is none. */
static bool
find_path(const cJSON *from, const cJSON *target, struct buf *path)
{
    size_t length = path->length, index = 0;
    JSON_FOR_EACH (item, from) {
        if (json_is_array(from)) {
            buf_printf(path, "[%zu]", index++);
        } else {
            buf_separate(path, ".");
            config_print_word(item->string, path);
        }
        if (item == target || find_path(item, target, path)) {
            return true;
        }
        buf_truncate(path, length);
    }
    return false;
}

/* Puts the place of 'value' before 'problem', which it frees. */
static char *
describe(const struct config_reader *reader, const cJSON *value, char *problem)
{
    struct buf message = {0}, path = {0};
    if (value) {
        buf_printf(&message, "%s:%d: ", reader->path, yaml_line(value));
        if (find_path(reader->root, value, &path)) {
            buf_printf(&message, "%s: ", buf_string(&path));
        }
    }
    buf_add_string(&message, problem);
    free(problem);
    buf_destroy(&path);
    return buf_steal(&message);
}

void
config_fail(struct config_reader *reader, const cJSON *value, const char *format, ...)
{
    if (!reader->error) {
        reader->error = describe(reader, value, FORMAT_VARARGS(format));
    }
}

void
config_warn(struct config_reader *reader, const cJSON *value, const char *format, ...)
{
    char *message = describe(reader, value, FORMAT_VARARGS(format));
    VEC_PUSH(&reader->warnings, rc_adopt_string(reader->config, message));
}
