/* config_reader.h: what the files behind config_load() share.
 *
 * keys.c lists every key, with its type, default and place in struct config.  read_keys.c checks a
 * file against that list, using the types of value_types.c.  load.c adds the rules that involve
 * more than one value, integrations.c the kinds of job, device_mappings.c the devices, and
 * feature_gates.c the feature gates. */
#pragma once

#include "usher/base/json.h"
#include "usher/model/config.h"

enum key_flags {
    KEY_LIST = 1 << 0, /* A list of values of the type, stored as an atom_span. */
    KEY_MAP = 1 << 1,  /* A map from any keys to values of the type. */
    KEY_REQUIRED = 1 << 2,
    KEY_V1BETA1 = 1 << 3,    /* Only in a v1beta1 file. */
    KEY_V1BETA2 = 1 << 4,    /* Only in a v1beta2 file. */
    KEY_ZERO_UNSET = 1 << 5, /* Zero stands for the default, as "" does for any text. */
    KEY_IGNORED = 1 << 6,    /* Not implemented: any value but the default gets a warning. */
};

struct config_reader {
    struct config *config;
    const char *path;
    const cJSON *root;      /* NULL without a file. */
    enum key_flags version; /* KEY_V1BETA1 or KEY_V1BETA2. */
    VEC(atom_t) warnings;
    char *error;
};

/* Both put "FILE:LINE: KEY: " before the text, unless 'value' is NULL.  Only the first failure is
 * kept. */
void config_fail(struct config_reader *reader, const cJSON *value, const char *format, ...)
    PRINTF_LIKE(3, 4);
void config_warn(struct config_reader *reader, const cJSON *value, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Appends a user's text to a message.  Unless it is a plain word, it is cut, quoted and escaped. */
void config_print_word(const char *word, struct buf *out);

union config_value {
    bool flag;
    int32_t integer;
    double number;
    usec_t duration;
    atom_t text;
    struct listen_address address;
    atom_span texts;
};

struct config_type {
    const char *expected; /* Completes "must be ...". */

    /* Returns false unless 'json' is of the type.  NULL for a map with keys of its own. */
    bool (*read)(const struct config_type *type, const cJSON *json, struct config *owner,
                 union config_value *value);

    double min, max;                    /* For numbers and durations. */
    bool (*is_valid)(const char *text); /* For text.  May be NULL. */
    const char *words[2];               /* For a choice, whose value is true for the second. */
    const char *key_prefix; /* For a map: its keys' prefix in config_keys, if not its own path. */
};

extern const struct config_type type_section, type_selector, type_anything, type_bool, type_integer,
    type_count, type_list_size, type_port, type_number, type_weight, type_quantity, type_duration,
    type_timeout, type_seconds, type_text, type_url_path, type_dns_label, type_subdomain,
    type_label_key, type_address, type_timestamp, type_quota_check, type_strategy, type_tls_version,
    type_lock, type_api_version, type_kind, type_path, type_star_path, type_plain_path, type_test;

struct config_key {
    const char *path; /* Keys joined by dots.  A list's entries add nothing to it. */
    const struct config_type *type;
    unsigned flags;
    const char *fallback; /* The default.  It is a string unless it is JSON. */
    size_t offset, size;  /* In struct config.  'size' is 0 if other code reads the key. */
};

/* Ends with an entry that has no path. */
extern const struct config_key config_keys[];

/* Stores every key's default, and then checks and stores what the file has. */
void config_read_keys(struct config_reader *reader);

/* Reads integrations.frameworks and integrations.kinds, after config_read_keys(). */
void config_read_integrations(struct config_reader *reader);

/* Reads resources.deviceClassMappings, after config_read_keys(). */
void config_read_device_mappings(struct config_reader *reader);

/* Fails if a mapping has a source of this 'sort', "counter" or "capacity", whose 'gate' is off. */
void config_refuse_device_sources(struct config_reader *reader, const char *sort, const char *gate);

/* Applies the feature gates of 'flag', or else of the file.  Call this after all else is read. */
void config_apply_gates(struct config_reader *reader, const char *flag);
