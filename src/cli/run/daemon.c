#include "daemon.h"

#include <malloc.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/signalfd.h>
#include <unistd.h>

#include "cli/command/command.h"
#include "cli/command/signals.h"
#include "usher/base/log.h"
#include "usher/kube/lease.h"
#include "usher/serve/serve.h"

/* The longest wait for requests under way, after the shutdown delay.  With no delay, this fits in
 * the 10 seconds that Kueue's Deployment gives a pod to end. */
#define DRAIN_TIME (8 * USEC_SECOND)

#define MMAP_THRESHOLD (128 * 1024)

enum daemon_phase {
    PHASE_RUNNING,
    PHASE_SHUTDOWN_DELAY, /* No longer leading, but Services may still send calls here. */
    PHASE_DRAINING,       /* Waiting for writes and calls under way, and for the Lease's release. */
    PHASE_DONE,
};

struct daemon {
    enum daemon_phase phase;
    int status;
    const struct daemon_options *options;
    int signals; /* A signalfd, or -1. */
    struct timer phase_timer;

    struct loop *loop;
    struct kube_client *client;
    struct lease *lease; /* NULL without leader election. */
    struct control *control;
    struct serve *serve; /* NULL in a shadow. */
};

static void
end_phase(struct timer *timer)
{
    struct daemon *daemon = CONTAINER_OF(timer, struct daemon, phase_timer);
    if (daemon->phase == PHASE_SHUTDOWN_DELAY) {
        daemon->phase = PHASE_DRAINING;
        timer_start(daemon->loop, timer, DRAIN_TIME);
        return;
    }
    LOG_WARN("exiting without waiting longer for the API server", "requests",
             log_int((int64_t) kube_client_in_flight(daemon->client)).text);
    daemon->phase = PHASE_DONE;
}

/* Releases the Lease at once, so that the next leader need not wait for the shutdown delay. */
static void
begin_stopping(struct daemon *daemon)
{
    daemon->phase = PHASE_SHUTDOWN_DELAY;
    control_stop(daemon->control);
    if (daemon->lease) {
        lease_release(daemon->lease);
    }
    if (daemon->serve) {
        serve_drain(daemon->serve);
    }
    timer_start(daemon->loop, &daemon->phase_timer, daemon->options->shutdown_delay);
}

static bool
is_drained(const struct daemon *daemon)
{
    if (daemon->serve && serve_is_busy(daemon->serve)) {
        return false;
    }
    return daemon->lease ? lease_is_released(daemon->lease)
                         : !kube_client_in_flight(daemon->client);
}

/* The first signal starts the shutdown, and a second ends the daemon at once. */
static void
on_signal(void *daemon_, int fd, uint32_t events UNUSED)
{
    struct daemon *daemon = daemon_;
    struct signalfd_siginfo info;
    if (read(fd, &info, sizeof info) != sizeof info) {
        return;
    }
    if (daemon->phase == PHASE_RUNNING) {
        LOG_INFO("stopping", "signal", info.ssi_signo == SIGINT ? "SIGINT" : "SIGTERM");
        begin_stopping(daemon);
    } else {
        daemon->phase = PHASE_DONE;
    }
}

static void
on_lease_gained(void *daemon_)
{
    struct daemon *daemon = daemon_;
    control_lead(daemon->control);
}

/* Another replica may lead at any moment, so exit without waiting for requests under way. */
static void
on_lease_lost(void *daemon_)
{
    struct daemon *daemon = daemon_;
    LOG_ERROR("exiting, because the Lease is lost");
    control_stop(daemon->control);
    daemon->status = EXIT_FAILURE;
    daemon->phase = PHASE_DONE;
}

static struct lease *
create_lease(struct daemon *daemon, const struct config *config)
{
    static const struct lease_ops ops = {.gained = on_lease_gained, .lost = on_lease_lost};
    struct lease_options options = {
        .namespace = config->lease.namespace,
        .name = config->lease.name,
        .duration = config->lease.duration,
        .renew_deadline = config->lease.renew_deadline,
        .retry_period = config->lease.retry_period,
    };
    return lease_create(daemon->client, &options, &ops, daemon);
}

static bool
start(struct daemon *daemon, const struct config *config, char **error)
{
    daemon->signals = signals_watch(daemon->loop, on_signal, daemon, error);
    if (daemon->signals < 0) {
        return false;
    }
    struct kube_options options = {
        .kubeconfig = daemon->options->kubeconfig,
        .is_controller = true,
        .qps = config->qps,
        .burst = config->burst,
    };
    daemon->client = kube_client_create(daemon->loop, &options, error);
    if (!daemon->client) {
        return false;
    }
    if (daemon->options->shadow) {
        daemon->control = control_create(daemon->client, config);
        control_shadow(daemon->control);
        return true;
    }
    /* Create the Lease first, because it is what stops a standby from writing. */
    daemon->lease = config->lease.enabled ? create_lease(daemon, config) : NULL;
    daemon->control = control_create(daemon->client, config);
    daemon->serve = serve_create(daemon->client, config, daemon->control, error);
    if (!daemon->serve) {
        return false;
    }
    LOG_INFO("started", "version", USHER_VERSION, "namespace", config->namespace);
    if (!daemon->lease) {
        control_lead(daemon->control);
    }
    return true;
}

static void
destroy(struct daemon *daemon)
{
    serve_destroy(daemon->serve);
    control_destroy(daemon->control);
    lease_destroy(daemon->lease);
    kube_client_destroy(daemon->client);
    signals_forget(daemon->loop, daemon->signals);
    timer_cancel(daemon->loop, &daemon->phase_timer);
    loop_destroy(daemon->loop);
}

int
daemon_run(const struct config *config, const struct daemon_options *options)
{
    struct daemon daemon = {
        .options = options,
        .signals = -1,
        .phase_timer.fire = end_phase,
        .loop = loop_create(),
    };
    /* Unless this threshold is set, glibc raises it, and then keeps large buffers after free(). */
    mallopt(M_MMAP_THRESHOLD, MMAP_THRESHOLD);
    char *error = NULL;
    if (start(&daemon, config, &error)) {
        while (daemon.phase != PHASE_DONE &&
               !(daemon.phase == PHASE_DRAINING && is_drained(&daemon))) {
            loop_turn(daemon.loop);
        }
    } else {
        daemon.status = command_fail(error);
    }
    destroy(&daemon);
    return daemon.status;
}
