#include "usher/base/exposition.h"

#include <math.h>
#include <stdio.h>
#include <string.h>

#define DRAIN_SIZE ((size_t) 64 * 1024)

void
exposition_begin(struct exposition *out, const char *name, const char *type, const char *help)
{
    out->name = name;
    out->type = type;
    out->help = help;
    memset(out->subject, 0, sizeof out->subject);
}

static void
add_escaped(struct buf *text, const char *value)
{
    for (;; value++) {
        size_t plain = strcspn(value, "\\\"\n");
        buf_add(text, value, plain);
        value += plain;
        if (!*value) {
            return;
        }
        buf_add_string(text, *value == '\n' ? "\\n" : *value == '"' ? "\\\"" : "\\\\");
    }
}

struct sorted_labels {
    const struct exposition_label *items[EXPOSITION_MAX_LABELS + 3];
    size_t n;
};

static void
insert_labels(struct sorted_labels *sorted, const struct exposition_label *labels, size_t n)
{
    for (const struct exposition_label *label = labels; label < labels + n; label++) {
        if (!label->key) {
            continue;
        }
        size_t i = sorted->n++;
        for (; i && strcmp(sorted->items[i - 1]->key, label->key) > 0; i--) {
            sorted->items[i] = sorted->items[i - 1];
        }
        sorted->items[i] = label;
    }
}

/* Labels are sorted by key, as other exporters sort them, for people who search with grep. */
static void
format_labels(const struct exposition *out, const struct exposition_labels *labels,
              struct buf *text)
{
    struct sorted_labels sorted = {0};
    insert_labels(&sorted, &out->common, 1);
    insert_labels(&sorted, out->subject, ARRAY_SIZE(out->subject));
    if (labels) {
        insert_labels(&sorted, labels->items, ARRAY_SIZE(labels->items));
    }
    for (size_t i = 0; i < sorted.n; i++) {
        buf_separate(text, ",");
        buf_add_string(text, sorted.items[i]->key);
        buf_add_string(text, "=\"");
        add_escaped(text, str_or(sorted.items[i]->value, ""));
        buf_add_char(text, '"');
    }
}

/* Most values are counts, and formatting them with printf() would dominate the time of a scrape. */
static void
add_count(struct buf *text, uint64_t count)
{
    char digits[20], *first = digits + sizeof digits;
    do {
        *--first = (char) ('0' + count % 10);
    } while (count /= 10);
    buf_add(text, first, (size_t) (digits + sizeof digits - first));
}

static void
add_value(struct buf *text, double value)
{
    if (value >= 0 && value < 0x1p63 && value == floor(value)) {
        add_count(text, (uint64_t) value);
    } else if (isfinite(value)) {
        buf_printf(text, "%.15g", value);
    } else {
        buf_add_string(text, isnan(value) ? "NaN" : value > 0 ? "+Inf" : "-Inf");
    }
}

static void
add_line(struct exposition *out, const char *suffix, const struct buf *labels, double value)
{
    struct buf *text = out->text;
    if (out->help) {
        buf_printf(text, "# HELP %s %s\n# TYPE %s %s\n", out->name, out->help, out->name,
                   out->type);
        out->help = NULL;
    }
    buf_add_string(text, out->name);
    buf_add_string(text, suffix);
    if (labels->length) {
        buf_add_char(text, '{');
        buf_add(text, labels->data, labels->length);
        buf_add_char(text, '}');
    }
    buf_add_char(text, ' ');
    add_value(text, value);
    buf_add_char(text, '\n');
    if (out->drain && text->length >= DRAIN_SIZE) {
        out->drain(out->aux, text);
    }
}

void
exposition_add(struct exposition *out, const struct exposition_labels *labels, double value)
{
    struct buf label_text = {0};
    format_labels(out, labels, &label_text);
    add_line(out, "", &label_text, value);
    buf_destroy(&label_text);
}

void
exposition_single(struct exposition *out, const char *name, const char *type, const char *help,
                  double value)
{
    exposition_begin(out, name, type, help);
    exposition_add(out, NULL, value);
}

void
histogram_observe(struct histogram *histogram, histogram_bounds bounds, double value)
{
    histogram->count++;
    histogram->sum += value;
    for (size_t i = 0; bounds[i] > 0; i++) {
        if (value <= bounds[i]) {
            histogram->buckets[i]++;
            return;
        }
    }
}

static void
add_bucket(struct exposition *out, struct buf *labels, const char *bound, uint64_t count)
{
    size_t length = labels->length;
    buf_separate(labels, ",");
    buf_add_string(labels, "le=\"");
    buf_add_string(labels, bound);
    buf_add_char(labels, '"');
    add_line(out, "_bucket", labels, (double) count);
    buf_truncate(labels, length);
}

void
exposition_add_histogram(struct exposition *out, const struct exposition_labels *labels,
                         histogram_bounds bounds, const struct histogram *histogram)
{
    for (size_t i = 0; out->bounds != bounds && bounds[i] > 0; i++) {
        snprintf(out->bound_texts[i], sizeof out->bound_texts[i], "%g", bounds[i]);
    }
    out->bounds = bounds;

    struct buf label_text = {0};
    format_labels(out, labels, &label_text);
    uint64_t count = 0;
    for (size_t i = 0; bounds[i] > 0; i++) {
        count += histogram->buckets[i];
        add_bucket(out, &label_text, out->bound_texts[i], count);
    }
    add_bucket(out, &label_text, "+Inf", histogram->count);
    add_line(out, "_sum", &label_text, histogram->sum);
    add_line(out, "_count", &label_text, (double) histogram->count);
    buf_destroy(&label_text);
}
