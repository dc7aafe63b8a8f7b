#include "hours.h"

#include "history_view.h"

#define GIB (1024.0 * 1024 * 1024)

const struct measure_names measure_names[] = {
    [MEASURE_GPU] = {"GPU-HOURS", "gpuHours", "GPU-hours"},
    [MEASURE_CORE] = {"CORE-HOURS", "coreHours", "core-hours"},
    [MEASURE_MEMORY] = {"GIB-HOURS", "gibHours", "GiB-hours of memory"},
};

void
hours_add(struct hours *hours, const char *resource, double amount)
{
    if (str_equal(strrchr(resource, '/'), "/gpu")) {
        hours->of[MEASURE_GPU] += amount;
    } else if (str_equal(resource, "cpu")) {
        hours->of[MEASURE_CORE] += amount;
    } else if (str_equal(resource, "memory")) {
        hours->of[MEASURE_MEMORY] += amount / GIB;
    }
}

struct hours
hours_of_record(const cJSON *view, const cJSON *record)
{
    struct hours hours = {0};
    JSON_FOR_EACH (run, json_get(record, "runs")) {
        usec_t length = history_view_time_or_now(view, run, "end") - json_time(run, "start");
        JSON_FOR_EACH (held, json_get(run, "held")) {
            hours_add(&hours, views_text(held, "resource"),
                      json_double(held, "amount", 0) * (double) length / USEC_HOUR);
        }
    }
    return hours;
}

struct figure
hours_format(double hours)
{
    return hours > 0 && hours < 0.05 ? (struct figure){"<0.1"} : figure_fixed(hours, 1);
}

void
hours_print_csv(const struct hours *hours)
{
    for (size_t i = 0; i < N_MEASURES; i++) {
        printf("%s%c", hours ? figure_fixed(hours->of[i], 4).text : measure_names[i].key,
               i + 1 < N_MEASURES ? ',' : '\n');
    }
}
