/* hours.h: the three measures in which "history" and "usage" sum resource-hours. */
#pragma once

#include "cli/output/figures.h"
#include "usher/base/json.h"

enum measure {
    MEASURE_GPU, /* Any resource whose name ends in "/gpu". */
    MEASURE_CORE,
    MEASURE_MEMORY,
    N_MEASURES,
};

struct measure_names {
    const char *header, *key, *words; /* Like "GPU-HOURS", "gpuHours" and "GPU-hours". */
};

extern const struct measure_names measure_names[N_MEASURES];

struct hours {
    double of[N_MEASURES];
};

/* 'amount' is in the resource's own unit, times hours.  Any other resource is passed over. */
void hours_add(struct hours *hours, const char *resource, double amount);

/* What all runs of a record held.  A run that goes on counts until the "now" of 'view'. */
struct hours hours_of_record(const cJSON *view, const cJSON *record);

/* Like "12.5" or "<0.1", for people. */
struct figure hours_format(double hours);

/* Writes the three cells that end a row of CSV, or with NULL their headers. */
void hours_print_csv(const struct hours *hours);
