#include "words.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

/* The end of the year 9999, so that sums of times cannot overflow. */
#define MAX_SECONDS INT64_C(253402300799)

/* So many always fit an int64_t. */
#define MAX_DIGITS 18

static void
begin_word(struct buf *line)
{
    if (line->length && line->data[line->length - 1] != '\n') {
        buf_add_char(line, ' ');
    }
}

static bool
is_plain(char c)
{
    return (unsigned char) c > ' ' && c != '%';
}

void
words_add(struct buf *line, const char *text)
{
    begin_word(line);
    if (!str_nonempty(text) || !strcmp(text, "-")) {
        buf_add_string(line, str_nonempty(text) ? "%2D" : "-");
        return;
    }
    while (*text) {
        size_t length = 0;
        while (is_plain(text[length])) {
            length++;
        }
        buf_add(line, text, length);
        text += length;
        if (*text) {
            buf_printf(line, "%%%02X", (unsigned) *text++);
        }
    }
}

void
words_add_int(struct buf *line, int64_t value)
{
    begin_word(line);
    buf_printf(line, "%" PRId64, value);
}

void
words_add_seconds(struct buf *line, usec_t time)
{
    words_add_int(line, time / USEC_SECOND);
}

void
words_add_double(struct buf *line, double value)
{
    begin_word(line);
    buf_printf(line, "%.15g", value);
}

/* A query reads millions of words, so this splits and decodes in one pass. */
const char *
words_next(struct word_reader *reader)
{
    char *word = reader->failed ? NULL : reader->rest, *from = word, *to = word;
    if (!word || *word == ' ' || !*word) {
        reader->failed = true;
        return NULL;
    }
    for (; *from && *from != ' '; from++) {
        if (*from != '%') {
            *to++ = *from;
        } else if (isxdigit((unsigned char) from[1]) && isxdigit((unsigned char) from[2])) {
            *to++ = (char) strtol((char[]){from[1], from[2], '\0'}, NULL, 16);
            from += 2;
        } else {
            reader->failed = true;
            return NULL;
        }
    }
    bool is_absent = from == word + 1 && *word == '-';
    reader->rest = *from ? from + 1 : NULL;
    *to = '\0';
    reader->failed = !*word;
    return is_absent || reader->failed ? NULL : word;
}

const char *
words_next_required(struct word_reader *reader)
{
    const char *word = words_next(reader);
    reader->failed = !word;
    return word;
}

/* Most numbers are a few plain digits, which strtoll() and strtod() take several times as long to
 * read.  Returns false, and reads nothing, for any other word. */
static bool
next_digits(struct word_reader *reader, int64_t *value)
{
    char *word = reader->failed ? NULL : reader->rest;
    size_t length = 0;
    for (*value = 0; word && length < MAX_DIGITS && word[length] >= '0' && word[length] <= '9';) {
        *value = 10 * *value + (word[length++] - '0');
    }
    if (!length || (word[length] && word[length] != ' ')) {
        return false;
    }
    reader->rest = word[length] ? word + length + 1 : NULL;
    return true;
}

int64_t
words_next_int(struct word_reader *reader, int64_t least, int64_t most)
{
    int64_t value;
    bool is_number = next_digits(reader, &value) || str_to_int64(words_next(reader), &value);
    reader->failed = !is_number || value < least || value > most;
    return reader->failed ? 0 : value;
}

usec_t
words_next_seconds(struct word_reader *reader)
{
    return words_next_int(reader, 0, MAX_SECONDS) * USEC_SECOND;
}

usec_t
words_next_time(struct word_reader *reader)
{
    return words_next_int(reader, 0, (MAX_SECONDS + 1) * USEC_SECOND);
}

double
words_next_double(struct word_reader *reader)
{
    int64_t whole;
    if (next_digits(reader, &whole)) {
        return (double) whole;
    }
    const char *word = words_next(reader);
    char *end = NULL;
    double value = word ? strtod(word, &end) : 0;
    reader->failed = !word || *end || !(value >= 0 && value < 1e40);
    return reader->failed ? 0 : value;
}

size_t
words_next_count(struct word_reader *reader)
{
    return (size_t) words_next_int(reader, 0, INT32_MAX);
}

char *
words_next_line(char **text)
{
    return *text && **text ? strsep(text, "\n") : NULL;
}
