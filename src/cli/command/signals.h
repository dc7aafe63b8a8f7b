/* signals.h: SIGTERM and SIGINT as events of the loop, for the commands that run until then. */
#pragma once

#include "usher/base/loop.h"

/* Also ignores SIGPIPE.  Returns a signalfd that is readable, and so calls 'ready', from when a
 * signal comes until it is read; or -1 and a message that the caller frees. */
int signals_watch(struct loop *loop, loop_ready_fn *ready, void *aux, char **error);

/* Accepts -1. */
void signals_forget(struct loop *loop, int fd);
