/* daemon.h: starts the daemon's layers, runs its loop, and shuts it down. */
#pragma once

#include "usher/model/config.h"

struct daemon_options {
    const char *kubeconfig; /* Or NULL. */
    bool shadow;            /* Take no Lease, serve nothing and write nothing. */
    usec_t shutdown_delay;  /* How long to go on serving after a signal. */
};

/* Runs the daemon until a signal stops it or it loses the Lease.  Returns the exit status. */
int daemon_run(const struct config *config, const struct daemon_options *options);
