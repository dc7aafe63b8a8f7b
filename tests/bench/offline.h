/* offline.h: a controller that is handed its objects directly.  Its loop never turns, so it sends
 * nothing. */
#pragma once

#include <stdio.h>
#include <sys/resource.h>
#include <unistd.h>

#include "control/modules.h"
#include "control/reconcile/sched_sync.h"
#include "serve/http/listener.h"
#include "usher/base/clock.h"

static struct control *control;

static inline void PRINTF_LIKE(2, 3) put(struct store *store, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    char *text = xvasprintf(format, args);
    va_end(args);
    cJSON *json = json_parse_string(text);
    store_put(store, json);
    json_free(json);
    free(text);
}

static inline void
create_control(struct loop *loop, const struct config *config)
{
    char *error, path[] = "/tmp/usher-bench-XXXXXX";
    int fd = mkstemp(path);
    dprintf(fd,
            "{current-context: c, contexts: [{name: c, context: {cluster: c, user: c}}],"
            " users: [{name: c, user: {token: t}}],"
            " clusters: [{name: c, cluster: {server: 'https://127.0.0.1:%u'}}]}",
            listener_port(listener_open("127.0.0.1", 0, &error)));
    close(fd);
    struct kube_client *client =
        kube_client_create(loop, &(struct kube_options){.kubeconfig = path, .qps = -1}, &error);
    unlink(path);
    control = control_create(client, config);
}

static inline usec_t
processor_time(int who)
{
    struct rusage usage;
    getrusage(who, &usage);
    return (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * USEC_SECOND + usage.ru_utime.tv_usec +
           usage.ru_stime.tv_usec;
}

/* Tells the scheduler of every Workload, and lets it settle. */
static inline void
sync_all(void)
{
    RECORDS_FOR_EACH (record, &control->records) {
        sched_sync(record, clock_wall());
    }
    while (sched_pass(control->sched, clock_wall(), SIZE_MAX)) {
    }
    control->runtime.cache_state = CACHE_CURRENT;
}
