/* trace_load.h: reads a trace from a file, whose format it finds out. */
#pragma once

#include "trace.h"

/* On failure returns NULL and a message with file, line and column, which the caller frees. */
struct trace *trace_load(const struct simulated_cluster *cluster,
                         const struct trace_options *options, char **error);
