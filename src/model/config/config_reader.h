/* config_reader.h: what the parts of config_load() share.
 *
 * config_keys.c has a row for every key, with its type, default and place in struct config, and
 * config_gates.c one for every feature gate.  config_read_keys.c holds a file against the keys,
 * with the types of config_types.c.  config.c adds the rules that involve more than one value, and
 * config_kinds.c those for the kinds of job. */
#pragma once

#include "usher/base/json.h"
#include "usher/model/config.h"

enum key_flags {
    KEY_LIST = 1 << 0, /* A list of values of the type.  A stored one is an atom_span. */
    KEY_MAP = 1 << 1,  /* A map from any keys to values of the type. */
    KEY_REQUIRED = 1 << 2,
    KEY_V1BETA1 = 1 << 3,    /* Only in that version of the file. */
    KEY_V1BETA2 = 1 << 4,    /* Likewise. */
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

/* Both write "FILE:LINE: KEY: " for 'value', unless that is NULL, and then the text.  Only the
 * first failure counts. */
void config_fail(struct config_reader *reader, const cJSON *value, const char *format, ...)
    PRINTF_LIKE(3, 4);
void config_warn(struct config_reader *reader, const cJSON *value, const char *format, ...)
    PRINTF_LIKE(3, 4);

/* Adds users' text to a message: as it is if it is a plain word, else cut, quoted and escaped. */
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
    const char *key_prefix; /* For a map: what the paths of its keys start with, if not its own. */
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
    size_t offset, size;  /* Its place in struct config.  No size if config.c reads it instead. */
};

/* Ends with a row that has no path. */
extern const struct config_key config_keys[];

/* Stores every key's default, and then checks and stores what the file has. */
void config_read_keys(struct config_reader *reader);

/* Reads integrations.frameworks and integrations.kinds, which have been walked. */
void config_read_integrations(struct config_reader *reader);

/* Applies the gates of 'flag', or else of the file, to the settings, which are complete. */
void config_apply_gates(struct config_reader *reader, const char *flag);
