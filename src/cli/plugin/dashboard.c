/* usher dashboard: serves the dashboard on loopback until it is interrupted. */
#include <stdlib.h>

#include "cli/command/remote.h"
#include "cli/command/signals.h"
#include "usher/serve/local_dashboard.h"

enum {
    FLAG_PORT = N_REMOTE_FLAGS,
};

static const struct flag flags[] = {
    REMOTE_FLAGS,
    [FLAG_PORT] = {"port", "PORT", "Where to listen on 127.0.0.1. Default: any free port", false},
};

static void
on_signal(void *stopped, int fd UNUSED, uint32_t events UNUSED)
{
    *(bool *) stopped = true;
}

/* If the user may not see the whole cluster, the pages open on 'namespace'. */
static void
print_address(const struct local_dashboard *dashboard, const char *namespace)
{
    struct buf address = {0};
    buf_add_string(&address, local_dashboard_url(dashboard));
    kube_query(&address, "namespace", namespace);
    puts(address.data);
    fflush(stdout);
    fputs("Open this address in a browser, and keep it to yourself. Ctrl-C stops serving it.\n",
          stderr);
    buf_destroy(&address);
}

static int
serve(struct remote *remote, const char *const *values)
{
    int64_t port;
    if (!str_to_int64(str_or(values[FLAG_PORT], "0"), &port) || port < 0 || port > UINT16_MAX) {
        return command_misused(remote->command, "--port must be from 0 to 65535, not",
                               values[FLAG_PORT], NULL);
    }
    struct loop *loop = kube_client_loop(remote->client);
    bool stopped = false;
    char *error = NULL;
    int signals = signals_watch(loop, on_signal, &stopped, &error);
    struct local_dashboard *dashboard =
        signals < 0 ? NULL : local_dashboard_create(remote->client, (uint16_t) port, &error);
    if (dashboard) {
        print_address(dashboard,
                      str_or(values[FLAG_NAMESPACE], kube_client_namespace(remote->client)));
        while (!stopped) {
            loop_turn(loop);
        }
    }
    local_dashboard_destroy(dashboard);
    signals_forget(loop, signals);
    return error ? command_fail(error) : EXIT_SUCCESS;
}

const struct command dashboard_command = {
    .name = "dashboard",
    .summary = "Serve the dashboard on this machine, with your own rights",
    .flags = flags,
    .n_flags = ARRAY_SIZE(flags),
    .run = remote_run,
    .run_remote = serve,
};
