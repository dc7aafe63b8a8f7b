/* daemon.h: the life of the daemon, from wiring the layers together to a clean exit. */
#ifndef USHER_CLI_DAEMON_H
#define USHER_CLI_DAEMON_H

#include "usher/model/config.h"

/* Runs until a signal asks it to stop or it loses the Lease, and returns the exit status.
 * 'kubeconfig' may be NULL. */
int daemon_run(const struct config *config, const char *kubeconfig, bool shadow);

#endif
