#include "usher/base/offload.h"

#include <errno.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <unistd.h>

#include "usher/base/child_process.h"

/* On a shared core, this leaves the loop nine tenths of the time without starving the child. */
#define NICENESS 10

/* A child's pipe closes a moment before it can be waited for. */
#define REAP_INTERVAL USEC_MS

/* Where the child keeps the pipe: the first descriptor after the standard ones. */
#define OUTPUT_FD 3

struct offload {
    offload_done_fn *done;
    void *aux;

    struct child_process child;
    struct timer deadline, reaper;
};

static void
close_from(int first)
{
    if (close_range((unsigned) first, ~0U, 0)) {
        /* Linux before 5.9, or a sandbox.  Descriptors are handed out from the lowest. */
        for (int fd = first, end = (int) MIN(sysconf(_SC_OPEN_MAX), 16384); fd < end; fd++) {
            close(fd);
        }
    }
}

static bool
write_all(int fd, const char *bytes, size_t size)
{
    while (size) {
        ssize_t n = write(fd, bytes, size);
        if (n < 0 && errno != EINTR) {
            return false;
        }
        bytes += MAX(n, 0);
        size -= (size_t) MAX(n, 0);
    }
    return true;
}

/* Leaves by _exit(), so that neither the parent's buffers are flushed nor its heap is checked for
 * leaks a second time. */
static _Noreturn void
run_child(pid_t parent, int pipe, offload_work_fn *work, void *aux)
{
    if (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != parent || dup2(pipe, OUTPUT_FD) < 0) {
        _exit(EXIT_FAILURE);
    }
    /* Close before lowering the priority: the child's copy keeps a socket that the parent
     * closes. */
    close_from(OUTPUT_FD + 1);
    setpriority(PRIO_PROCESS, 0, MAX(NICENESS, getpriority(PRIO_PROCESS, 0)));

    struct buf output = {0};
    work(aux, &output);
    _exit(write_all(OUTPUT_FD, output.data, output.length) ? EXIT_SUCCESS : EXIT_FAILURE);
}

static void
stop_reading(struct offload *offload)
{
    child_process_close_pipe(&offload->child);
    timer_cancel(offload->child.loop, &offload->deadline);
    timer_start(offload->child.loop, &offload->reaper, 0);
}

static void
read_output(void *offload_, int fd, uint32_t events UNUSED)
{
    struct offload *offload = offload_;
    char bytes[65536];
    ssize_t n = read(fd, bytes, sizeof bytes);
    if (n > 0) {
        buf_add(&offload->child.output, bytes, (size_t) n);
    } else if (!n) {
        stop_reading(offload);
    }
}

static void
time_out(struct timer *timer)
{
    struct offload *offload = CONTAINER_OF(timer, struct offload, deadline);
    offload->child.problem = xstrdup("it ran out of time");
    kill(offload->child.pid, SIGKILL);
    stop_reading(offload);
}

void
offload_cancel(struct offload *offload)
{
    if (offload) {
        timer_cancel(offload->child.loop, &offload->deadline);
        timer_cancel(offload->child.loop, &offload->reaper);
        child_process_destroy(&offload->child);
        free(offload);
    }
}

static void
reap(struct timer *timer)
{
    struct offload *offload = CONTAINER_OF(timer, struct offload, reaper);
    if (!child_process_reap(&offload->child)) {
        timer_start(offload->child.loop, timer, REAP_INTERVAL);
        return;
    }
    if (offload->child.problem) {
        buf_destroy(&offload->child.output);
    }
    offload->done(offload->aux, &offload->child.output, offload->child.problem);
    offload_cancel(offload);
}

/* Returns 0 or an errno. */
static int
spawn(struct offload *offload, offload_work_fn *work)
{
    int output = child_process_prepare(&offload->child, read_output, offload);
    if (output < 0) {
        return errno;
    }
    pid_t parent = getpid(), pid = fork();
    if (!pid) {
        run_child(parent, output, work, offload->aux);
    }
    int cause = pid < 0 ? errno : 0;
    close(output);
    offload->child.pid = MAX(pid, 0);
    return cause;
}

struct offload *
offload_start(struct loop *loop, usec_t time_limit, offload_work_fn *work, offload_done_fn *done,
              void *aux)
{
    struct offload *offload = xmalloc(sizeof *offload);
    *offload = (struct offload){
        .done = done,
        .aux = aux,
        .child = {loop, .pipe = -1},
        .deadline.fire = time_out,
        .reaper.fire = reap,
    };
    int cause = spawn(offload, work);
    if (cause) {
        offload->child.problem = xasprintf("it could not be started: %s", strerror(cause));
        stop_reading(offload);
    } else {
        timer_start(loop, &offload->deadline, time_limit);
    }
    return offload;
}

struct blocking_call {
    offload_work_fn *work;
    void *aux;
    struct buf *output;
    bool ended, succeeded;
};

static void
call_work(void *call_, struct buf *output)
{
    struct blocking_call *call = call_;
    call->work(call->aux, output);
}

static void
call_done(void *call_, struct buf *output, const char *problem)
{
    struct blocking_call *call = call_;
    buf_add(call->output, buf_string(output), output->length);
    call->ended = true;
    call->succeeded = !problem;
}

bool
offload_call(usec_t time_limit, offload_work_fn *work, void *aux, struct buf *output)
{
    struct blocking_call call = {.work = work, .aux = aux, .output = output};
    struct loop *loop = loop_create();
    offload_start(loop, time_limit, call_work, call_done, &call);
    while (!call.ended) {
        loop_turn(loop);
    }
    loop_destroy(loop);
    return call.succeeded;
}
