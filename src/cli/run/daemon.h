/* daemon.h: the life of the daemon, from wiring the layers together to a clean exit. */
#pragma once

#include "usher/model/config.h"

struct daemon_options {
    const char *kubeconfig; /* Or NULL. */
    bool shadow;            /* It takes no Lease, serves nothing and writes nothing. */
    usec_t shutdown_delay;  /* How long it goes on serving after a signal. */
};

/* Runs until a signal asks it to stop or it loses the Lease, and returns the exit status. */
int daemon_run(const struct config *config, const struct daemon_options *options);
