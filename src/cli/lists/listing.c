#include "listing.h"

#include <inttypes.h>

#include "cli/output/document.h"
#include "cli/output/term.h"
#include "cli/plugin/row_object.h"
#include "usher/base/rc.h"

void
snapshot_destroy(struct snapshot *snapshot)
{
    json_free(snapshot->view);
    VEC_DESTROY_WITH(&snapshot->rows, free);
    *snapshot = (struct snapshot){0};
}

int
listing_init(struct listing *listing)
{
    const char *const *values = listing->values;
    listing->wide = str_equal(values[FLAG_OUTPUT], "wide");
    int status = sort_order_init(&listing->order, listing->remote->command, values[FLAG_SORT_BY],
                                 listing->type->sort_fields);
    return status ? status
                  : selection_init(&listing->selection, listing->remote, values[FLAG_SELECTOR],
                                   values[FLAG_ALL]);
}

void
listing_destroy(struct listing *listing)
{
    selection_destroy(&listing->selection);
    sort_order_destroy(&listing->order);
    grid_destroy(&listing->grid);
}

/* Like listing_fetch(), but in the list's own order, and perhaps past the limit. */
static bool
fetch_matches(struct listing *listing, struct snapshot *snapshot)
{
    bool needs_all = listing->selection.selector || listing->order.field;
    return listing->type->fetch(listing, needs_all ? INT64_MAX : listing->limit, snapshot) &&
           selection_filter(&listing->selection, &snapshot->rows);
}

static void
sort_and_cut(const struct listing *listing, struct snapshot *snapshot)
{
    row_texts *rows = &snapshot->rows;
    sort_order_apply(&listing->order, snapshot->view, rows);
    if (listing->type->fold) {
        listing->type->fold(rows);
    }
    for (; (int64_t) rows->n > listing->limit; snapshot->n_more++) {
        free(rows->items[--rows->n]);
    }
}

bool
listing_fetch(struct listing *listing, struct snapshot *snapshot)
{
    bool fetched = fetch_matches(listing, snapshot);
    sort_and_cut(listing, snapshot);
    return fetched;
}

/* A job with several Workloads, such as a LeaderWorkerSet, is named once. */
static void
print_names(const row_texts *rows)
{
    void *owner = rc_new(0);
    struct table printed = {0};
    VEC_FOR_EACH (text, rows) {
        cJSON *row = json_parse_string(*text);
        struct row_object object;
        row_object_init(&object, row);
        atom_t name = rc_adopt_string(owner, row_object_name(&object));
        if (!table_put(&printed, rc_atom(owner, object.namespace), name, name)) {
            term_line(stdout, "%s", name);
        }
        json_free(row);
    }
    table_destroy(&printed);
    rc_unref(owner);
}

/* As kubectl does in a watch, this prints a document for each row. */
static void
print_documents(struct listing *listing, const row_texts *rows, const char *format)
{
    VEC_FOR_EACH (text, rows) {
        cJSON *row = json_parse_string(*text);
        fputs(listing->has_printed && str_equal(format, "yaml") ? "---\n" : "", stdout);
        print_document(row, format);
        listing->has_printed = true;
        json_free(row);
    }
}

static void
print_table(struct listing *listing, const struct snapshot *snapshot, bool whole)
{
    if (snapshot->rows.n && !listing->has_printed && !listing->values[FLAG_NO_HEADERS]) {
        listing->type->add_headers(listing);
        listing->has_printed = true;
    }
    listing->type->add_rows(listing, snapshot, whole);
    grid_print_rows(&listing->grid);
}

static void
print(struct listing *listing, struct snapshot *snapshot, bool whole)
{
    const char *format = listing->values[FLAG_OUTPUT];
    if (!format || listing->wide) {
        print_table(listing, snapshot, whole);
    } else if (str_equal(format, "name")) {
        print_names(&snapshot->rows);
    } else if (listing->values[FLAG_WATCH]) {
        print_documents(listing, &snapshot->rows, format);
    } else {
        listing->type->print_view(snapshot, format);
    }
    fflush(stdout);
}

int
listing_show(struct listing *listing, struct snapshot *snapshot)
{
    int status = fetch_matches(listing, snapshot)
                     ? sort_order_check(&listing->order, listing->remote->command, &snapshot->rows)
                     : remote_fail(listing->remote);
    if (status) {
        return status;
    }
    sort_and_cut(listing, snapshot);
    print(listing, snapshot, true);
    if (snapshot->n_more) {
        term_line(stderr, "These are the first %zu of %" PRId64 "; %" PRId64 " more %s not shown.",
                  snapshot->rows.n, (int64_t) snapshot->rows.n + snapshot->n_more, snapshot->n_more,
                  snapshot->n_more == 1 ? "is" : "are");
    }
    if (!listing->values[FLAG_OUTPUT] || listing->wide) {
        listing->type->print_notes(listing, snapshot);
    }
    return EXIT_SUCCESS;
}

void
listing_print_changes(struct listing *listing, struct snapshot *changes)
{
    print(listing, changes, false);
}
