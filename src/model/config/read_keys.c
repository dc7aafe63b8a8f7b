/* Checks a configuration file against config_keys, and stores its values. */
#include <assert.h>
#include <stdlib.h>
#include <string.h>

#include "config_reader.h"
#include "usher/base/spell.h"

static bool
is_in_version(const struct config_reader *reader, const struct config_key *key)
{
    return !(key->flags & (KEY_V1BETA1 | KEY_V1BETA2)) || (key->flags & reader->version);
}

static const char *
last_name(const struct config_key *key)
{
    const char *dot = strrchr(key->path, '.');
    return dot ? dot + 1 : key->path;
}

/* Whether 'key' is directly in the map at the path 'section', which is "" for the top. */
static bool
is_in_section(const struct config_key *key, const char *section)
{
    size_t length = *section ? strlen(section) + 1 : 0;
    return str_has_prefix(key->path, section) && last_name(key) == key->path + length;
}

/* Of two entries for one key, returns the entry for the file's version. */
static const struct config_key *
find_key(const struct config_reader *reader, const char *section, const char *name)
{
    const struct config_key *found = NULL;
    for (const struct config_key *key = config_keys; key->path; key++) {
        if (is_in_section(key, section) && str_equal(last_name(key), name) &&
            (!found || is_in_version(reader, key))) {
            found = key;
        }
    }
    return found;
}

static void
fail_unknown_key(struct config_reader *reader, const char *section, const cJSON *member)
{
    struct spelling spelling = {.typed = member->string};
    const char *misplaced = NULL;
    for (const struct config_key *key = config_keys; key->path; key++) {
        if (is_in_version(reader, key) && is_in_section(key, section)) {
            spell_consider(&spelling, last_name(key));
        } else if (!misplaced && is_in_version(reader, key) && *key->path != '<' &&
                   (str_equal(last_name(key), member->string) ||
                    str_equal(key->path, member->string))) {
            misplaced = key->path;
        }
    }
    struct buf hint = {0};
    if (misplaced && !spelling.best) {
        buf_printf(&hint, "; did you mean %s? Check the nesting", misplaced);
    }
    spell_suggest(&spelling, &hint);
    config_fail(reader, member, "unknown key%s", buf_string(&hint));
    buf_destroy(&hint);
}

static void
fail_type(struct config_reader *reader, const cJSON *json, const char *expected)
{
    struct buf found = {0};
    if (json_is_string(json)) {
        buf_add_string(&found, "the string ");
        config_print_word(json_string(json, ""), &found);
        cJSON *unquoted = json_parse_string(json_string(json, ""));
        if (json_is_number(unquoted) || json_is_bool(unquoted)) {
            buf_add_string(&found, ", in quotes");
        }
        json_free(unquoted);
    } else if (json_is_number(json) || json_is_bool(json)) {
        buf_add_string(&found, json_is_bool(json) ? "the boolean " : "the number ");
        json_print(json, &found);
    } else {
        buf_add_string(&found, json_is_null(json)    ? "empty"
                               : json_is_array(json) ? "a list"
                                                     : "a map");
    }
    config_fail(reader, json, "must be %s, but is %s", expected, buf_string(&found));
    buf_destroy(&found);
}

static void walk_section(struct config_reader *reader, const char *section, const cJSON *map);

static void
read_one(struct config_reader *reader, const struct config_key *key, const cJSON *json,
         union config_value *value)
{
    const struct config_type *type = key->type;
    if (type->read ? !type->read(type, json, reader->config, value) : !json_is_object(json)) {
        fail_type(reader, json, type->expected);
    } else if (!type->read) {
        walk_section(reader, str_or(type->key_prefix, key->path), json);
    }
}

static void
read_many(struct config_reader *reader, const struct config_key *key, const cJSON *json,
          union config_value *value)
{
    bool is_list = key->flags & KEY_LIST;
    if (is_list ? !json_is_array(json) : !json_is_object(json)) {
        fail_type(reader, json, is_list ? "a list" : "a map");
        return;
    }
    atom_t *texts = key->size ? rc_array(reader->config, json_count(json), sizeof *texts) : NULL;
    value->texts = (atom_span){texts, 0};
    for (const cJSON *item = json_first(json); item && !reader->error; item = item->next) {
        union config_value one = {0};
        read_one(reader, key, item, &one);
        if (texts) {
            texts[value->texts.n++] = one.text;
        }
    }
}

static void
read_and_store(struct config_reader *reader, const struct config_key *key, const cJSON *json)
{
    union config_value value = {.texts = {0}};
    (key->flags & (KEY_LIST | KEY_MAP) ? read_many : read_one)(reader, key, json, &value);
    assert(key->size <= sizeof value);
    memcpy((char *) reader->config + key->offset, &value, key->size);
}

static bool
is_unset(const struct config_key *key, const cJSON *json)
{
    const char *text = json_string(json, "");
    usec_t duration;
    bool is_zero =
        json_double(json, "", 1) == 0 || (usec_parse_duration(text, &duration) && duration == 0);
    return !json || json_is_null(json) || str_equal(text, "") ||
           ((key->flags & KEY_ZERO_UNSET) && is_zero);
}

static bool
is_empty_or_default(const struct config_key *key, const cJSON *json)
{
    if (json_is_object(json) || json_is_array(json)) {
        return !json_first(json);
    }
    char *printed = json_to_string(json);
    bool is_default = str_equal(str_or(json_string(json, ""), printed), key->fallback);
    free(printed);
    return is_default;
}

static void
walk_member(struct config_reader *reader, const char *section, const cJSON *member)
{
    const struct config_key *key = find_key(reader, section, member->string);
    if (!key) {
        fail_unknown_key(reader, section, member);
    } else if (!is_in_version(reader, key)) {
        config_fail(reader, member, "unknown key in this apiVersion; only %s has it",
                    key->flags & KEY_V1BETA1 ? "v1beta1" : "v1beta2");
    } else if (!is_unset(key, member)) {
        read_and_store(reader, key, member);
        if ((key->flags & KEY_IGNORED) && !is_empty_or_default(key, member)) {
            config_warn(reader, member, "Usher does not implement this setting");
        }
    }
}

static void
walk_section(struct config_reader *reader, const char *section, const cJSON *map)
{
    for (const cJSON *member = json_first(map); member && !reader->error; member = member->next) {
        walk_member(reader, section, member);
    }
    for (const struct config_key *key = config_keys; key->path; key++) {
        if ((key->flags & KEY_REQUIRED) && is_in_section(key, section) &&
            is_unset(key, json_member(map, last_name(key)))) {
            config_fail(reader, map, "the key %s is required", last_name(key));
        }
    }
}

void
config_read_keys(struct config_reader *reader)
{
    for (const struct config_key *key = config_keys; key->path; key++) {
        if (key->size && key->fallback && is_in_version(reader, key)) {
            cJSON *json = json_parse_string(key->fallback);
            json = json ? json : json_add_string(NULL, NULL, key->fallback);
            read_and_store(reader, key, json);
            json_free(json);
        }
    }
    walk_section(reader, "", reader->root);
}
