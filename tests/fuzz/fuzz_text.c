/* Short texts: quantities, times, durations, base64, a trace's cells, headers, paths and flags. */
#include "cli/commands.h"
#include "cli/output/term.h"
#include "cli/simulate/csv_cells.h"
#include "fuzz.h"
#include "serve/http/accept_encoding.h"
#include "serve/visibility/visibility.h"
#include "usher/base/base64.h"
#include "usher/base/spell.h"
#include "usher/model/field_path.h"

const bool fuzz_takes_documents = false;

static void
read_quantity(const char *text)
{
    quantity_t quantity, again;
    if (!quantity_parse(text, &quantity)) {
        return;
    }
    REQUIRE(quantity_parse(quantity_format(quantity).text, &again) && again == quantity);
    static const char *const resources[] = {"cpu", "memory", "pods"};
    for (size_t i = 0; i < ARRAY_SIZE(resources); i++) {
        int64_t amount = quantity_to_amount(resources[i], quantity);
        REQUIRE(quantity_parse(amount_format(resources[i], amount).text, &again));
        REQUIRE(quantity_to_amount(resources[i], again) == amount);
    }
}

static void
read_times(const char *text)
{
    /* A time zone can take it out of the years that have four digits. */
    usec_t time = usec_parse(text), duration, again;
    if (time > 0 && time < usec_parse("9999-12-31T23:59:59Z")) {
        REQUIRE(usec_parse(usec_format_micro(time).text) == time);
    }
    if (usec_parse_duration(text, &duration)) {
        REQUIRE(usec_parse_duration(usec_format_duration(duration).text, &again));
        REQUIRE(again == duration);
    }
    REQUIRE(meta_parse_seconds(text) >= 0);
}

static void
read_cells(const char *text)
{
    usec_t time;
    int32_t number;
    bool is_date;
    cell_is_blank(text);
    REQUIRE(!cell_duration(text, "m", &time) || cell_time(text, "m", &time, &is_date));
    REQUIRE(!cell_int32(text, &number) || *text);
}

static void
read_base64(const char *text, size_t size)
{
    free(base64_decode(text, NULL));
    char *encoded = base64_encode(text, size);
    size_t decoded_size;
    char *decoded = base64_decode(encoded, &decoded_size);
    REQUIRE(decoded && decoded_size == size && !memcmp(decoded, text, size));
    free(decoded);
    free(encoded);
}

static void
read_field_path(const char *text)
{
    struct buf pointer = {0}, path = {0};
    if (field_path_is_valid(text, false)) {
        cJSON *json = json_parse_string("{\"a\":[{\"b.c\":1}]}");
        field_path_to_pointer(text, &pointer);
        field_path_from_pointer(buf_string(&pointer), &path);
        REQUIRE(!field_path_get(json, text) ||
                field_path_get(json, text) == field_path_get(json, buf_string(&path)));
        json_free(json);
    }
    buf_destroy(&path);
    buf_destroy(&pointer);
}

static void
read_arguments(const char *text)
{
    struct spelling spelling = {.typed = text};
    for (const struct command *const *command = commands; *command; command++) {
        const char *value;
        command_flag(*command, text, &value);
        spell_consider(&spelling, (*command)->name);
    }
    struct buf shown = {0};
    term_add(&shown, text);
    REQUIRE(!strpbrk(buf_string(&shown), "\033\r\n"));
    buf_destroy(&shown);
}

void
fuzz_one(char *text, size_t size)
{
    read_quantity(text);
    read_times(text);
    read_cells(text);
    read_base64(text, size);
    read_field_path(text);
    read_arguments(text);
    gzip_is_accepted(text);
    struct auth_target target;
    REQUIRE(!visibility_parse_path(text, &target) || (*target.resource && *target.name));
}
