/* exec_plugin.h: one run of a kubeconfig's credential plugin, while the loop goes on. */
#pragma once

#include "access.h"
#include "usher/base/loop.h"

struct exec_plugin;

/* Gets either the status of an ExecCredential that has a token or a certificate with its key, or an
 * error.  Both are valid during the call, which may destroy the plugin. */
typedef void exec_plugin_done_fn(void *aux, const cJSON *status, const char *error);

/* Calls 'done' once, later.  'access' has a plugin, and outlives the run. */
struct exec_plugin *exec_plugin_start(struct loop *loop, const struct access *access,
                                      exec_plugin_done_fn *done, void *aux);

/* Kills the process if it still runs. */
void exec_plugin_destroy(struct exec_plugin *plugin);
