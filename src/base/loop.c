#include "usher/base/loop.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "usher/base/clock.h"
#include "usher/base/log.h"
#include "usher/base/vec.h"

#define EVENTS_PER_TURN 64

struct watcher {
    loop_ready_fn *ready; /* NULL if the descriptor is not watched. */
    void *aux;
    uint32_t generation; /* Distinguishes reuses of one descriptor number. */
};

struct loop {
    int epoll;
    VEC(struct watcher) watchers; /* By descriptor. */
    VEC(struct timer *) heap;     /* Earliest first.  Slot 0 is unused. */
    usec_t firing_until;          /* Timers due up to this time fire in the current turn. */
};

struct loop *
loop_create(void)
{
    struct loop *loop = xcalloc(1, sizeof *loop);
    loop->epoll = epoll_create1(EPOLL_CLOEXEC);
    if (loop->epoll < 0) {
        LOG_ERROR("cannot create the event loop", "error", strerror(errno));
        exit(EXIT_FAILURE);
    }
    VEC_PUSH(&loop->heap, NULL);
    return loop;
}

void
loop_destroy(struct loop *loop)
{
    if (loop) {
        close(loop->epoll);
        VEC_DESTROY(&loop->watchers);
        VEC_DESTROY(&loop->heap);
        free(loop);
    }
}

static bool
update_epoll(struct loop *loop, int operation, int fd, uint32_t events)
{
    uint64_t generation = loop->watchers.items[fd].generation;
    struct epoll_event event = {.events = events, .data.u64 = generation << 32 | (uint32_t) fd};
    return !epoll_ctl(loop->epoll, operation, fd, &event);
}

void
loop_watch(struct loop *loop, int fd, uint32_t events, loop_ready_fn *ready, void *aux)
{
    while (loop->watchers.n <= (size_t) fd) {
        VEC_PUSH(&loop->watchers, (struct watcher){0});
    }
    struct watcher *watcher = &loop->watchers.items[fd];
    if (watcher->ready && !update_epoll(loop, EPOLL_CTL_MOD, fd, events)) {
        /* A library closed the descriptor without loop_forget(), and its number was reused. */
        loop_forget(loop, fd);
    }
    if (!watcher->ready && !update_epoll(loop, EPOLL_CTL_ADD, fd, events)) {
        LOG_ERROR("cannot watch a descriptor", "error", strerror(errno));
        return;
    }
    watcher->ready = ready;
    watcher->aux = aux;
}

void
loop_forget(struct loop *loop, int fd)
{
    if ((size_t) fd < loop->watchers.n && loop->watchers.items[fd].ready) {
        epoll_ctl(loop->epoll, EPOLL_CTL_DEL, fd, NULL);
        loop->watchers.items[fd].ready = NULL;
        loop->watchers.items[fd].generation++;
    }
}

static void
place(struct loop *loop, struct timer *timer, size_t slot)
{
    loop->heap.items[slot] = timer;
    timer->slot = slot;
}

/* Moves 'timer' from 'slot' up or down to where it belongs. */
static void
sift(struct loop *loop, struct timer *timer, size_t slot)
{
    struct timer **heap = loop->heap.items;
    for (; slot > 1 && heap[slot / 2]->due > timer->due; slot /= 2) {
        place(loop, heap[slot / 2], slot);
    }
    for (size_t child; (child = 2 * slot) < loop->heap.n; slot = child) {
        child += child + 1 < loop->heap.n && heap[child + 1]->due < heap[child]->due;
        if (heap[child]->due >= timer->due) {
            break;
        }
        place(loop, heap[child], slot);
    }
    place(loop, timer, slot);
}

void
timer_cancel(struct loop *loop, struct timer *timer)
{
    if (timer->slot) {
        struct timer *last = loop->heap.items[--loop->heap.n];
        if (last != timer) {
            sift(loop, last, timer->slot);
        }
        timer->slot = 0;
    }
}

void
timer_start(struct loop *loop, struct timer *timer, usec_t delay)
{
    timer_cancel(loop, timer);
    usec_t due;
    if (!__builtin_add_overflow(clock_monotonic(), MAX(delay, 0), &due)) {
        timer->due = MAX(due, loop->firing_until + 1);
        VEC_PUSH(&loop->heap, timer);
        sift(loop, timer, loop->heap.n - 1);
    }
}

bool
timer_is_armed(const struct timer *timer)
{
    return timer->slot != 0;
}

void
timer_start_by(struct loop *loop, struct timer *timer, usec_t delay)
{
    if (!timer_is_armed(timer) || timer->due - clock_monotonic() > delay) {
        timer_start(loop, timer, delay);
    }
}

static int
timeout_ms(const struct loop *loop)
{
    if (loop->heap.n == 1) {
        return -1;
    }
    /* A timer re-armed with no delay is due in 1 us, which must not be rounded up to 1 ms. */
    usec_t left = loop->heap.items[1]->due - clock_monotonic();
    return left <= 1 ? 0 : (int) MIN(left / USEC_MS + 1, INT_MAX);
}

static void
fire_timers(struct loop *loop)
{
    loop->firing_until = clock_monotonic();
    while (loop->heap.n > 1 && loop->heap.items[1]->due <= loop->firing_until) {
        struct timer *timer = loop->heap.items[1];
        timer_cancel(loop, timer);
        timer->fire(timer);
    }
}

void
loop_turn(struct loop *loop)
{
    struct epoll_event events[EVENTS_PER_TURN];
    int n = epoll_wait(loop->epoll, events, EVENTS_PER_TURN, timeout_ms(loop));
    for (int i = 0; i < n; i++) {
        /* An earlier callback may have closed the descriptor, and opened another in its place. */
        int fd = (int) (events[i].data.u64 & UINT32_MAX);
        struct watcher watcher = loop->watchers.items[fd];
        if (watcher.ready && watcher.generation == events[i].data.u64 >> 32) {
            watcher.ready(watcher.aux, fd, events[i].events);
        }
    }
    fire_timers(loop);
}
