/* Mutates documents value by value.  A change to random bytes seldom gets past the parser. */
#include "fuzz.h"

struct place {
    cJSON *parent, *value;
};

typedef VEC(struct place) place_vec;

static uint64_t state;

static size_t
pick(size_t n)
{
    state = hash_add(state, 1);
    return (state >> 16) % n;
}

static void
list_places(cJSON *root, place_vec *places)
{
    for (size_t next = 0; root; root = next < places->n ? places->items[next++].value : NULL) {
        for (cJSON *child = root->child; child; child = child->next) {
            VEC_PUSH(places, (struct place){root, child});
        }
    }
}

/* The caller frees the result. */
static char *
mutate_text(const char *text)
{
    size_t size = strlen(text), room = size + 64;
    char *copy = memcpy(xmalloc(room + 1), text, size + 1);
    copy[LLVMFuzzerMutate((uint8_t *) copy, size, room)] = '\0';
    return copy;
}

static cJSON *
mutate_value(const cJSON *value)
{
    static const char *const extremes[] = {
        "null", "true",    "0",          "-1",
        "0.5",  "1e300",   "2147483647", "9223372036854775807",
        "\"\"", "\"9Ei\"", "\"-1\"",     "\"\\u0000\"",
        "[]",   "{}",      "[null]",     "[{},{}]",
    };
    cJSON *result = NULL;
    if (!json_first(value) && pick(3)) {
        char *printed = json_to_string(value);
        char *text = mutate_text(str_or(json_string(value, ""), printed));
        result =
            json_is_string(value) ? json_add_string(NULL, NULL, text) : json_parse_string(text);
        free(text);
        free(printed);
    }
    return result ? result : json_parse_string(extremes[pick(ARRAY_SIZE(extremes))]);
}

static void
mutate_place(struct place at, const cJSON *other)
{
    char *key = json_is_object(at.parent) ? xstrdup(at.value->string) : NULL;
    cJSON *value = NULL;
    switch (pick(8)) {
    case 0:
        break;
    case 1:
        value = json_copy(other);
        break;
    case 2: /* A new member. */
        value = json_copy(at.value);
        if (key) {
            char *new_key = pick(2) ? mutate_text(key) : xstrdup(str_or(other->string, ""));
            json_set(at.parent, new_key, value);
            free(new_key);
        } else {
            json_add(at.parent, NULL, value);
        }
        free(key);
        return;
    default:
        value = mutate_value(at.value);
    }
    if (!value) {
        json_free(cJSON_DetachItemViaPointer(at.parent, at.value));
    } else if (key) {
        json_set(at.parent, key, value);
    } else {
        cJSON_ReplaceItemViaPointer(at.parent, at.value, value);
    }
    free(key);
}

size_t
LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    state = seed;
    cJSON *documents =
        fuzz_takes_documents && size && pick(16) ? fuzz_documents((char *) data, size) : NULL;
    place_vec places = {0};
    list_places(documents, &places);
    struct buf text = {0};
    if (places.n) {
        mutate_place(places.items[pick(places.n)], places.items[pick(places.n)].value);
        json_print(documents, &text);
    }
    if (text.length && text.length <= max_size) {
        size = text.length;
        memcpy(data, text.data, size);
    } else {
        size = LLVMFuzzerMutate(data, size, max_size);
    }
    buf_destroy(&text);
    VEC_DESTROY(&places);
    json_free(documents);
    return size;
}
