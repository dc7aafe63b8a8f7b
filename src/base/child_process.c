#include "usher/base/child_process.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/wait.h>
#include <unistd.h>

int
child_process_prepare(struct child_process *child, loop_ready_fn *readable, void *aux)
{
    /* While SIGCHLD is ignored, the kernel discards exit statuses and frees process IDs at once. */
    signal(SIGCHLD, SIG_DFL);
    int ends[2];
    if (pipe2(ends, O_CLOEXEC)) {
        return -1;
    }
    child->pipe = ends[0];
    fcntl(child->pipe, F_SETFL, O_NONBLOCK);
    loop_watch(child->loop, child->pipe, EPOLLIN, readable, aux);
    return ends[1];
}

void
child_process_close_pipe(struct child_process *child)
{
    if (child->pipe >= 0) {
        loop_forget(child->loop, child->pipe);
        close(child->pipe);
        child->pipe = -1;
    }
}

bool
child_process_reap(struct child_process *child)
{
    int status = 0;
    pid_t reaped = child->pid ? waitpid(child->pid, &status, WNOHANG) : 0;
    if (!reaped) {
        return !child->pid;
    }
    child->pid = 0;
    if (!child->problem && (reaped < 0 || status)) {
        child->problem = reaped < 0 ? xasprintf("its exit status is unknown: %s", strerror(errno))
                         : WIFSIGNALED(status)
                             ? xasprintf("it was ended by signal %d", WTERMSIG(status))
                             : xasprintf("it exited with status %d", WEXITSTATUS(status));
    }
    return true;
}

void
child_process_destroy(struct child_process *child)
{
    if (child->pid) {
        kill(child->pid, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child->pid, NULL, 0));
    }
    child_process_close_pipe(child);
    buf_destroy(&child->output);
    free(child->problem);
}
