#include "signals.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/signalfd.h>
#include <unistd.h>

int
signals_watch(struct loop *loop, loop_ready_fn *ready, void *aux, char **error)
{
    sigset_t signals;
    sigemptyset(&signals);
    sigaddset(&signals, SIGTERM);
    sigaddset(&signals, SIGINT);
    signal(SIGPIPE, SIG_IGN);
    sigprocmask(SIG_BLOCK, &signals, NULL);
    int fd = signalfd(-1, &signals, SFD_NONBLOCK | SFD_CLOEXEC);
    if (fd < 0) {
        *error = xasprintf("cannot watch for signals: %s", strerror(errno));
        return -1;
    }
    loop_watch(loop, fd, EPOLLIN, ready, aux);
    return fd;
}

void
signals_forget(struct loop *loop, int fd)
{
    if (fd >= 0) {
        loop_forget(loop, fd);
        close(fd);
    }
}
