/* Traces in CSV, in SWF and from sacct.  A first line "!COLUMNS ROUTES" gives --columns and
 * --route. */
#include "cli/simulate/trace_load.h"
#include "fuzz.h"

const bool fuzz_takes_documents = false;

void
fuzz_one(char *text, size_t size)
{
    static const struct simulated_cluster *cluster;
    char *error = NULL;
    if (!cluster) {
        cluster =
            simulated_cluster_load("config/examples/simulate/queues.yaml", fuzz_config(), &error);
        REQUIRE(cluster);
    }
    struct trace_options options = {0};
    char *rows = text;
    if (*text == '!' && strchr(text, '\n')) {
        char *flags = strsep(&rows, "\n") + 1;
        options.columns = strsep(&flags, " ");
        options.routes = flags;
    }
    options.path = fuzz_file(rows, size - (size_t) (rows - text));
    struct trace *trace = trace_load(cluster, &options, &error);
    REQUIRE(!trace != !error);
    if (trace) {
        VEC_FOR_EACH (job, &trace->jobs) {
            REQUIRE(job->queue && job->demand && job->runtime >= 0 && job->limit >= 0);
        }
    }
    trace_destroy(trace);
    free(error);
}
