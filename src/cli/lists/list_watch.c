#include "list_watch.h"

#include <poll.h>
#include <unistd.h>

#include "cli/command/signals.h"
#include "cli/output/term.h"
#include "usher/base/clock.h"
#include "usher/base/rc.h"

/* The pause between two fetches is this many times as long as the last one took, so that watching a
 * long list does not keep the cluster busy. */
#define PAUSE_FACTOR 4
#define MIN_PAUSE USEC_SECOND
#define MAX_PAUSE (30 * USEC_SECOND)

#define MAX_NAMES_SIZE 3000 /* Keeps a URL short. */

struct indexed_row {
    atom_t kind, name; /* The name is like "NAMESPACE/NAME". */
    uint64_t hash;     /* Of what is watched. */
    const char *text;
};

/* A snapshot, with its rows by kind and name.  A zeroed one is empty. */
struct row_index {
    struct snapshot snapshot;
    void *owner;
    struct table rows;
};

static void
index_rows(struct row_index *index, const struct list_type *type)
{
    index->owner = rc_new(0);
    struct indexed_row *entry = rc_array(index->owner, index->snapshot.rows.n, sizeof *entry);
    VEC_FOR_EACH (text, &index->snapshot.rows) {
        cJSON *row = json_parse_string(*text);
        struct buf watched = {0};
        for (const char *const *path = type->watched; *path; path++) {
            buf_add_char(&watched, ',');
            if (json_get(row, *path)) {
                json_print(json_get(row, *path), &watched);
            }
        }
        *entry = (struct indexed_row){
            rc_atom(index->owner, json_string(row, "kind")),
            rc_printf(index->owner, "%s/%s", views_text(row, "namespace"), views_text(row, "name")),
            hash_string(buf_string(&watched), 0), *text};
        table_put(&index->rows, entry->kind, entry->name, entry);
        entry++;
        buf_destroy(&watched);
        json_free(row);
    }
}

static const struct indexed_row *
index_find(const struct row_index *index, const struct indexed_row *like)
{
    return table_find(&index->rows, like->kind, like->name);
}

static void
index_destroy(struct row_index *index)
{
    table_destroy(&index->rows);
    rc_unref(index->owner);
    snapshot_destroy(&index->snapshot);
}

/* Keeps only what says which object a row was. */
static char *
mark_deleted(const char *text)
{
    cJSON *old = json_parse_string(text), *row = json_new_object();
    const char *const *keys = STRINGS("kind", "namespace", "name", "job", "localQueue",
                                      "clusterQueue", "priority", "pods", "requests");
    for (; *keys; keys++) {
        json_copy_member(row, *keys, old);
    }
    json_add_string(row, "state", STATE_DELETED);
    char *marked = json_to_string(row);
    json_free(row);
    json_free(old);
    return marked;
}

typedef VEC(const struct indexed_row *) indexed_row_vec;

/* Appends to 'changes' what has become of rows that have left the list. */
static bool
add_departed(const struct listing *listing, const indexed_row_vec *departed, row_texts *changes)
{
    bool fetched = true;
    for (size_t first = 0, end = 0; fetched && first < departed->n; first = end) {
        struct buf names = {0};
        for (; end < departed->n && names.length < MAX_NAMES_SIZE; end++) {
            buf_separate(&names, ",");
            buf_add_string(&names, departed->items[end]->name);
        }
        struct row_index present = {0};
        fetched = listing->type->fetch_named(listing, names.data, &present.snapshot);
        index_rows(&present, listing->type);
        for (size_t i = first; i < end; i++) {
            const struct indexed_row *row = index_find(&present, departed->items[i]);
            VEC_PUSH(changes, row ? xstrdup(row->text) : mark_deleted(departed->items[i]->text));
        }
        index_destroy(&present);
        buf_destroy(&names);
    }
    return fetched;
}

/* Prints the rows that have left, and then those that are new or have changed. */
static bool
print_changes(struct listing *listing, const struct row_index *before, const struct row_index *now)
{
    indexed_row_vec departed = {0};
    TABLE_FOR_EACH (const struct indexed_row, row, &before->rows) {
        if (!index_find(now, row)) {
            VEC_PUSH(&departed, row);
        }
    }
    struct snapshot changes = {.view = json_copy(now->snapshot.view)};
    bool complete = add_departed(listing, &departed, &changes.rows);
    TABLE_FOR_EACH (const struct indexed_row, row, &now->rows) {
        const struct indexed_row *old = index_find(before, row);
        if (!old || old->hash != row->hash) {
            VEC_PUSH(&changes.rows, xstrdup(row->text));
        }
    }
    if (complete) {
        listing_print_changes(listing, &changes);
    }
    snapshot_destroy(&changes);
    VEC_DESTROY(&departed);
    return complete;
}

/* Prints what differs from 'shown', and replaces that.  A failure changes nothing. */
static bool
refresh(struct listing *listing, struct row_index *shown)
{
    struct row_index now = {0};
    bool done = listing_fetch(listing, &now.snapshot);
    if (done) {
        index_rows(&now, listing->type);
        done = print_changes(listing, shown, &now);
    }
    index_destroy(done ? shown : &now);
    if (done) {
        *shown = now;
    }
    return done;
}

/* Whether asking again would only get the same refusal.  A 401 passes when a token is renewed. */
static bool
is_final(int status)
{
    return status >= 400 && status < 500 && status != 401 && status != 429;
}

/* Whether standard output is a pipe whose reader, such as "head" or "grep -m 1", has ended. */
static bool
reader_has_left(void)
{
    struct pollfd output = {.fd = STDOUT_FILENO};
    return poll(&output, 1, 0) > 0;
}

/* Returns after a failure, or when nobody reads.  main() reports a failure to write. */
static int
follow(struct listing *listing, struct row_index *shown, usec_t began)
{
    struct remote *remote = listing->remote;
    index_rows(shown, listing->type);
    for (bool was_answered = true; !ferror(stdout) && !reader_has_left();) {
        usec_t pause = was_answered ? PAUSE_FACTOR * (clock_monotonic() - began) : 0;
        remote_sleep(remote, MIN(MAX(pause, MIN_PAUSE), MAX_PAUSE));
        began = clock_monotonic();
        bool answered = refresh(listing, shown);
        if (!answered && is_final(remote->status)) {
            return remote_fail(remote);
        }
        if (!answered && was_answered) {
            term_line(stderr, "Warning: the list may be out of date; trying again: %.*s",
                      (int) strcspn(remote->error, "\n"), remote->error);
        } else if (answered && !was_answered) {
            term_line(stderr, "The list is up to date again.");
        }
        was_answered = answered;
    }
    if (reader_has_left()) {
        clearerr(stdout);
    }
    return EXIT_SUCCESS;
}

/* The loop turns only while a reply or the next fetch is awaited, when all output is flushed.  A
 * request cannot be cancelled, so this exits at once. */
static void
on_signal(void *aux UNUSED, int fd UNUSED, uint32_t events UNUSED)
{
    _exit(EXIT_SUCCESS);
}

int
list_run(const struct list_type *type, struct remote *remote, const char *const *values,
         int64_t limit)
{
    struct loop *loop = kube_client_loop(remote->client);
    char *error = NULL;
    int signals = values[FLAG_WATCH] ? signals_watch(loop, on_signal, NULL, &error) : -1;

    struct listing listing = {type, remote, values, .limit = limit};
    struct row_index shown = {0};
    usec_t began = clock_monotonic();
    int status = error ? command_fail(error) : listing_init(&listing);
    status = status ? status : listing_show(&listing, &shown.snapshot);
    if (!status && values[FLAG_WATCH]) {
        status = follow(&listing, &shown, began);
    }
    index_destroy(&shown);
    listing_destroy(&listing);
    signals_forget(loop, signals);
    return status;
}
