/* The types of the configuration's values. */
#include <math.h>
#include <string.h>

#include "config_reader.h"
#include "usher/model/field_path.h"
#include "usher/model/validate_field.h"

#define MAX_PORT 65535
#define MAX_DNS_LABEL 63
#define ALPHANUMERIC "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789"

static bool
is_in_range(const struct config_type *type, double number)
{
    return number >= type->min && number <= type->max;
}

static bool
read_anything(const struct config_type *type UNUSED, const cJSON *json UNUSED,
              struct config *owner UNUSED, union config_value *value UNUSED)
{
    return true;
}

static bool
read_bool(const struct config_type *type UNUSED, const cJSON *json, struct config *owner UNUSED,
          union config_value *value)
{
    value->flag = json_bool(json, "", false);
    return json_is_bool(json);
}

static bool
read_number(const struct config_type *type, const cJSON *json, struct config *owner UNUSED,
            union config_value *value)
{
    value->number = json_double(json, "", NAN);
    return is_in_range(type, value->number);
}

static bool
read_integer(const struct config_type *type, const cJSON *json, struct config *owner UNUSED,
             union config_value *value)
{
    value->integer = json_int32(json, "", 0);
    return json_double(json, "", NAN) == value->integer && is_in_range(type, value->integer);
}

static bool
read_quantity(const struct config_type *type UNUSED, const cJSON *json, struct config *owner UNUSED,
              union config_value *value UNUSED)
{
    quantity_t quantity;
    return quantity_decode(json, &quantity);
}

/* A bare 0 is a number to YAML, but needs no unit. */
static bool
is_zero(const cJSON *json)
{
    return json_double(json, "", NAN) == 0 || str_equal(json_string(json, ""), "0");
}

static bool
read_duration(const struct config_type *type, const cJSON *json, struct config *owner UNUSED,
              union config_value *value)
{
    return usec_parse_duration(is_zero(json) ? "0" : json_string(json, ""), &value->duration) &&
           is_in_range(type, (double) value->duration);
}

static bool
read_seconds(const struct config_type *type, const cJSON *json, struct config *owner,
             union config_value *value)
{
    if (!read_integer(&type_count, json, owner, value)) {
        return read_duration(type, json, owner, value);
    }
    *value = (union config_value){.duration = value->integer * USEC_SECOND};
    return true;
}

static bool
read_text(const struct config_type *type, const cJSON *json, struct config *owner,
          union config_value *value)
{
    value->text = rc_atom(owner, json_string(json, ""));
    return value->text && (!type->is_valid || type->is_valid(value->text));
}

static bool
read_url_path(const struct config_type *type UNUSED, const cJSON *json, struct config *owner,
              union config_value *value)
{
    const char *text = json_string(json, "");
    value->text = text ? rc_printf(owner, "/%s", text + (*text == '/')) : NULL;
    return text != NULL;
}

static bool
read_choice(const struct config_type *type, const cJSON *json, struct config *owner UNUSED,
            union config_value *value)
{
    const char *text = str_or(json_string(json, ""), "");
    value->flag = str_equal(text, type->words[1]);
    return value->flag || str_equal(text, type->words[0]);
}

static bool
read_address(const struct config_type *type UNUSED, const cJSON *json, struct config *owner,
             union config_value *value)
{
    if (is_zero(json)) {
        value->address = (struct listen_address){0};
        return true;
    }
    const char *host = str_or(json_string(json, ""), ""), *colon = strrchr(host, ':');
    int64_t port;
    if (!colon || !str_to_int64(colon + 1, &port) || port < 1 || port > MAX_PORT) {
        return false;
    }
    bool bracketed = *host == '[' && colon[-1] == ']';
    int length = (int) (colon - host) - 2 * bracketed;
    value->address.host = length ? rc_printf(owner, "%.*s", length, host + bracketed) : NULL;
    value->address.port = (int) port;
    return bracketed || strchr(host, ':') == colon;
}

static bool
is_subdomain(const char *text)
{
    return name_is_subdomain(text, strlen(text));
}

/* Whether 'text' is a CRD's apiVersion.  A CRD's group must have a dot. */
static bool
is_api_version(const char *text)
{
    size_t length = strcspn(text, "/");
    return text[length] && name_is_subdomain(text, length) && memchr(text, '.', length) &&
           name_is_dns_label(text + length + 1);
}

static bool
is_kind(const char *text)
{
    size_t length = strspn(text, ALPHANUMERIC);
    return *text >= 'A' && *text <= 'Z' && !text[length] && length <= MAX_DNS_LABEL;
}

static bool
is_path(const char *text)
{
    return field_path_is_valid(text, false);
}

static bool
is_star_path(const char *text)
{
    return field_path_is_valid(text, true);
}

/* The path must be below "spec", since only a change there moves the generation, which guards
 * Usher's patches. */
static bool
is_plain_path(const char *text)
{
    return is_path(text) && str_has_prefix(text, "spec.") &&
           !text[strspn(text, ALPHANUMERIC "._-")];
}

#define TYPE(name, what, ...) const struct config_type name = {.expected = what, __VA_ARGS__}
#define CHOICE(name, no, yes) TYPE(name, no " or " yes, read_choice, .words = {no, yes})

TYPE(type_section, "a map", NULL);
TYPE(type_selector, "a label selector", .key_prefix = "<selector>");
TYPE(type_anything, "a value", read_anything);
TYPE(type_bool, "true or false", read_bool);
TYPE(type_integer, "a whole number", read_integer, INT32_MIN, INT32_MAX);
TYPE(type_count, "a whole number from 0 to 2147483647", read_integer, 0, INT32_MAX);
TYPE(type_port, "a port, from 1 to 65535", read_integer, 1, MAX_PORT);
TYPE(type_number, "a number", read_number, -INFINITY, INFINITY);
TYPE(type_weight, "a number, 0 or more", read_number, 0, INFINITY);
TYPE(type_quantity, "a quantity like 2, 500m or 5Gi", read_quantity);
TYPE(type_duration, "a duration like 90s or 1h30m, 0s or more", read_duration, 0, INFINITY);
TYPE(type_timeout, "a duration like 90s or 1h30m, more than 0s", read_duration, 1, INFINITY);
TYPE(type_list_size, "a whole number from 0 to 4000", read_integer, 0, 4000);
TYPE(type_seconds, "a whole number of seconds, 0 or more", read_seconds, 0, INT32_MAX * 1e6);
TYPE(type_text, "a string", read_text);
TYPE(type_url_path, "a path like /healthz", read_url_path);
TYPE(type_dns_label, "a name of up to 63 lower-case letters, digits and inner '-'", read_text,
     .is_valid = name_is_dns_label);
TYPE(type_subdomain, "a name of up to 253 lower-case letters, digits and inner '-' and '.'",
     read_text, .is_valid = is_subdomain);
TYPE(type_label_key, "a name like team or example.com/gpu", read_text,
     .is_valid = name_is_qualified);
TYPE(type_address, "an address like \":8081\" or \"127.0.0.1:8081\", or \"0\" for none",
     read_address);
TYPE(type_api_version, "a CRD's group and version, like example.com/v1", read_text,
     .is_valid = is_api_version);
TYPE(type_kind, "a kind like RayJob", read_text, .is_valid = is_kind);
TYPE(type_path, "a path like spec.workers[0].template, with no *", read_text, .is_valid = is_path);
TYPE(type_star_path, "a path like status.roles.*.active", read_text, .is_valid = is_star_path);
TYPE(type_plain_path, "a path like spec.runPolicy.suspend, in spec and with no [ or *", read_text,
     .is_valid = is_plain_path);
TYPE(type_test, "a test like {condition: Ready} or {path: status.phase, in: [Running]}",
     .key_prefix = "<test>");
TYPE(type_lock, "leases", read_choice, .words = {"leases"});
CHOICE(type_timestamp, "Eviction", "Creation");
CHOICE(type_quota_check, "BlockUndeclared", "IgnoreUndeclared");
CHOICE(type_strategy, "Retain", "Replace");
CHOICE(type_tls_version, "VersionTLS12", "VersionTLS13");
