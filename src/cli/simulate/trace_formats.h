/* trace_formats.h: the reader of each format.  One that fails sets the error of the trace, or else
 * that of the file. */
#pragma once

#include "trace.h"
#include "trace_file.h"

/* A header is looked for in this many lines. */
#define TRACE_MAX_TITLE_LINES 50

#define SACCT_COMMAND                                                                              \
    "sacct --allusers --allocations --parsable2 --starttime=now-52weeks "                          \
    "--format=JobID,User,Account,Partition,QOS,Submit,Eligible,Start,End,Elapsed,Timelimit,"       \
    "State,AllocTRES"

/* These two may overwrite 'text'. */
bool swf_trace_read(struct trace *trace, char *text);
bool csv_trace_read(struct trace *trace, char *text);

bool sacct_trace_read(struct trace *trace, struct trace_file *file);

/* Whether 'text', the start of a file, has a header that sacct wrote. */
bool sacct_trace_matches(struct trace *trace, const char *text);
