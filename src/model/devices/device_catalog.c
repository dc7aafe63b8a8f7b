#include "usher/model/device_catalog.h"

#include "device_tally.h"
#include "usher/base/list.h"
#include "usher/base/table.h"

enum slice_state {
    SLICE_OUTDATED,   /* Its pool has a newer generation.  It is in no sum. */
    SLICE_INCOMPLETE, /* Its generation has not resourceSliceCount slices. */
    SLICE_COMPLETE,
};

struct slice_entry {
    atom_t name;
    const struct resource_slice *slice;
    struct list in_generation;
    enum slice_state state; /* As the sums have it. */
};

/* The slices of one pool that have one generation.  There is at least one. */
struct pool_generation {
    struct pool_generation *older;
    int64_t number;
    struct list entries;
    int64_t declared; /* The sum of their resourceSliceCounts. */
    int32_t n_slices;
    enum slice_state state; /* Of each. */
};

/* The slices that count and have a device in one place.  There is at least one. */
struct place_entry {
    struct device_place place;
    slice_vec slices;
};

struct known_question {
    struct device_tally tally;
    int64_t enough;               /* The most that was asked. */
    struct device_summary answer; /* For 'enough'.  Owns a reference to its error. */
    bool was_asked;               /* Since the last trim. */
    struct list in_catalog;
    struct known_question *next; /* With the same filter and source. */
};

/* The slices in each value keep the atoms of its key alive. */
struct device_catalog {
    catalog_slice_fn *on_slice;
    void *aux;
    struct table slices; /* Of struct slice_entry, by name. */
    struct table pools;  /* The newest struct pool_generation, by driver and pool. */
    struct table places; /* Of struct place_entry, by label and value. */

    struct list questions;
    struct table first_questions; /* By filter and source. */
    bool has_forgotten;           /* An answer that a caller may still use is no longer checked. */
    bool has_changed;
};

/* Places. */

static void
tally_place(struct device_catalog *catalog, const struct place_entry *entry, int sign)
{
    LIST_FOR_EACH_ITEM (struct known_question, known, in_catalog, &catalog->questions) {
        device_tally_add_place(&known->tally, entry->place, &entry->slices, sign);
    }
}

static void
place_entry_destroy(struct place_entry *entry)
{
    VEC_DESTROY(&entry->slices);
    free(entry);
}

/* Does nothing if the slice is already in the place, or already out of it. */
static void
set_in_place(struct device_catalog *catalog, struct device_place place,
             const struct resource_slice *slice, bool is_in)
{
    struct place_entry *entry = table_find(&catalog->places, place.label, place.value);
    if (!entry) {
        entry = xcalloc(1, sizeof *entry);
        entry->place = place;
        table_put(&catalog->places, place.label, place.value, entry);
    }
    size_t index = VEC_INDEX(&entry->slices, slice);
    if (is_in != (index < entry->slices.n)) {
        tally_place(catalog, entry, -1);
        if (is_in) {
            VEC_PUSH(&entry->slices, slice);
        } else {
            VEC_REMOVE(&entry->slices, index);
        }
        tally_place(catalog, entry, 1);
    }
    if (!entry->slices.n) {
        place_entry_destroy(table_remove(&catalog->places, place.label, place.value));
    }
}

static void
set_in_places(struct device_catalog *catalog, const struct resource_slice *slice, bool is_in)
{
    for (size_t i = 0; i < (size_t) slice->n_devices; i++) {
        if (!i || slice_device_reach(slice, i) != slice_device_reach(slice, i - 1)) {
            struct device_place place = device_place_of(slice, i);
            if (place.value) {
                set_in_place(catalog, place, slice, is_in);
            }
        }
    }
}

/* Slices and pools. */

/* Changes the sums, but does not call 'on_slice'.  Returns whether that is due. */
static bool
set_state(struct device_catalog *catalog, struct slice_entry *entry, enum slice_state state)
{
    int counts = (state != SLICE_OUTDATED) - (entry->state != SLICE_OUTDATED);
    int incomplete = (state == SLICE_INCOMPLETE) - (entry->state == SLICE_INCOMPLETE);
    entry->state = state;
    LIST_FOR_EACH_ITEM (struct known_question, known, in_catalog, &catalog->questions) {
        if (counts) {
            device_tally_add_slice(&known->tally, entry->slice, counts);
        }
        if (incomplete) {
            device_tally_add_incomplete(&known->tally, entry->slice, incomplete);
        }
    }
    if (counts) {
        set_in_places(catalog, entry->slice, counts > 0);
    }
    return counts != 0;
}

static void
announce(const struct device_catalog *catalog, atom_t name, const struct resource_slice *slice)
{
    if (catalog->on_slice) {
        catalog->on_slice(catalog->aux, name, slice);
    }
}

static void
set_generation_state(struct device_catalog *catalog, struct pool_generation *generation,
                     enum slice_state state)
{
    if (generation->state == state) {
        return;
    }
    generation->state = state;
    LIST_FOR_EACH_ITEM (struct slice_entry, entry, in_generation, &generation->entries) {
        if (set_state(catalog, entry, state)) {
            announce(catalog, entry->name, state == SLICE_OUTDATED ? NULL : entry->slice);
        }
    }
}

/* Gives the generations of the pool of 'slice' their states, after a slice has come or gone. */
static void
review_pool(struct device_catalog *catalog, const struct resource_slice *slice)
{
    struct pool_generation *newest = table_find(&catalog->pools, slice->driver, slice->pool);
    if (!newest) {
        return;
    }
    if (newest->older) {
        set_generation_state(catalog, newest->older, SLICE_OUTDATED);
    }
    bool is_complete = newest->declared == (int64_t) newest->n_slices * newest->n_slices;
    set_generation_state(catalog, newest, is_complete ? SLICE_COMPLETE : SLICE_INCOMPLETE);
}

/* Puts 'entry' in its generation if 'sign' is 1, or takes it out if that is -1.  Returns the
 * generation, unless that is left empty. */
static struct pool_generation *
add_to_pool(struct device_catalog *catalog, struct slice_entry *entry, int sign)
{
    const struct resource_slice *slice = entry->slice;
    struct pool_generation *newest = table_find(&catalog->pools, slice->driver, slice->pool);
    struct pool_generation **link = &newest;
    while (*link && (*link)->number > slice->generation) {
        link = &(*link)->older;
    }
    struct pool_generation *generation = *link;
    if (!generation || generation->number != slice->generation) {
        generation = xmalloc(sizeof *generation);
        *generation = (struct pool_generation){.older = *link, .number = slice->generation};
        list_init(&generation->entries);
        *link = generation;
    }

    generation->n_slices += sign;
    generation->declared += (int64_t) sign * slice->n_pool_slices;
    if (sign > 0) {
        list_append(&generation->entries, &entry->in_generation);
    } else {
        list_remove(&entry->in_generation);
    }
    if (!generation->n_slices) {
        *link = generation->older;
        free(generation);
        generation = NULL;
    }
    if (newest) {
        table_put(&catalog->pools, slice->driver, slice->pool, newest);
    } else {
        table_remove(&catalog->pools, slice->driver, slice->pool);
    }
    return generation;
}

static void
slice_entry_destroy(struct slice_entry *entry)
{
    atom_unref(entry->name);
    rc_unref(entry->slice);
    free(entry);
}

/* Returns whether the answer has changed. */
static bool
renew_answer(struct known_question *known)
{
    struct device_summary old = known->answer;
    struct device_summary new = device_tally_summary(&known->tally, known->enough);
    known->answer = new;
    atom_ref(new.error);
    atom_unref(old.error);
    return old.n_devices != new.n_devices || old.most_on_node != new.most_on_node ||
           old.largest != new.largest || old.error != new.error;
}

void
device_catalog_set_slice(struct device_catalog *catalog, atom_t name,
                         const struct resource_slice *slice)
{
    /* The pools are reviewed only when both steps are done, so that a slice that is replaced does
     * not leave its pool incomplete in between. */
    struct slice_entry *old = table_remove(&catalog->slices, NULL, name), *new = NULL;
    bool counted = old && set_state(catalog, old, SLICE_OUTDATED);
    if (old) {
        add_to_pool(catalog, old, -1);
    }
    const struct pool_generation *generation = NULL;
    if (slice) {
        new = xmalloc(sizeof *new);
        *new = (struct slice_entry){.name = atom_ref(name), .slice = rc_ref(slice)};
        table_put(&catalog->slices, NULL, name, new);
        generation = add_to_pool(catalog, new, 1);
        review_pool(catalog, slice);
        if (set_state(catalog, new, generation->state)) {
            announce(catalog, name, slice);
        }
    }
    if (counted && (!new || new->state == SLICE_OUTDATED)) {
        announce(catalog, name, NULL);
    }
    if (old) {
        review_pool(catalog, old->slice);
        slice_entry_destroy(old);
    }

    LIST_FOR_EACH_ITEM (struct known_question, known, in_catalog, &catalog->questions) {
        catalog->has_changed |= renew_answer(known);
    }
    catalog->has_changed |= catalog->has_forgotten;
    catalog->has_forgotten = false;
}

void
device_catalog_visit(const struct device_catalog *catalog, catalog_slice_fn *visit, void *aux)
{
    TABLE_FOR_EACH (const struct slice_entry, entry, &catalog->slices) {
        if (entry->state != SLICE_OUTDATED) {
            visit(aux, entry->name, entry->slice);
        }
    }
}

const struct resource_slice *
device_catalog_find_device(const struct device_catalog *catalog, atom_t driver, atom_t pool,
                           const char *name, size_t *i)
{
    struct pool_generation *newest = table_find(&catalog->pools, driver, pool);
    if (!newest) {
        return NULL;
    }
    LIST_FOR_EACH_ITEM (struct slice_entry, entry, in_generation, &newest->entries) {
        for (*i = 0; *i < (size_t) entry->slice->n_devices; ++*i) {
            if (str_equal(slice_device_name(entry->slice, *i), name)) {
                return entry->slice;
            }
        }
    }
    return NULL;
}

/* Questions. */

static void
index_question(struct device_catalog *catalog, struct known_question *known)
{
    known->next =
        table_put(&catalog->first_questions, known->tally.filter, known->tally.source, known);
}

static struct known_question *
learn_question(struct device_catalog *catalog, const struct device_question *question)
{
    struct known_question *known = xcalloc(1, sizeof *known);
    device_tally_init(&known->tally, question);
    TABLE_FOR_EACH (const struct slice_entry, entry, &catalog->slices) {
        if (entry->state != SLICE_OUTDATED) {
            device_tally_add_slice(&known->tally, entry->slice, 1);
        }
        if (entry->state == SLICE_INCOMPLETE) {
            device_tally_add_incomplete(&known->tally, entry->slice, 1);
        }
    }
    TABLE_FOR_EACH (const struct place_entry, entry, &catalog->places) {
        device_tally_add_place(&known->tally, entry->place, &entry->slices, 1);
    }
    renew_answer(known);
    list_append(&catalog->questions, &known->in_catalog);
    index_question(catalog, known);
    return known;
}

static void
forget_question(struct known_question *known)
{
    list_remove(&known->in_catalog);
    device_tally_destroy(&known->tally);
    atom_unref(known->answer.error);
    free(known);
}

struct device_summary
device_catalog_ask(struct device_catalog *catalog, const struct device_question *question)
{
    struct known_question *known =
        table_find(&catalog->first_questions, question->filter, question->source);
    while (known && !device_tally_answers(&known->tally, question)) {
        known = known->next;
    }
    if (!known) {
        known = learn_question(catalog, question);
    }
    known->was_asked = true;
    if (question->enough > known->enough) {
        known->enough = question->enough;
        renew_answer(known);
    }
    struct device_summary answer = known->answer;
    answer.n_devices = MIN(answer.n_devices, question->enough);
    return answer;
}

bool
device_catalog_take_change(struct device_catalog *catalog)
{
    bool has_changed = catalog->has_changed;
    catalog->has_changed = false;
    return has_changed;
}

void
device_catalog_trim(struct device_catalog *catalog)
{
    table_destroy(&catalog->first_questions);
    LIST_FOR_EACH_ITEM (struct known_question, known, in_catalog, &catalog->questions) {
        if (known->was_asked) {
            known->was_asked = false;
            index_question(catalog, known);
        } else {
            forget_question(known);
            catalog->has_forgotten = true;
        }
    }
}

struct device_catalog *
device_catalog_create(catalog_slice_fn *on_slice, void *aux)
{
    struct device_catalog *catalog = xmalloc(sizeof *catalog);
    *catalog = (struct device_catalog){.on_slice = on_slice, .aux = aux};
    list_init(&catalog->questions);
    return catalog;
}

void
device_catalog_destroy(struct device_catalog *catalog)
{
    if (!catalog) {
        return;
    }
    LIST_FOR_EACH_ITEM (struct known_question, known, in_catalog, &catalog->questions) {
        forget_question(known);
    }
    table_destroy(&catalog->first_questions);
    TABLE_DESTROY_WITH(&catalog->places, place_entry_destroy);
    TABLE_FOR_EACH (struct slice_entry, entry, &catalog->slices) {
        add_to_pool(catalog, entry, -1);
        slice_entry_destroy(entry);
    }
    table_destroy(&catalog->slices);
    free(catalog);
}
