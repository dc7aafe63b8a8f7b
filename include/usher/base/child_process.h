/* child_process.h: a child process whose output is read through a pipe, on the loop.
 *
 * The output is an answer only if 'problem' is NULL after child_process_reap() has returned true.
 * That requires a known exit status of 0: a wait that fails is a failure of the child. */
#pragma once

#include <sys/types.h>

#include "usher/base/buf.h"
#include "usher/base/loop.h"

/* The owner sets 'loop', sets 'pipe' to -1, and stores 'pid' once it has started the process. */
struct child_process {
    struct loop *loop;
    pid_t pid; /* 0 if there is no process to wait for. */
    int pipe;  /* The end to read, which does not block.  -1 while it is not open. */
    struct buf output;
    char *problem; /* Why the child failed, or NULL.  Owned. */
};

/* Call this just before starting the process.  Opens the pipe, has the loop call 'readable' for it,
 * and returns the end for the child to write to, which the caller closes; or -1 and errno.  Also
 * restores the default action of SIGCHLD, which Usher's parent may have set to be ignored. */
int child_process_prepare(struct child_process *child, loop_ready_fn *readable, void *aux);
void child_process_close_pipe(struct child_process *child);

/* Returns false, without blocking, while the process runs.  An earlier 'problem' is kept. */
bool child_process_reap(struct child_process *child);

/* If the process still runs, kills it and waits for it. */
void child_process_destroy(struct child_process *child);
