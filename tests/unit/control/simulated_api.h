/* simulated_api.h: an API server in memory, with a clock, watches and replies that a test drives.
 *
 * That is how to put a crash or a lost reply between any two writes; the end-to-end tests show that
 * the real server agrees.  It stands in for the clock, the client, the informers, events and
 * forecasts by defining their functions, so only the one file of a test program may include it. */
#pragma once

#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#include "unit/model/sample.h"
#include "usher/base/clock.h"
#include "usher/base/offload.h"
#include "usher/base/vec.h"
#include "usher/kube/event_sink.h"
#include "usher/kube/informer.h"
#include "usher/kube/informer_refresh.h"

/* The clock. */

static usec_t now;
static usec_t tick = 1; /* The time that passes with each reading of the monotonic clock. */

usec_t
clock_wall(void)
{
    return now;
}

usec_t
clock_monotonic(void)
{
    return now += tick; /* The loop ends its turn only if time passes. */
}

usec_t
clock_stamp(void)
{
    return ++now;
}

/* The API server.  Every change is appended to a journal, which each informer reads at its pace. */

struct change {
    const char *plural;
    cJSON *object;
    bool deleted;
};

static VEC(struct change) journal;
static VEC(struct change) objects;
static size_t n_writes;

static struct change *
find(const char *plural, const char *name)
{
    VEC_FOR_EACH (each, &objects) {
        if (!each->deleted && str_equal(each->plural, plural) &&
            str_equal(json_string(each->object, "metadata.name"), name)) {
            return each;
        }
    }
    return NULL;
}

static cJSON *
get(const char *plural, const char *name)
{
    return find(plural, name) ? find(plural, name)->object : NULL;
}

static void
set_text(cJSON *object, const char *path, const char *key, char *text)
{
    json_set(json_ensure(object, path), key, json_add_string(NULL, NULL, text));
    free(text);
}

static bool
is_deleting(const cJSON *object)
{
    return json_get(object, "metadata.deletionTimestamp");
}

/* Records an edit that was made in place. */
static void
commit(struct change *entry)
{
    cJSON *object = entry->object;
    set_text(object, "metadata", "resourceVersion", xasprintf("%zu", journal.n + 1));
    entry->deleted = is_deleting(object) && !json_first(json_get(object, "metadata.finalizers")) &&
                     !json_int(object, "metadata.deletionGracePeriodSeconds", 0);
    VEC_PUSH(&journal, (struct change){entry->plural, json_copy(object), entry->deleted});
}

static struct change *
create(const char *plural, const cJSON *object)
{
    VEC_PUSH(&objects, (struct change){plural, json_copy(object), false});
    struct change *entry = &objects.items[objects.n - 1];
    set_text(entry->object, "metadata", "uid", xasprintf("uid-%zu", objects.n));
    json_add_time(json_edit(entry->object, "metadata"), "creationTimestamp", now);
    json_set(json_edit(entry->object, "metadata"), "generation", json_add_int(NULL, NULL, 1));
    commit(entry);
    return entry;
}

static bool
has_ended(const cJSON *pod)
{
    return !str_equal(json_string(pod, "status.phase"), "Pending") &&
           !str_equal(json_string(pod, "status.phase"), "Running");
}

static void
set_grace(struct change *entry, int seconds)
{
    cJSON *metadata = json_edit(entry->object, "metadata");
    json_set(metadata, "deletionTimestamp", json_add_time(NULL, NULL, now + seconds * USEC_SECOND));
    json_set(metadata, "deletionGracePeriodSeconds", json_add_int(NULL, NULL, seconds));
    commit(entry);
}

static void
delete_object(struct change *entry)
{
    bool runs = json_get(entry->object, "spec.nodeName") && !has_ended(entry->object);
    if (!is_deleting(entry->object)) {
        set_grace(entry, runs ? 3600 : 0);
    }
}

static void
merge(cJSON *object, const cJSON *patch)
{
    JSON_FOR_EACH (member, patch) {
        if (json_is_null(member)) {
            json_remove(object, member->string);
        } else if (!json_is_object(member)) {
            json_set(object, member->string, json_copy(member));
        } else {
            cJSON *part = (cJSON *) json_member(object, member->string);
            merge(part ? part : json_set(object, member->string, json_new_object()), member);
        }
    }
}

static enum kube_outcome
patch_object(struct change *entry, enum kube_verb verb, const cJSON *patch)
{
    cJSON *steps = json_new_array(), *edited = json_copy(entry->object);
    const char *version = json_string(patch, "metadata.resourceVersion");
    JSON_FOR_EACH (step, verb == KUBE_JSON_PATCH ? patch : NULL) {
        if (str_equal(json_string(step, "path"), "/metadata/resourceVersion")) {
            version = json_string(step, "value");
        } else {
            json_add(steps, NULL, json_copy(step));
        }
    }
    merge(edited, verb == KUBE_MERGE_PATCH ? patch : NULL);
    enum kube_outcome outcome =
        version && !str_equal(version, json_string(entry->object, "metadata.resourceVersion"))
            ? KUBE_CONFLICT
        : sample_apply(edited, steps) ? KUBE_OK
                                      : KUBE_INVALID;
    json_free(steps);
    if (outcome != KUBE_OK || json_equal(edited, entry->object)) {
        json_free(edited);
        return outcome;
    }
    if (!json_equal(json_get(edited, "spec"), json_get(entry->object, "spec"))) {
        json_set(json_edit(edited, "metadata"), "generation",
                 json_add_int(NULL, NULL, json_int(edited, "metadata.generation", 0) + 1));
    }
    json_free(entry->object);
    entry->object = edited;
    commit(entry);
    return outcome;
}

static const char *
plural_in(const char *path)
{
    static const char *const written[] = {"/pods",
                                          "/workloads",
                                          "/localqueues",
                                          "/clusterqueues",
                                          "/admissionchecks",
                                          "/jobs",
                                          "/jobsets",
                                          "/rayjobs",
                                          "/mpijobs",
                                          "/events",
                                          "/configmaps",
                                          "/queuepolicies",
                                          "/budgets",
                                          "/reservations",
                                          "/podtemplates",
                                          "/provisioningrequests",
                                          "/topologies"};
    for (size_t i = 0; i < ARRAY_SIZE(written); i++) {
        const char *found = strstr(path, written[i]);
        if (found && strchr("/?", found[strlen(written[i])])) {
            return written[i] + 1;
        }
    }
    return "resourceflavors";
}

static size_t n_event_lists;
static usec_t event_list_time; /* How long each takes. */

/* Lists the events that the request selects.  An event's owner stands for its involvedObject. */
static cJSON *
list_events(const char *path)
{
    cJSON *list = json_new_object(), *items = json_add_array(list, "items");
    VEC_FOR_EACH (each, &objects) {
        const char *uid =
            json_string(json_first(json_get(each->object, "metadata.ownerReferences")), "uid");
        if (str_equal(each->plural, "events") &&
            strstr(path, sample_keep_text(xasprintf("%s%%2C", uid)))) {
            json_add(items, NULL, json_copy(each->object));
        }
    }
    n_event_lists++;
    now += event_list_time;
    return list;
}

/* Stores the body of the reply, which the caller frees, in '*body'. */
static enum kube_outcome
serve(const struct kube_request *request, cJSON **body)
{
    const char *plural = plural_in(request->path.data);
    if (str_equal(plural, "events")) {
        *body = list_events(request->path.data);
        return KUBE_OK;
    }
    const char *rest = strstr(request->path.data, plural) + strlen(plural);
    char *name = request->verb == KUBE_POST ? xstrdup(json_string(request->body, "metadata.name"))
                                            : xstrndup(rest + 1, strcspn(rest + 1, "/?"));
    struct change *entry = find(plural, name);
    const char *uid = json_string(request->body, "preconditions.uid");
    enum kube_outcome outcome = KUBE_OK;
    n_writes += request->verb != KUBE_GET && !strstr(plural, "queues");
    if (request->verb == KUBE_POST) {
        outcome = entry ? KUBE_CONFLICT : KUBE_OK;
        if (str_equal(plural, "configmaps")) {
            set_text(request->body, "metadata", "namespace", xstrdup("kueue-system"));
        }
        entry = entry ? entry : create(plural, request->body);
    } else if (!entry) {
        outcome = KUBE_NOT_FOUND;
    } else if (uid && !str_equal(uid, json_string(entry->object, "metadata.uid"))) {
        outcome = KUBE_CONFLICT;
    } else if (request->verb == KUBE_DELETE) {
        delete_object(entry);
    } else if (request->verb != KUBE_GET && !strstr(rest, "dryRun")) {
        outcome = patch_object(entry, request->verb, request->body);
    }
    *body = outcome == KUBE_OK ? json_copy(entry->object) : NULL;
    if (outcome == KUBE_NOT_FOUND) {
        *body = json_new_object();
        json_add_string(json_add_object(*body, "details"), "name", name);
    }
    free(name);
    return outcome;
}

/* The informers. */

struct informer {
    const char *plural;
    const struct informer_ops *ops;
    void *aux;
    bool synced;
    size_t cursor;
};

static VEC(struct informer *) informers;
static const char *unlistable; /* The plural of a kind whose lists fail, or NULL. */

struct informer *
informer_create(struct kube_client *client, const struct informer_options *options,
                const struct informer_ops *ops, void *aux)
{
    struct informer *informer = xmalloc(sizeof *informer);
    *informer = (struct informer){options->resource->plural, ops, aux};
    VEC_PUSH(&informers, informer);
    return informer;
}

void
informer_destroy(struct informer *informer)
{
    free(informer);
}

bool
informer_is_synced(const struct informer *informer)
{
    return informer->synced;
}

bool
informer_is_served(const struct informer *informer)
{
    return true;
}

bool
informer_is_watching(const struct informer *informer)
{
    return informer->synced;
}

uint64_t
informer_version(const struct informer *informer)
{
    return informer->synced ? informer->cursor : 0;
}

const char *
informer_list_error(const struct informer *informer)
{
    return str_equal(informer->plural, unlistable) ? "the list failed" : NULL;
}

const char *
informer_error(const struct informer *informer)
{
    return informer_list_error(informer);
}

void
informer_probe(struct informer *informer)
{
}

void
informer_relist(struct informer *informer)
{
    informer->synced = false;
}

static void
watch_until(struct informer *informer, size_t version)
{
    while (informer->synced && informer->cursor < MIN(version, journal.n)) {
        const struct change *change = &journal.items[informer->cursor++];
        if (str_equal(change->plural, informer->plural)) {
            (change->deleted ? informer->ops->deleted : informer->ops->changed)(informer->aux,
                                                                                change->object);
        }
    }
}

void
informer_offer(struct informer *informer, const cJSON *object)
{
    watch_until(informer, kube_version(object));
}

static void
list(struct informer *informer)
{
    if (informer_list_error(informer)) {
        return;
    }
    informer->ops->listing(informer->aux);
    for (size_t i = objects.n; i--;) {
        if (!objects.items[i].deleted && str_equal(objects.items[i].plural, informer->plural)) {
            informer->ops->changed(informer->aux, objects.items[i].object);
        }
    }
    informer->cursor = journal.n;
    informer->synced = true;
    informer->ops->listed(informer->aux);
}

/* The client.  A request is sent, lands and is answered in three separate steps. */

struct flight {
    struct kube_writer *writer; /* NULL if the writer was cancelled. */
    struct kube_request request;
    enum kube_class class;
    bool landed;
    enum kube_outcome outcome;
    cJSON *body;
};

static struct loop *loop;
static struct list queue;
static VEC(struct flight *) flights;

struct loop *
kube_client_loop(const struct kube_client *client)
{
    return loop;
}

size_t
kube_client_waiting(const struct kube_client *client, enum kube_class class)
{
    return 0;
}

void
kube_writer_queue(struct kube_client *client, struct kube_writer *writer, enum kube_class class)
{
    assert_null(writer->transfer);
    writer->class = class;
    if (!list_is_linked(&writer->link)) {
        list_append(&queue, &writer->link);
    }
}

void
kube_writer_cancel(struct kube_client *client, struct kube_writer *writer)
{
    list_remove(&writer->link);
    if (writer->transfer) {
        ((struct flight *) writer->transfer)->writer = NULL;
        writer->transfer = NULL;
    }
}

bool
kube_writer_in_flight(const struct kube_writer *writer)
{
    return writer->transfer;
}

static void
send_next(void)
{
    struct kube_writer *writer = CONTAINER_OF(list_pop(&queue), struct kube_writer, link);
    struct flight *flight = xcalloc(1, sizeof *flight);
    if (writer->ops->compose(writer, &flight->request)) {
        flight->writer = writer;
        flight->class = writer->class;
        writer->transfer = flight;
        VEC_PUSH(&flights, flight);
    } else {
        free(flight);
    }
}

static void
answer(size_t index, bool lost)
{
    struct flight *flight = flights.items[index];
    flights.items[index] = flights.items[--flights.n];
    if (flight->writer) {
        flight->writer->transfer = NULL;
        struct kube_reply reply = {.outcome = lost ? KUBE_UNKNOWN : flight->outcome,
                                   .body = lost ? NULL : flight->body,
                                   .message = ""};
        flight->writer->ops->finish(flight->writer, &reply);
    }
    buf_destroy(&flight->request.path);
    json_free(flight->request.body);
    json_free(flight->body);
    free(flight);
}

static void
advance(size_t index)
{
    struct flight *flight = flights.items[index];
    if (flight->landed) {
        answer(index, false);
    } else {
        flight->outcome = serve(&flight->request, &flight->body);
        flight->landed = true;
    }
}

/* Catching up takes a turn of the loop. */

struct informer_refresh {
    struct timer timer;
    struct informer *informer;
    void (*done)(void *aux);
    void *aux;
};

static void
on_refreshed(struct timer *timer)
{
    struct informer_refresh own = *CONTAINER_OF(timer, struct informer_refresh, timer);
    informer_refresh_cancel(CONTAINER_OF(timer, struct informer_refresh, timer));
    watch_until(own.informer, journal.n);
    for (size_t i = 0; own.informer->synced && i < objects.n; i++) {
        if (!objects.items[i].deleted && str_equal(objects.items[i].plural, own.informer->plural)) {
            own.informer->ops->changed(own.informer->aux, objects.items[i].object);
        }
    }
    own.done(own.aux);
}

struct informer_refresh *
informer_refresh_start(struct kube_client *client, struct informer *informer,
                       const struct informer_options *options, void (*done)(void *aux), void *aux)
{
    struct informer_refresh *refresh = xmalloc(sizeof *refresh);
    *refresh = (struct informer_refresh){{.fire = on_refreshed}, informer, done, aux};
    timer_start(loop, &refresh->timer, 0);
    return refresh;
}

void
informer_refresh_cancel(struct informer_refresh *refresh)
{
    if (refresh) {
        timer_cancel(loop, &refresh->timer);
        free(refresh);
    }
}

/* No forecasts, and events go only to a test that asks for them. */

/* A child with a longer time limit than this, such as a forecast, never ends. */
#define LONGEST_OFFLOAD USEC_MINUTE

struct offload {
    struct timer timer;
    offload_done_fn *done;
    void *aux;
    struct buf output;
};

void
offload_cancel(struct offload *offload)
{
    if (offload) {
        timer_cancel(loop, &offload->timer);
        buf_destroy(&offload->output);
        free(offload);
    }
}

static void
end_offload(struct timer *timer)
{
    struct offload *offload = CONTAINER_OF(timer, struct offload, timer);
    offload->done(offload->aux, &offload->output, NULL);
    offload_cancel(offload);
}

struct offload *
offload_start(struct loop *loop, usec_t time_limit, offload_work_fn *work, offload_done_fn *done,
              void *aux)
{
    if (time_limit > LONGEST_OFFLOAD) {
        return NULL;
    }
    struct offload *offload = xmalloc(sizeof *offload);
    *offload = (struct offload){{.fire = end_offload}, done, aux};
    work(aux, &offload->output);
    timer_start(loop, &offload->timer, 20 * USEC_MS);
    return offload;
}

bool
offload_call(usec_t time_limit, offload_work_fn *work, void *aux, struct buf *output)
{
    int ends[2], status;
    assert_int_equal(pipe(ends), 0);
    pid_t child = fork();
    if (!child) {
        work(aux, output);
        _exit(write(ends[1], buf_string(output), output->length) != (ssize_t) output->length);
    }
    close(ends[1]);
    char part[4096];
    for (ssize_t size; (size = read(ends[0], part, sizeof part)) > 0;) {
        buf_add(output, part, (size_t) size);
    }
    close(ends[0]);
    return waitpid(child, &status, 0) == child && !status;
}

static void (*note_event)(const char *reason);

struct event_sink *
event_sink_create(struct kube_client *client)
{
    return NULL;
}

void
event_sink_destroy(struct event_sink *sink)
{
}

void
event_emit(struct event_sink *sink, const struct event_subject *subject, enum event_level level,
           const char *reason, const char *format, ...)
{
    assert_non_null(subject->uid);
    if (note_event) {
        note_event(reason);
    }
}
