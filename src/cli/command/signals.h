/* signals.h: SIGTERM and SIGINT as events of the loop, for commands that run until stopped. */
#pragma once

#include "usher/base/loop.h"

/* Returns a signalfd, or -1 and a message that the caller frees.  After a signal, the loop calls
 * 'ready' until the signalfd is read.  Also makes the process ignore SIGPIPE. */
int signals_watch(struct loop *loop, loop_ready_fn *ready, void *aux, char **error);

/* Accepts -1. */
void signals_forget(struct loop *loop, int fd);
