/* Builds trees from libyaml's events.  libyaml's own loader would read a whole document before any
 * limit could be applied, and refuses an anchor that is defined again.
 *
 * A value's line is kept in cJSON's 'valueint', which json.h never reads and json_copy() keeps. */
#include "usher/base/yaml.h"

#include <stdlib.h>
#include <string.h>
#include <yaml.h>

#include "usher/base/atom.h"
#include "usher/base/table.h"
#include "yaml_scalar.h"

#define MIB ((size_t) 1 << 20)

struct yaml_loader {
    const char *name, *text;
    size_t size;
    bool allows_repeated_keys;
    yaml_parser_t parser;
    yaml_event_t event;
    struct table anchors; /* A copy of each anchored value of this document. */
    size_t copied;        /* Bytes that copies have taken so far. */
    char *error;
};

/* The value type of the tables in this file.  The key is 'name', to which it owns a reference. */
struct named_value {
    atom_t name;
    cJSON *value;
};

static cJSON *
named_find(const struct table *table, const char *name)
{
    const struct named_value *named = table_find(table, NULL, atom_find(name));
    return named ? named->value : NULL;
}

/* Returns the value that 'name' had, or NULL. */
static cJSON *
named_put(struct table *table, const char *name, cJSON *value)
{
    struct named_value *named = table_find(table, NULL, atom_find(name));
    if (!named) {
        named = xcalloc(1, sizeof *named);
        named->name = atom_new(name);
        table_put(table, NULL, named->name, named);
    }
    cJSON *old = named->value;
    named->value = value;
    return old;
}

static void
named_clear(struct table *table, bool free_values)
{
    TABLE_FOR_EACH (struct named_value, named, table) {
        json_free(free_values ? named->value : NULL);
        atom_unref(named->name);
        free(named);
    }
    table_destroy(table);
}

static void PRINTF_LIKE(3, 4) fail(struct yaml_loader *loader, int line, const char *format, ...)
{
    if (!loader->error) {
        char *message = FORMAT_VARARGS(format);
        loader->error = xasprintf("%s:%d: %s", loader->name, line, message);
        free(message);
    }
}

static int
line_of(yaml_mark_t mark)
{
    return (int) mark.line + 1;
}

static int
line_at_offset(const struct yaml_loader *loader, size_t offset)
{
    int line = 1;
    for (size_t i = 0; i < MIN(offset, loader->size); i++) {
        line += loader->text[i] == '\n';
    }
    return line;
}

/* Names an invisible character on 'line' or the line before, or returns NULL.  Such characters come
 * from copying a web page, and from joining files. */
static const char *
find_invisible(const struct yaml_loader *loader, int line)
{
    int here = 1;
    for (size_t i = 1; i + 2 < loader->size && here <= line; i++) {
        here += loader->text[i] == '\n';
        if (here >= line - 1 && !memcmp(loader->text + i, "\u00a0", 2)) {
            return "a no-break space (U+00A0)";
        }
        if (here >= line - 1 && !memcmp(loader->text + i, "\ufeff", 3)) {
            return "a byte order mark (U+FEFF)";
        }
    }
    return NULL;
}

static void
fail_syntax(struct yaml_loader *loader)
{
    const yaml_parser_t *parser = &loader->parser;
    const char *problem = str_or(parser->problem, "out of memory");
    int line = line_of(parser->problem_mark);
    const char *invisible = find_invisible(loader, line);
    int next = parser->error == YAML_SCANNER_ERROR ? *parser->buffer.pointer : '\0';
    if (parser->error == YAML_READER_ERROR) {
        fail(loader, line_at_offset(loader, parser->problem_offset), "%s; save the file as UTF-8",
             problem);
    } else if (next == '\t') {
        fail(loader, line, "YAML does not allow a tab here; use spaces");
    } else if (next == '`' || next == '@') {
        fail(loader, line, "YAML does not allow %c here; remove it, or quote the value", next);
    } else if (invisible) {
        fail(loader, line, "%s; this line or the one before has %s", problem, invisible);
    } else if (parser->context && line_of(parser->context_mark) != line) {
        fail(loader, line, "%s %s that starts on line %d", problem, parser->context,
             line_of(parser->context_mark));
    } else {
        fail(loader, line, "%s", problem);
    }
}

/* Steps to the next event.  Returns false if it is 'last', or once anything has failed. */
static bool
advance(struct yaml_loader *loader, yaml_event_type_t last)
{
    yaml_event_delete(&loader->event);
    if (!loader->error && !yaml_parser_parse(&loader->parser, &loader->event)) {
        fail_syntax(loader);
    }
    return !loader->error && loader->event.type != last;
}

static bool
check_depth(struct yaml_loader *loader, int line, int depth)
{
    if (depth >= YAML_MAX_DEPTH) {
        fail(loader, line, "maps and lists nest more than %d deep", YAML_MAX_DEPTH);
    }
    return !loader->error;
}

/* Counts the memory that a copy of 'value' takes, and checks its depth below 'depth' parents. */
static bool
charge_copy(struct yaml_loader *loader, int line, const cJSON *value, int depth)
{
    loader->copied +=
        sizeof *value + strlen(str_or(value->string, "")) + strlen(str_or(value->valuestring, ""));
    if (loader->copied > YAML_MAX_COPY_MIB * MIB) {
        fail(loader, line, "aliases and merges expand to more than %d MiB", YAML_MAX_COPY_MIB);
    } else if (json_is_object(value) || json_is_array(value)) {
        check_depth(loader, line, depth);
    }
    for (const cJSON *item = json_first(value); item && !loader->error; item = item->next) {
        charge_copy(loader, line, item, depth + 1);
    }
    return !loader->error;
}

static cJSON *
copy(struct yaml_loader *loader, int line, const cJSON *value, int depth)
{
    return charge_copy(loader, line, value, depth) ? json_copy(value) : NULL;
}

static cJSON *
read_alias(struct yaml_loader *loader, int line, int depth)
{
    const char *name = (const char *) loader->event.data.alias.anchor;
    const cJSON *value = named_find(&loader->anchors, name);
    if (!value) {
        fail(loader, line, "the alias *%s does not follow a complete anchor &%s", name, name);
        return NULL;
    }
    return copy(loader, line, value, depth);
}

static cJSON *
read_scalar(struct yaml_loader *loader, int line, bool is_key)
{
    const yaml_event_t *event = &loader->event;
    const char *text = (const char *) event->data.scalar.value;
    const char *tag = (const char *) event->data.scalar.tag;
    if (strlen(text) != event->data.scalar.length) {
        fail(loader, line, "a string contains a NUL character");
        return NULL;
    }
    if (is_key || (!tag && event->data.scalar.style != YAML_PLAIN_SCALAR_STYLE)) {
        return json_add_string(NULL, NULL, text);
    }
    cJSON *value = tag ? yaml_scalar_tagged(tag, text) : yaml_scalar_plain(text);
    if (!value && tag) {
        fail(loader, line, "a value has a tag that is not supported or does not suit it");
    } else if (!value) {
        fail(loader, line, "%s is not a finite number; quote it if it is text", text);
    }
    return value;
}

/* Reads the value that starts at the current event, below 'depth' parents.  After a failure the
 * result is NULL or incomplete. */
static cJSON *read_value(struct yaml_loader *loader, int depth, bool is_key);

static cJSON *
read_list(struct yaml_loader *loader, int depth)
{
    cJSON *list = json_new_array();
    while (advance(loader, YAML_SEQUENCE_END_EVENT)) {
        json_add(list, NULL, read_value(loader, depth + 1, false));
    }
    return list;
}

/* A map that is being read. */
struct yaml_map {
    cJSON *object;
    struct table members;
    cJSON *merges; /* An array of the values of its "<<" keys. */
};

static void
add_member(struct yaml_map *map, const char *key, cJSON *value)
{
    if (named_find(&map->members, key)) {
        json_remove(map->object, key);
    }
    named_put(&map->members, key, json_add(map->object, key, value));
}

static void
fail_duplicate(struct yaml_loader *loader, const cJSON *key, const cJSON *first)
{
    char *quoted = json_to_string(key);
    fail(loader, yaml_line(key), "the key %s is already set on line %d", quoted, yaml_line(first));
    free(quoted);
}

static bool
is_merge_key(const yaml_event_t *event)
{
    return event->type == YAML_SCALAR_EVENT &&
           event->data.scalar.style == YAML_PLAIN_SCALAR_STYLE &&
           str_equal((const char *) event->data.scalar.value, "<<");
}

static void
read_member(struct yaml_loader *loader, struct yaml_map *map, int depth)
{
    bool merges = is_merge_key(&loader->event);
    cJSON *key = read_value(loader, depth, true);
    const char *name = json_string(key, "");
    if (!name) {
        fail(loader, yaml_line(key), "a key must be a string; is this an unfilled {{ template }}?");
    } else if (!merges && !loader->allows_repeated_keys && named_find(&map->members, name)) {
        fail_duplicate(loader, key, named_find(&map->members, name));
    } else if (advance(loader, YAML_NO_EVENT)) {
        cJSON *value = read_value(loader, depth, false);
        if (value && merges) {
            json_add(map->merges, NULL, value)->valueint = yaml_line(key);
        } else if (value) {
            value->valueint = yaml_line(key);
            add_member(map, name, value);
        }
    }
    json_free(key);
}

/* Adds the members of 'source' whose keys 'map' lacks. */
static void
merge(struct yaml_loader *loader, struct yaml_map *map, const cJSON *source)
{
    if (!json_is_object(source)) {
        fail(loader, yaml_line(source), "\"<<\" takes a map or a list of maps");
        return;
    }
    for (const cJSON *member = source->child; member && !loader->error; member = member->next) {
        if (!named_find(&map->members, member->string)) {
            add_member(map, member->string, copy(loader, yaml_line(source), member, 0));
        }
    }
}

static cJSON *
read_map(struct yaml_loader *loader, int depth)
{
    struct yaml_map map = {.object = json_new_object(), .merges = json_new_array()};
    while (advance(loader, YAML_MAPPING_END_EVENT)) {
        read_member(loader, &map, depth + 1);
    }
    JSON_FOR_EACH (sources, map.merges) {
        if (json_is_array(sources)) {
            JSON_FOR_EACH (source, sources) {
                merge(loader, &map, source);
            }
        } else {
            merge(loader, &map, sources);
        }
    }
    json_free(map.merges);
    named_clear(&map.members, false);
    return map.object;
}

static const yaml_char_t *
anchor_of(const yaml_event_t *event)
{
    return event->type == YAML_SCALAR_EVENT           ? event->data.scalar.anchor
           : event->type == YAML_SEQUENCE_START_EVENT ? event->data.sequence_start.anchor
           : event->type == YAML_MAPPING_START_EVENT  ? event->data.mapping_start.anchor
                                                      : NULL;
}

static cJSON *
read_value(struct yaml_loader *loader, int depth, bool is_key)
{
    yaml_event_type_t type = loader->event.type;
    int line = line_of(loader->event.start_mark);
    atom_t anchor = atom_new((const char *) anchor_of(&loader->event));
    cJSON *value = NULL;
    if (type == YAML_ALIAS_EVENT) {
        value = read_alias(loader, line, depth);
    } else if (type == YAML_SCALAR_EVENT) {
        value = read_scalar(loader, line, is_key);
    } else if (check_depth(loader, line, depth)) {
        value = (type == YAML_MAPPING_START_EVENT ? read_map : read_list)(loader, depth);
    }
    if (value) {
        value->valueint = line;
        if (anchor) {
            json_free(named_put(&loader->anchors, anchor, copy(loader, line, value, depth)));
        }
    }
    atom_unref(anchor);
    return value;
}

static cJSON *
read_documents(struct yaml_loader *loader)
{
    cJSON *documents = json_new_array();
    while (advance(loader, YAML_STREAM_END_EVENT)) {
        if (loader->event.type == YAML_DOCUMENT_START_EVENT && advance(loader, YAML_NO_EVENT)) {
            cJSON *document = read_value(loader, 0, false);
            if (json_is_null(document)) {
                json_free(document);
            } else {
                json_add(documents, NULL, document);
            }
            named_clear(&loader->anchors, true);
        }
    }
    return documents;
}

static cJSON *
load_text(const char *name, const char *text, size_t size, bool lenient, char **error)
{
    if (size > YAML_MAX_MIB * MIB) {
        *error = xasprintf("%s: larger than %d MiB", name, YAML_MAX_MIB);
        return NULL;
    }
    struct yaml_loader loader = {
        .name = name, .text = text, .size = size, .allows_repeated_keys = lenient};
    if (!yaml_parser_initialize(&loader.parser)) {
        *error = xasprintf("%s: out of memory", name);
        return NULL;
    }
    yaml_parser_set_input_string(&loader.parser, (const unsigned char *) (size ? text : ""), size);
    bool was_paused = json_pool_pause(true); /* Configuration and schemas are long-lived. */
    cJSON *documents = read_documents(&loader);
    json_pool_pause(was_paused);
    yaml_event_delete(&loader.event);
    yaml_parser_delete(&loader.parser);
    if (loader.error) {
        *error = loader.error;
        json_free(documents);
        return NULL;
    }
    return documents;
}

static cJSON *
load_file(const char *path, bool lenient, char **error)
{
    struct buf text = {0};
    cJSON *documents = buf_add_file(&text, path, YAML_MAX_MIB, error)
                           ? load_text(path, text.data, text.length, lenient, error)
                           : NULL;
    buf_destroy(&text);
    return documents;
}

cJSON *
yaml_load_text(const char *name, const char *text, size_t size, char **error)
{
    return load_text(name, text, size, false, error);
}

cJSON *
yaml_load_file(const char *path, char **error)
{
    return load_file(path, false, error);
}

cJSON *
yaml_load_file_leniently(const char *path, char **error)
{
    return load_file(path, true, error);
}

int
yaml_line(const cJSON *value)
{
    return value ? value->valueint : 0;
}
