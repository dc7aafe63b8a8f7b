#include "term.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#define MAX_PARAGRAPH_WIDTH 100
#define MIN_PARAGRAPH_WIDTH 20

static bool
is_continuation(char byte)
{
    return ((unsigned char) byte & 0xc0) == 0x80;
}

static bool
is_control(uint32_t code)
{
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || code == 0x61c || code == 0x200e ||
           code == 0x200f || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069) || code == 0xfeff || (code | 1) == 0xffff;
}

void
term_add(struct buf *out, const char *text)
{
    while (*text) {
        uint32_t code;
        size_t size = utf8_decode(text, &code);
        if (!size) {
            buf_add_string(out, "\ufffd");
        } else if (is_control(code)) {
            buf_printf(out, "\\u%04" PRIx32, code);
        } else {
            buf_add(out, text, size);
        }
        text += MAX(size, 1);
    }
}

void
term_line(FILE *out, const char *format, ...)
{
    char *text = FORMAT_VARARGS(format);
    struct buf safe = {0};
    term_add(&safe, text);
    fprintf(out, "%s\n", buf_string(&safe));
    buf_destroy(&safe);
    free(text);
}

/* The bytes of the words that fit in 'width', or of the first word. */
static size_t
fit_words(const char *text, size_t width)
{
    size_t length = term_prefix_length(text, width);
    const char *space = text[length] ? memrchr(text, ' ', length + 1) : NULL;
    return space ? (size_t) (space - text) : length + strcspn(text + length, " ");
}

void
term_paragraph(const char *lead, const char *text)
{
    size_t indent = term_width(lead), width = term_columns();
    if (width != SIZE_MAX) {
        width = MAX(MIN(width, MAX_PARAGRAPH_WIDTH), indent + MIN_PARAGRAPH_WIDTH) - indent;
    }
    do {
        size_t length = fit_words(text, width);
        term_line(stdout, "%*s%.*s", (int) indent, lead, (int) length, text);
        text += length + strspn(text + length, " ");
        lead = "";
    } while (*text);
}

void
term_field(const char *label, const char *format, ...)
{
    char *text = FORMAT_VARARGS(format);
    char *lead = xasprintf("%-11s", label);
    term_paragraph(lead, text);
    free(lead);
    free(text);
}

size_t
term_columns(void)
{
    struct winsize size;
    return !ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) && size.ws_col ? size.ws_col : SIZE_MAX;
}

size_t
term_width(const char *text)
{
    size_t n = 0;
    for (; *text; text++) {
        n += !is_continuation(*text);
    }
    return n;
}

size_t
term_prefix_length(const char *text, size_t n)
{
    size_t length = 0;
    for (; text[length] && (n || is_continuation(text[length])); length++) {
        n -= !is_continuation(text[length]);
    }
    return length;
}

struct usec_text
term_duration(double seconds)
{
    static const struct {
        int64_t size;
        char name;
    } units[] = {{86400, 'd'}, {3600, 'h'}, {60, 'm'}, {1, 's'}};
    int64_t whole = llround(MAX(seconds, 0));
    size_t i = 0;
    while (i + 1 < ARRAY_SIZE(units) && whole < units[i].size) {
        i++;
    }
    struct usec_text out;
    int n =
        snprintf(out.text, sizeof out.text, "%" PRId64 "%c", whole / units[i].size, units[i].name);
    int64_t rest = i + 1 < ARRAY_SIZE(units) ? whole % units[i].size / units[i + 1].size : 0;
    if (rest) {
        snprintf(out.text + n, sizeof out.text - (size_t) n, "%" PRId64 "%c", rest,
                 units[i + 1].name);
    }
    return out;
}

const char *
term_plural(int64_t n)
{
    return n == 1 ? "" : "s";
}
