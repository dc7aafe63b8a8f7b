#include "process_metrics.h"

#include <dirent.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <time.h>
#include <unistd.h>

#include "usher/base/exposition.h"

#ifdef __clang__
#define COMPILER "clang"
#else
#define COMPILER "gcc"
#endif

#if defined(__x86_64__)
#define PLATFORM "linux/amd64"
#elif defined(__aarch64__)
#define PLATFORM "linux/arm64"
#else
#define PLATFORM "linux"
#endif

/* Fields of /proc/self/stat, counted from 1. */
enum {
    STAT_NAME = 2,
    STAT_START_TIME = 22,
    STAT_VIRTUAL_SIZE,
    STAT_RESIDENT_PAGES,
    N_STAT
};

static double
processor_seconds(int who)
{
    struct rusage usage = {0};
    getrusage(who, &usage);
    return (double) (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) +
           (double) (usage.ru_utime.tv_usec + usage.ru_stime.tv_usec) / 1e6;
}

static bool
read_stat(double fields[N_STAT])
{
    struct buf text = {0};
    char *error = NULL;
    /* The name is in brackets, and may hold anything. */
    char *rest = buf_add_file(&text, "/proc/self/stat", 1, &error) && text.data
                     ? strrchr(text.data, ')')
                     : NULL;
    size_t i = STAT_NAME;
    while (rest && i < N_STAT) {
        fields[i++] = strtod(strsep(&rest, " "), NULL);
    }
    buf_destroy(&text);
    free(error);
    return i == N_STAT;
}

static double
clock_seconds(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return (double) now.tv_sec + (double) now.tv_nsec / 1e9;
}

static void
render_stat(struct exposition *out)
{
    double fields[N_STAT];
    if (!read_stat(fields)) {
        return;
    }
    /* Computed once, because Prometheus would take any change of the start time for a restart. */
    static double start_time;
    if (start_time <= 0) {
        start_time = clock_seconds(CLOCK_REALTIME) - clock_seconds(CLOCK_BOOTTIME) +
                     fields[STAT_START_TIME] / (double) sysconf(_SC_CLK_TCK);
    }
    exposition_single(out, "process_start_time_seconds", "gauge",
                      "When the process started, since the Unix epoch.", start_time);
    exposition_single(out, "process_virtual_memory_bytes", "gauge", "Address space in use.",
                      fields[STAT_VIRTUAL_SIZE]);
    exposition_single(out, "process_resident_memory_bytes", "gauge", "Memory in RAM.",
                      fields[STAT_RESIDENT_PAGES] * (double) sysconf(_SC_PAGESIZE));
}

static void
render_descriptors(struct exposition *out)
{
    DIR *directory = opendir("/proc/self/fd");
    if (directory) {
        int n = -1; /* Does not count the descriptor of 'directory'. */
        for (const struct dirent *entry; (entry = readdir(directory));) {
            n += entry->d_name[0] != '.';
        }
        closedir(directory);
        exposition_single(out, "process_open_fds", "gauge", "Open file descriptors.", n);
    }
    struct rlimit limit;
    if (!getrlimit(RLIMIT_NOFILE, &limit)) {
        exposition_single(out, "process_max_fds", "gauge", "The limit on open file descriptors.",
                          (double) limit.rlim_cur);
    }
}

void
process_metrics_render(struct buf *text)
{
    struct exposition out = {.text = text};
    exposition_begin(&out, "kueue_build_info", "gauge", "The version of Usher.");
    exposition_add(&out,
                   LABELS({"git_version", "usher-" USHER_VERSION}, {"git_commit", ""},
                          {"build_date", ""}, {"go_version", ""}, {"compiler", COMPILER},
                          {"platform", PLATFORM}),
                   1);
    exposition_single(&out, "process_cpu_seconds_total", "counter",
                      "Processor time, with that of the copies that forecast and answer queries.",
                      processor_seconds(RUSAGE_SELF) + processor_seconds(RUSAGE_CHILDREN));
    render_stat(&out);
    render_descriptors(&out);
}
