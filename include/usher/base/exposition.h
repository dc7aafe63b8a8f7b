/* exposition.h: writes Prometheus's text format.
 *
 * All samples of a metric must follow its exposition_begin(), and a metric with none leaves no
 * trace.  Label values may be any UTF-8, and NULL stands for "".  Strings are not copied. */
#pragma once

#include "usher/base/buf.h"

#define EXPOSITION_CONTENT_TYPE "text/plain; version=0.0.4; charset=utf-8"
#define EXPOSITION_MAX_LABELS 6
#define HISTOGRAM_MAX_BOUNDS 16

/* A label with a NULL key is left out. */
struct exposition_label {
    const char *key, *value;
};

struct exposition_labels {
    struct exposition_label items[EXPOSITION_MAX_LABELS];
};

/* As in LABELS({"flavor", flavor}, {"resource", resource}). */
#define LABELS(...) (&(const struct exposition_labels){{__VA_ARGS__}})

/* Zero it, and set 'text' and perhaps 'drain'. */
struct exposition {
    struct buf *text;
    void (*drain)(void *aux, struct buf *text); /* Empties 'text' when that grows large. */
    void *aux;

    struct exposition_label common;     /* Added to every sample. */
    struct exposition_label subject[2]; /* The same, until exposition_begin(). */

    const char *name, *type, *help; /* 'help' is NULL once it is written. */
    const double *bounds;           /* The bounds that 'bound_texts' was formatted from. */
    char bound_texts[HISTOGRAM_MAX_BOUNDS][16];
};

/* 'type' is "counter", "gauge" or "histogram". */
void exposition_begin(struct exposition *out, const char *name, const char *type, const char *help);

/* 'labels' may be NULL. */
void exposition_add(struct exposition *out, const struct exposition_labels *labels, double value);

/* A metric that has one sample. */
void exposition_single(struct exposition *out, const char *name, const char *type, const char *help,
                       double value);

/* Upper bounds: positive, rising, and then zeros. */
typedef const double histogram_bounds[HISTOGRAM_MAX_BOUNDS + 1];

/* A zeroed histogram is empty.  Every call on one histogram must pass the same bounds. */
struct histogram {
    uint64_t count;
    double sum;
    uint64_t buckets[HISTOGRAM_MAX_BOUNDS]; /* Not cumulative. */
};

void histogram_observe(struct histogram *histogram, histogram_bounds bounds, double value);
void exposition_add_histogram(struct exposition *out, const struct exposition_labels *labels,
                              histogram_bounds bounds, const struct histogram *histogram);
